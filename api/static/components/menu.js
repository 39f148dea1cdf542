// A fold-out panel. It is never modal, so Stop stays within reach.

import { el } from "../lib/dom.js";

export function menu(title, ...content) {
  const summary = el("summary", title);
  const details = el("details.menu", summary, el("div.popup", content));
  details.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    details.open = false;
    summary.focus();
  });
  document.addEventListener("click", (event) => {
    if (!event.composedPath().includes(details)) details.open = false;
  });
  return details;
}
