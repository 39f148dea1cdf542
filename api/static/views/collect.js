// Gather training data: give scans their known class and patient, or bring in files.

import { ApiError, get, post, upload } from "../lib/api.js";
import { button, card, el, field, fill, form, nameInput, numberInput, numberOf, setOptions } from "../lib/dom.js";
import { dropZone } from "../components/drop-zone.js";
import { counted, sentence, spectra } from "../lib/format.js";
import { notify, warn } from "../shell/notice.js";
import { paced } from "../lib/throttle.js";
import { recordLink, ScanList, when } from "../components/scan-list.js";
import { on, station } from "../lib/events.js";
import { labelledTable } from "./training-data.js";

const given = (input) => input.value.trim() || null;

export class CollectView {
  #search = nameInput({ type: "search", placeholder: "Part of an id or patient" });
  #labelled = setOptions(el("select"), [["", "All"], ["false", "Unlabelled"], ["true", "Labelled"]]);
  #label = nameInput({ list: "classes", required: true });
  #group = nameInput({ placeholder: "or animal, or batch" });
  #reason = nameInput({ placeholder: "if it had a label" });
  #classes = el("datalist", { id: "classes" });
  #fileLabel = nameInput({ list: "classes", placeholder: "from the file" });
  #fileGroup = nameInput({ placeholder: "from the file" });
  #laser = numberInput(null, { min: 101, max: 2999, placeholder: "if in nm" });
  #imports = el("ul.imports.scroll", { "aria-live": "polite" });
  #summary = el("div.scroll");
  #selected = new Set();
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
    query: () => ({ kind: ["scan", "import"], search: given(this.#search), labelled: this.#labelled.value }),
  });

  constructor() {
    const selectAll = button(".writes", "Select page", () => this.#selectPage());
    const filters = el("div.row", { oninput: () => this.#list.restart() }, field("Search", this.#search), field("Show", this.#labelled), selectAll);
    const labelling = form(
      ".row.labelling.writes",
      () => this.#apply(given(this.#label), given(this.#group)),
      field("Class", this.#label),
      field("Patient", this.#group),
      field("Reason for a change", this.#reason),
      el("button.primary", "Label selected"),
      button("", "Withdraw", () => this.#apply(null, null)),
    );
    const files = card(
      "Bring in files",
      el("div.row.even", field("Their class", this.#fileLabel), field("Their patient", this.#fileGroup), field("Laser (nm)", this.#laser)),
      dropZone("Drop spectra here, or choose files", (chosen) => this.#import(chosen), { multiple: true }),
      this.#imports,
    );
    files.classList.add("writes");
    const summary = card("Labelled so far", this.#summary, el("a", { href: "#models" }, "Train a model on these"));
    summary.classList.add("grow");
    this.element = el(
      "div.view.columns.wide-left",
      el("section.card", el("h2", "Label scans"), filters, this.#list.element, labelling, this.#classes),
      el("div.stack", files, summary),
    );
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

  #checkbox({ id, finished_at, done }) {
    const onchange = ({ target }) => (target.checked ? this.#selected.add(id) : this.#selected.delete(id));
    const state = { checked: this.#selected.has(id), disabled: !finished_at || !done };
    return el("input.writes", { type: "checkbox", "aria-label": `Select number ${id}`, onchange, ...state });
  }

  #boxes() {
    return [...this.#list.element.querySelectorAll("input:enabled")];
  }

  #selectPage() {
    const wanted = this.#boxes().some((box) => !box.checked);
    for (const box of this.#boxes()) if (box.checked !== wanted) box.click();
  }

  /** Only rows in sight are labelled: a tick left behind a filter must not get a class unseen. */
  async #apply(label, group) {
    const scans = this.#list.items.filter(({ id }) => this.#selected.has(id));
    const reason = given(this.#reason);
    if (!scans.length) return warn("tick the scans first");
    if (!reason && scans.some((scan) => scan.label !== null && (scan.label !== label || scan.group !== group))) {
      this.#reason.focus();
      return warn("some of these already have a label: give a reason for the change");
    }
    try {
      for (const { id } of scans) await post(`scans/${id}/labels`, { label, group, reason });
      this.#selected.clear();
      for (const box of this.#boxes()) box.checked = false;
      // The next scans are likely another patient's.
      this.#reason.value = this.#group.value = "";
      notify(`${counted(scans.length, "scan")} ${label === null ? "no longer labelled" : `labelled ${label}`}.`);
    } finally {
      this.show();
    }
  }

  async #import(files) {
    const about = { label: given(this.#fileLabel), group: given(this.#fileGroup), laser_nm: numberOf(this.#laser) };
    const lines = files.map((file) => el("li.hint", `${file.name}: waiting…`));
    this.#imports.prepend(...lines);
    for (const [index, file] of files.entries()) {
      const report = (className, textContent) => Object.assign(lines[index], { className, textContent });
      report("hint", `${file.name}: reading…`);
      try {
        const { items } = await upload("files", file, { name: file.name, ...about });
        const failure = items.find(({ error }) => error);
        if (failure) throw new ApiError(failure.error);
        report("good", `${file.name}: ${spectra(items.reduce((sum, { done }) => sum + done, 0))} stored.`);
      } catch (error) {
        report("bad", error.message.startsWith(file.name) ? error.message : `${file.name}: ${sentence(error.message)}`);
      }
      this.show();
    }
  }
}
