// Gather training data: give scans their known class and patient, or bring in files.

import { get, post } from "../lib/api.js";
import { button, el, field, fill, form, nameInput, setOptions, setText, textOf } from "../lib/dom.js";
import { on, station } from "../lib/events.js";
import { counted } from "../lib/format.js";
import { remember } from "../lib/memory.js";
import { paced } from "../lib/throttle.js";
import { IdField } from "../components/id-field.js";
import { recordLink, ScanList, when } from "../components/scan-list.js";
import { notify, warn } from "../shell/notice.js";
import { FileImport } from "./file-import.js";
import { labelledTable } from "./training-data.js";

export class CollectView {
  idField = new IdField({ type: "search", placeholder: "Part of an id or patient" });
  #labelled = setOptions(el("select"), [["", "All"], ["false", "Unlabelled"], ["true", "Labelled"]]);
  #label = nameInput({ list: "classes", required: true });
  #patient = nameInput({ placeholder: "unchanged", "data-barcode": true });
  #reason = nameInput({ placeholder: "if it had a label" });
  #classes = el("datalist", { id: "classes" });
  #summary = el("div.scroll");
  #ticks = el("span");
  #untick = button(".quiet", "Untick all", () => this.#clearTicks());
  /** The ticked scans by id, on whichever page. */
  #ticked = new Map();
  // The model's answer is left out of this list, so that it cannot sway the label.
  #list = new ScanList({
    whenEmpty: "No scan matches. Measure some under Diagnose, or drop files in.",
    columns: {
      "": (scan) => this.#checkbox(scan),
      Sample: recordLink,
      When: when,
      "#Spectra": ({ done }) => done.toLocaleString(),
      "Known class": ({ label }) => label,
      Patient: ({ group }) => group,
    },
    query: () => ({ kind: ["scan", "import"], search: this.idField.value, labelled: this.#labelled.value }),
    onShow: () => this.#showTicks(),
  });

  constructor() {
    const filters = el(
      "div.row",
      field("Search", this.idField.input),
      field("Show", this.#labelled),
      button(".writes.repeats", "Select page", () => this.#selectPage()),
      el("p.ticks", { "aria-live": "polite" }, this.#ticks, " ", this.#untick),
    );
    remember("collect", { search: this.idField.input, labelled: this.#labelled });
    filters.addEventListener("input", () => this.#list.restart());
    const labelling = form(
      ".row.labelling.writes",
      () => this.#apply(textOf(this.#label)),
      field("Class", this.#label),
      field("Patient", this.#patient),
      field("Reason for a change", this.#reason),
      el("button.primary", "Label selected"),
      button("", "Remove class", () => this.#apply(null)),
    );
    const summary = el("section.card.grow", el("h2", "Labelled so far"), this.#summary, el("a", { href: "#models" }, "Train a model on these"));
    this.element = el(
      "div.view.columns.wide-left",
      el("section.card", el("h2", "Label scans"), filters, this.#list.element, labelling, this.#classes),
      el("div.stack", new FileImport(() => this.show()).element, summary),
    );
    this.#showTicks();
    on("connected", this.#refreshSummary);
  }

  show() {
    this.#list.refresh();
    this.#refreshSummary();
  }

  #refreshSummary = paced(async () => {
    const { items } = await get("training/data");
    fill(this.#summary, labelledTable(items));
    const known = new Set([...items.map(({ label }) => label), ...(station.status?.model?.classes ?? [])]);
    setOptions(this.#classes, [...known]);
  });

  #checkbox(scan) {
    const { id, finished_at, done } = scan;
    const onchange = ({ target }) => {
      if (target.checked) this.#ticked.set(id, scan);
      else this.#ticked.delete(id);
      this.#showTicks();
    };
    const state = { checked: this.#ticked.has(id), disabled: !finished_at || !done };
    return el("input.writes", { type: "checkbox", "aria-label": `Select number ${id}`, onchange, ...state });
  }

  #boxes() {
    return [...this.#list.element.querySelectorAll("input:enabled")];
  }

  /** A tick on another page, or behind a filter, must not get a class unnoticed. */
  #showTicks() {
    const unseen = this.#ticked.size - this.#list.items.filter(({ id }) => this.#ticked.has(id)).length;
    this.#untick.parentNode.hidden = !this.#ticked.size;
    this.#ticks.className = unseen ? "caution" : "";
    setText(this.#ticks, `${this.#ticked.size} ticked${unseen ? `, ${unseen} of them not on this page` : ""}.`);
  }

  #clearTicks() {
    this.#ticked.clear();
    for (const box of this.#boxes()) box.checked = false;
    this.#showTicks();
  }

  #selectPage() {
    const wanted = this.#boxes().some((box) => !box.checked);
    for (const box of this.#boxes()) if (box.checked !== wanted) box.click();
  }

  async #apply(label) {
    const scans = [...this.#ticked.values()];
    const [patient, reason] = [textOf(this.#patient), textOf(this.#reason)];
    if (!scans.length) return warn("tick the scans first");
    if (!reason && scans.some((scan) => scan.label !== null && (scan.label !== label || scan.group !== (patient ?? scan.group)))) {
      this.#reason.focus();
      return warn("some of these already have a label: give a reason for the change");
    }
    try {
      for (const { id, group } of scans) await post(`scans/${id}/labels`, { label, group: patient ?? group, reason });
      this.#clearTicks();
      // The next scans are likely another patient's.
      this.#reason.value = this.#patient.value = "";
      notify(`${counted(scans.length, "scan")} ${label === null ? "no longer labelled" : `labelled ${label}`}.`);
    } finally {
      this.show();
    }
  }
}
