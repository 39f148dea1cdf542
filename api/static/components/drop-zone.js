// Take files that are dropped or chosen.

import { el } from "../lib/dom.js";

export function dropZone(text, onFiles, attributes = {}) {
  const input = el("input", { type: "file", ...attributes });
  const zone = el("label.drop-zone", text, input);
  input.addEventListener("change", () => {
    const files = [...input.files];
    input.value = "";
    onFiles(files);
  });
  zone.addEventListener("dragover", () => zone.classList.add("over"));
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    zone.classList.remove("over");
    onFiles([...event.dataTransfer.files]);
  });
  return zone;
}
