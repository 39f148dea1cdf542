// What to look for on a slide. The Microscope and Tray views each have a set, and the browser remembers both.

import { check, el, field, numberInput, numberOf, setOptions } from "../lib/dom.js";
import { remember } from "../lib/memory.js";

export class CellSettings {
  #inputs = {
    count: numberInput(50, { min: 1, max: 100_000, step: 1, required: true }),
    until_sure: el("input", { type: "checkbox", checked: true }),
    diameter_um: numberInput(9, { min: 0.1 }),
    nuclei: setOptions(el("select"), [["auto", "Either"], ["dark", "Dark on bright"], ["bright", "Bright on dark"]]),
    width_um: numberInput(null, { min: 1, placeholder: "auto" }),
    rarest_percent: numberInput(null, { min: 0.1, max: 50, placeholder: "any" }),
    bleach_s: numberInput(null, { min: 0.001, max: 600, placeholder: "none" }),
  };
  main = [field("Cells", this.#inputs.count), check("Until sure", this.#inputs.until_sure, "End as soon as more cells would not change the verdict.")];
  more = [
    field("Nucleus size (µm)", this.#inputs.diameter_um),
    field("Nuclei are", this.#inputs.nuclei),
    field("Search width (µm)", this.#inputs.width_um),
    field("Rarest worse cells to find (%)", this.#inputs.rarest_percent),
    field("Bleach first (s)", this.#inputs.bleach_s),
  ];

  constructor(name) {
    remember(`${name} cells`, this.#inputs, localStorage);
  }

  /** The fields of a scan request. */
  get value() {
    const { count, until_sure, diameter_um, nuclei, width_um, rarest_percent, bleach_s } = this.#inputs;
    const cells = { count: numberOf(count), diameter_um: numberOf(diameter_um), nuclei: nuclei.value, width_um: numberOf(width_um) };
    if (until_sure.checked && numberOf(rarest_percent)) cells.rarest_share = numberOf(rarest_percent) / 100;
    return { cells, until_sure: until_sure.checked, bleach_s: numberOf(bleach_s) };
  }
}
