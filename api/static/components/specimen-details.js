// The patient of a specimen, and a lab's own fields such as an order number.

import { button, el, fill, nameInput, textOf } from "../lib/dom.js";

const STORAGE_KEY = "field names";

export class SpecimenDetails {
  patient = nameInput({ placeholder: "optional", "data-barcode": true });
  #rows = el("div.pairs");
  /** The rows of the free fields, for a menu. The browser remembers their names, never their values. */
  fields = [el("div.field", el("label.row.even", el("span", "Field"), el("span", "Value")), this.#rows), el("p", button(".quiet.repeats", "Add a field", () => this.#addRow("", "").focus()))];
  /** The texts that were given for an id, by input, unless somebody has edited them since. */
  #used = new Map();
  #waitingId = null;

  constructor() {
    this.show({});
    for (const part of [this.patient, this.#rows]) part.addEventListener("input", ({ target }) => this.#release(target));
  }

  #addRow(name, value) {
    const nameField = nameInput({ value: name, placeholder: "Name", "aria-label": "Name of the field" });
    const valueField = nameInput({ value, "data-barcode": true });
    const label = () => (valueField.ariaLabel = textOf(nameField) ?? "Value");
    nameField.addEventListener("change", () => {
      label();
      localStorage.setItem(STORAGE_KEY, JSON.stringify(this.#pairs().map(([each]) => textOf(each)).filter(Boolean)));
    });
    label();
    this.#rows.append(el("div.row.even", nameField, valueField));
    return nameField;
  }

  #release(input) {
    this.#used.delete(input);
    input.removeAttribute("data-used");
  }

  #pairs() {
    return [...this.#rows.children].map((row) => [...row.children]);
  }

  /** Take over those of a stored scan. */
  show({ patient, fields }) {
    this.patient.value = patient ?? "";
    const names = JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? ["order"];
    fill(this.#rows);
    for (const [name, value] of new Map([...names.map((name) => [name, ""]), ...Object.entries(fields ?? {})])) this.#addRow(name, value);
    this.markUsed();
  }

  get value() {
    const filled = this.#pairs().filter(([, value]) => textOf(value));
    return { patient: textOf(this.patient), fields: Object.fromEntries(filled.map(([name, value]) => [textOf(name) ?? "note", textOf(value)])) };
  }

  /** With `waitingId`, no scan has taken them yet, so they come back if that id is read again. */
  markUsed(waitingId = null) {
    this.#waitingId = waitingId;
    this.#used = new Map([this.patient, ...this.#pairs().map(([, value]) => value)].map((input) => [input, input.value]));
    for (const input of this.#used.keys()) input.toggleAttribute("data-used", true);
  }

  /** They are for whichever id comes next. */
  markUnused() {
    for (const input of this.#used.keys()) this.#release(input);
  }

  /** A scan has taken them. */
  markTaken() {
    this.#waitingId = null;
  }

  /** What was said of one specimen must not pass to the next. */
  changeId(id) {
    for (const [input, text] of this.#used) input.value = id === this.#waitingId ? text : "";
  }
}
