// Correct a stored scan, and see all that was ever said of it and of its specimen.

import { get, post, url } from "../lib/api.js";
import { button, el, field, fill, form, nameInput, table, textOf } from "../lib/dom.js";
import { dateAndTime, fieldsText } from "../lib/format.js";
import { menu } from "../components/menu.js";
import { verdictTag } from "../components/result-card.js";
import { SpecimenDetails } from "../components/specimen-details.js";

export class CorrectionMenu {
  #sample = nameInput({ required: true, "data-barcode": true });
  #details = new SpecimenDetails();
  #reason = nameInput({ required: true });
  #withdraw = button("", "", () => this.#reason.reportValidity() && this.#correct({ withdrawn: !this.#scan.withdrawn }));
  #moving = el("div.stack", el("div.row.even", field("Belongs to", this.#sample), field("Patient", this.#details.patient)), this.#details.fields);
  #save = el("button.primary", "Save correction");
  #scan = null;
  #onCorrected;

  constructor(onCorrected) {
    this.#onCorrected = onCorrected;
    const save = () => this.#correct({ sample: textOf(this.#sample), ...this.#details.value });
    const note = el("p.hint", "The record keeps what it said before, with your name and reason.");
    this.element = menu("Correct", form(".stack", save, this.#moving, field("Reason", this.#reason), el("div.row", this.#save, this.#withdraw), note));
    this.element.classList.add("writes", "from-right");
  }

  /** Null hides it. */
  show(scan) {
    this.element.hidden = !scan;
    if (scan === this.#scan) return;
    this.#scan = scan;
    this.element.open = false;
    if (!scan) return;
    // A lamp or a blank is of no specimen, and can only be withdrawn.
    this.#moving.hidden = this.#save.hidden = this.#save.disabled = !scan.specimen_id;
    this.#sample.value = scan.sample ?? "";
    this.#details.show(scan);
    this.#reason.value = "";
    this.#withdraw.textContent = scan.withdrawn ? "Restore" : "Withdraw";
  }

  async #correct(change) {
    this.#onCorrected(await post(`scans/${this.#scan.id}/corrections`, { ...change, reason: textOf(this.#reason) }));
  }
}

function verdictRow(verdict) {
  const { id, at, spectra, superseded_by } = verdict;
  return [
    dateAndTime(at),
    verdictTag(verdict),
    String(spectra),
    superseded_by ? el("span.tag", "Superseded") : el("span.tag.good", "Current"),
    el("a", { href: url(`verdicts/${id}/report`), target: "_blank" }, "Print"),
  ];
}

export class ChangesMenu {
  #content = el("div.stack");
  #scan = null;
  element = menu("Changes", this.#content);

  constructor() {
    this.element.classList.add("from-right", "wide");
    this.element.addEventListener("toggle", () => (this.element.open ? this.#load() : fill(this.#content)));
  }

  /** Null hides it. */
  show(scan) {
    this.element.hidden = !scan;
    if (scan !== this.#scan) this.element.open = false;
    this.#scan = scan;
  }

  async #load() {
    const scan = this.#scan;
    const { id, specimen_id } = scan;
    const [verdicts, corrections, labels] = await Promise.all([
      specimen_id ? get("verdicts", { specimen_id }) : { items: [] },
      get(`scans/${id}/corrections`),
      get(`scans/${id}/labels`),
    ]);
    if (scan !== this.#scan) return;
    const said = ({ sample, patient, fields, withdrawn }) =>
      withdrawn ? "Withdrawn" : [sample, patient && `patient ${patient}`, fieldsText(fields)].filter(Boolean).join(", ");
    const changes = [
      ...corrections.items.map((each) => ({ ...each, what: said(each) })),
      ...labels.items.map((each) => ({ ...each, what: each.label ? `Known class: ${each.label}` : "No known class" })),
    ].sort((a, b) => a.at.localeCompare(b.at));
    fill(
      this.#content,
      el("h2", "Verdicts on the specimen"),
      table(["When", "Verdict", "#Spectra", "", ""], verdicts.items.map(verdictRow), "None."),
      el("h2", "This scan"),
      table(["When", "Who", "What", "Why"], changes.map(({ at, operator, what, reason }) => [dateAndTime(at), operator, what, reason]), "No changes."),
    );
  }
}
