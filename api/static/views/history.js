// Search and filter the record.

import { get } from "../lib/api.js";
import { el, field, form, setOptions } from "../lib/dom.js";
import { KIND_NAMES, kindName, MEASURED_KINDS } from "../lib/format.js";
import { IdField } from "../components/id-field.js";
import { remember } from "../lib/memory.js";
import { outcome, recordLink, ScanList, specimenVerdict, when } from "../components/scan-list.js";
import { erasureMenu, erasureReceipt } from "./erasure.js";

const SPECIMEN_KINDS = [...MEASURED_KINDS, "reprocess", "skipped"];
const OUTCOMES = [["{}", "Any"], ['{"refused":true}', "With refusals"], ['{"state":"aborted"}', "Aborted"], ['{"state":"failed"}', "Failed"]];

/** The start of a local day, `daysLater` after the one in a date field. */
function midnight(input, daysLater = 0) {
  if (!input.value || !input.validity.valid) return null;
  const date = new Date(`${input.value}T00:00`);
  date.setDate(date.getDate() + daysLater);
  return date.toISOString();
}

export class HistoryView {
  idField = new IdField({ type: "search", placeholder: "Part of an id, patient or field" });
  #outcome = setOptions(el("select"), OUTCOMES);
  #kind = setOptions(el("select"), [["specimens", "Specimens"], ["", "Everything"], ...Object.entries(KIND_NAMES)]);
  #from = el("input", { type: "date", min: "2000-01-01", max: "2999-12-31" });
  #to = el("input", { type: "date", min: "2000-01-01", max: "2999-12-31" });
  #list = new ScanList({
    whenEmpty: "Nothing in the record matches.",
    withVerdicts: true,
    columns: {
      "#No.": ({ id }) => String(id),
      Sample: recordLink,
      Patient: ({ patient }) => patient,
      When: when,
      Kind: kindName,
      "Specimen's verdict": specimenVerdict,
      "This scan's spectra": outcome,
      "Known class": ({ label }) => label,
      Operator: ({ operator }) => operator,
    },
    query: () => ({
      search: this.idField.value,
      kind: this.#kind.value === "specimens" ? SPECIMEN_KINDS : this.#kind.value,
      since: midnight(this.#from),
      until: midnight(this.#to, 1),
      ...JSON.parse(this.#outcome.value),
    }),
  });

  constructor() {
    const filters = form(
      ".toolbar.filters.grow",
      () => {},
      field("Search", this.idField.input),
      field("Result", this.#outcome),
      field("Kind", this.#kind),
      field("From", this.#from),
      field("To", this.#to),
    );
    remember("history", { search: this.idField.input, outcome: this.#outcome, kind: this.#kind, from: this.#from, to: this.#to });
    filters.addEventListener("input", () => this.#list.restart());
    this.element = el("div.view", el("div.toolbar", filters, erasureMenu()), erasureReceipt(), el("section.card.grow", this.#list.element));
  }

  async show() {
    this.#list.refresh();
    const classes = new Set((await get("models")).items.flatMap(({ info }) => info.classes));
    setOptions(this.#outcome, [...OUTCOMES, ...[...classes].map((name) => [JSON.stringify({ diagnosed_as: name }), `With ${name} spectra`])]);
  }
}
