// Gather training data: give scans their known class and patient, or bring in files.

import { get, post, url } from "../lib/api.js";
import { button, el, field, fill, form, nameInput, setOptions, setText, textOf } from "../lib/dom.js";
import { on, station } from "../lib/events.js";
import { counted, MEASURED_KINDS } from "../lib/format.js";
import { remember } from "../lib/memory.js";
import { paced } from "../lib/throttle.js";
import { IdField } from "../components/id-field.js";
import { recordLink, ScanList, when } from "../components/scan-list.js";
import { clearNotice, notify, warn } from "../shell/notice.js";
import { FileImport } from "./file-import.js";
import { labelledTable } from "./models/training-data.js";

export class CollectView {
  idField = new IdField({ type: "search", placeholder: "Part of an id or patient" });
  #labelled = setOptions(el("select"), [["", "All"], ["false", "Unlabelled"], ["true", "Labelled"]]);
  #label = nameInput({ list: "classes", required: true });
  #patient = nameInput({ placeholder: "unchanged", "data-barcode": true });
  #reason = nameInput({ placeholder: "if it had a class or patient" });
  #classes = el("datalist", { id: "classes" });
  #summary = el("div.scroll");
  #uses = el(
    "p.row.links",
    el("a", { href: "#models" }, "Train a model on these"),
    el("a", { href: url("cohort/exploration"), target: "_blank" }, "Explore"),
    el("a", { href: url("cohort/export"), download: true }, "Export as CSV"),
  );
  #ticks = el("span");
  #untick = button(".quiet", "Untick all", () => this.#clearTicks());
  /** The ids of the ticked scans, on whichever page. */
  #ticked = new Set();
  // The model's answer is left out of this list, so that it cannot sway the label.
  #list = new ScanList({
    whenEmpty: "No scan matches. Measure some under Diagnose, or drop files in.",
    columns: {
      "": (scan) => this.#checkbox(scan),
      Sample: recordLink,
      When: when,
      "#Spectra": ({ done }) => done.toLocaleString(),
      "Known class": ({ label }) => label,
      Patient: ({ patient }) => patient,
    },
    query: () => ({ kind: MEASURED_KINDS, search: this.idField.value, labelled: this.#labelled.value }),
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
    const summary = el("section.card.grow", el("h2", "Labelled so far"), this.#summary, this.#uses);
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
    this.#uses.hidden = !items.length;
    const known = new Set([...items.map(({ label }) => label), ...(station.status?.model?.classes ?? [])]);
    setOptions(this.#classes, [...known]);
  });

  #checkbox({ id, finished_at, done, withdrawn }) {
    const onchange = ({ target }) => {
      if (target.checked) this.#ticked.add(id);
      else this.#ticked.delete(id);
      this.#showTicks();
    };
    const state = { checked: this.#ticked.has(id), disabled: !finished_at || !done || withdrawn };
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
    const scan_ids = [...this.#ticked];
    if (!scan_ids.length) return warn("tick the scans first");
    clearNotice();
    try {
      await post("labels", { scan_ids, label, group: textOf(this.#patient) ?? undefined, reason: textOf(this.#reason) });
      this.#clearTicks();
      // The next scans are likely another patient's.
      this.#reason.value = this.#patient.value = "";
      notify(`${counted(scan_ids.length, "scan")} ${label === null ? "no longer labelled" : `labelled ${label}`}.`);
    } finally {
      this.show();
    }
  }
}
