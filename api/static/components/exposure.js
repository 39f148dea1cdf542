// How each spectrum is measured. Scans and maps share these settings, and the browser remembers them.

import { el, field, numberInput, numberOf, setOptions } from "../lib/dom.js";
import { remember } from "../lib/memory.js";
import { menu } from "./menu.js";

const frameCount = { min: 1, max: 1000, step: 1, required: true };
const seconds = { min: 1e-6, max: 3600, required: true };

const inputs = {
  mode: setOptions(el("select"), [["fixed", "Fixed"], ["auto", "Automatic"]]),
  exposure_s: numberInput(0.1, seconds),
  max_exposure_s: numberInput(10, seconds),
  accumulations: numberInput(2, frameCount),
  target_snr: numberInput(null, { min: 1, placeholder: "none" }),
  max_accumulations: numberInput(100, frameCount),
};
export const exposureMenu = menu(
  "",
  field("Exposure", inputs.mode),
  field("Time (s)", inputs.exposure_s),
  field("Longest time (s)", inputs.max_exposure_s),
  field("Frames", inputs.accumulations),
  field("Target signal-to-noise", inputs.target_snr),
  field("Most frames", inputs.max_accumulations),
  el("p.hint", "Two or more frames expose cosmic rays. With a target, frames are added until the tallest band reaches it."),
);

function update() {
  const automatic = inputs.mode.value === "auto";
  const target = numberOf(inputs.target_snr);
  const unused = { exposure_s: automatic, max_exposure_s: !automatic, max_accumulations: !target };
  for (const [name, hidden] of Object.entries(unused)) inputs[name].disabled = inputs[name].parentNode.hidden = hidden;
  const time = automatic ? "automatic" : `${inputs.exposure_s.value} s`;
  exposureMenu.firstChild.textContent = `Exposure: ${time} × ${inputs.accumulations.value}${target ? `, to S/N ${target}` : ""}`;
}

/** The fields of a scan request, or null after pointing at a wrong one. */
export function exposureSettings() {
  const { mode, ...numbers } = inputs;
  const inUse = Object.entries(numbers).filter(([, input]) => !input.disabled);
  const wrong = inUse.find(([, input]) => !input.validity.valid);
  exposureMenu.open = Boolean(wrong);
  if (wrong) {
    wrong[1].reportValidity();
    return null;
  }
  return { exposure_s: "auto", ...Object.fromEntries(inUse.map(([name, input]) => [name, numberOf(input)])) };
}

remember("exposure", inputs, localStorage);
update();
exposureMenu.addEventListener("input", update);
