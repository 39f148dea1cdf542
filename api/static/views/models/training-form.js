// Start a training on the labelled scans, and follow it.

import { get, post } from "../../lib/api.js";
import { button, check, el, field, fill, form, nameInput, numberInput, numberOf, setOptions, setProgress, setText } from "../../lib/dom.js";
import { onStatus } from "../../lib/events.js";
import { dateAndTime } from "../../lib/format.js";
import { clearNotice, warn } from "../../shell/notice.js";
import { labelledTable, leftOutList } from "./training-data.js";

// Never green: only its validation says whether a model is any good.
const TONES = { running: "hint", completed: "", aborted: "hint", failed: "bad" };
const BATCHES = [["", "Patients only"], ["date", "Days"], ["calibration", "Calibrations"], ["operator", "Operators"]];
const PERCENT = { min: 0.1, max: 99.9 };

const shareOf = (input) => (input.disabled || input.value === "" ? undefined : numberOf(input) / 100);

export class TrainingForm {
  #data = el("div");
  #name = nameInput({ required: true });
  #kind = el("select", { required: true });
  #maxError = numberInput(null, { ...PERCENT, placeholder: "10" });
  #maxMilder = numberInput(null, { ...PERCENT, placeholder: "5" });
  #soughtClass = el("select");
  #sensitivity = numberInput(95, { ...PERCENT, required: true });
  #low = numberInput(null, { placeholder: "all" });
  #high = numberInput(null, { placeholder: "all" });
  #components = numberInput(null, { min: 1, step: 1, placeholder: "tuned" });
  #batch = setOptions(el("select"), BATCHES);
  #blank = el("select");
  #independent = el("input", { type: "checkbox" });
  #more = el("details.fold");
  #start = el("button.primary", "Train");
  #bar = el("progress", { "aria-label": "Training progress" });
  #progress = el("div.progress", { hidden: true }, this.#bar, button("", "Abort", () => post("training/abort")));
  #message = el("p", { "aria-live": "polite" });
  #leftOut = el("div");
  /** For each class that was ever listed, its tick `used` and its `rank` of severity. */
  #controls = new Map();
  #labels = [];

  constructor() {
    const more = el(
      "div.stack",
      el("div.row.even", field("From (cm⁻¹)", this.#low), field("To (cm⁻¹)", this.#high), field("Components", this.#components)),
      el("div.row.even", field("Class not to miss", this.#soughtClass), field("Sensitivity (%)", this.#sensitivity)),
      el("div.row.even", field("Keep together in validation", this.#batch), field("Substrate blank to remove", this.#blank)),
      check("Each spectrum without a patient is from a different subject", this.#independent),
    );
    fill(this.#more, el("summary", "More settings"), more);
    this.element = form(
      ".card.training.writes",
      () => this.#train(),
      el("h2", "Train a model"),
      this.#data,
      el("div.row.even", field("Name", this.#name), field("Kind", this.#kind)),
      el("div.row.even", field("Wrong verdicts, at most (%)", this.#maxError), field("Too mild, at most (%)", this.#maxMilder)),
      this.#more,
      el("div.row", this.#start, this.#progress),
      this.#message,
      this.#leftOut,
    );
    this.element.addEventListener("input", () => this.#offer());
    this.element.addEventListener("invalid", ({ target }) => (this.#more.open ||= this.#more.contains(target)), { capture: true });
    let ended;
    onStatus(({ training }) => {
      const running = training?.state === "running";
      this.#start.disabled = running;
      this.#progress.hidden = !running;
      // A trained model lists them itself.
      if (ended !== (ended = JSON.stringify(training?.left_out ?? []) + training?.state)) fill(this.#leftOut, training?.state === "failed" && leftOutList(training.left_out));
      setProgress(this.#bar, training?.done, training?.total);
      this.#message.className = TONES[training?.state] ?? "";
      setText(this.#message, running ? `Training ${training.name}. You can go on scanning.` : (training?.message ?? ""));
    });
  }

  async refresh() {
    const [data, kinds, blanks] = await Promise.all([
      get("training/data"),
      get("training/kinds"),
      get("scans", { kind: "blank", state: "completed", limit: 10 }),
    ]);
    this.#showClasses(data);
    setOptions(this.#kind, kinds.items);
    const usable = blanks.items.filter(({ withdrawn }) => !withdrawn);
    setOptions(this.#blank, [["", "None"], ...usable.map(({ id, sample, at }) => [id, `${sample}, ${dateAndTime(at)}`])]);
    this.#blank.parentNode.hidden = !usable.length;
    this.#offer();
  }

  /** Fill in an operating point that was chosen from a model's validation. */
  seek(label, sensitivity) {
    if (!this.#chosen().includes(label)) return warn(`no labelled scans of ${label} are chosen for training`);
    this.#soughtClass.value = label;
    this.#sensitivity.value = Math.min(Math.round(100 * sensitivity), 99);
    this.#more.open = true;
    this.#offer();
    this.#name.focus();
  }

  #showClasses({ items }) {
    this.#labels = items.map(({ label }) => label);
    for (const label of this.#labels) {
      if (this.#controls.has(label)) continue;
      const rank = el("select.rank", { "aria-label": `Severity of ${label}` });
      this.#controls.set(label, { used: el("input", { type: "checkbox", checked: true }), rank });
    }
    const ranks = ["", ...this.#labels.map((_, index) => index + 1)];
    for (const label of this.#labels) setOptions(this.#controls.get(label).rank, ranks);
    const classes = [
      labelledTable(items, (label) => check(label, this.#controls.get(label).used), { Severity: ({ label }) => this.#controls.get(label).rank }),
      el("p.hint", "For grades of one disease, number them from 1, the mildest. A verdict is then the most severe class present."),
    ];
    const nothing = el("p.hint", "Nothing is labelled yet. Label scans or drop files in under ", el("a", { href: "#collect" }, "Collect"), ".");
    fill(this.#data, items.length ? classes : nothing);
    const orphans = items.some(({ scans_without_group }) => scans_without_group);
    this.#independent.parentNode.hidden = !orphans;
    this.#independent.checked &&= orphans;
    this.#more.open ||= orphans;
  }

  #chosen() {
    return this.#labels.filter((label) => this.#controls.get(label).used.checked);
  }

  #rank(label) {
    return Number(this.#controls.get(label).rank.value);
  }

  /** Only the settings that mean something now. */
  #offer() {
    const labels = this.#chosen();
    const offer = (control, offered) => (control.disabled = control.parentNode.hidden = !offered);
    for (const [label, { rank }] of this.#controls) rank.disabled = !labels.includes(label);
    if (this.#soughtClass.dataset.labels !== (this.#soughtClass.dataset.labels = JSON.stringify(labels))) {
      setOptions(this.#soughtClass, [["", "None"], ...labels]);
    }
    offer(this.#sensitivity, this.#soughtClass.value);
    offer(this.#maxMilder, labels.some((label) => this.#rank(label)));
  }

  async #train() {
    const range = [numberOf(this.#low), numberOf(this.#high)];
    const ends = range.filter((end) => end !== undefined).length;
    const labels = this.#chosen();
    const ranks = new Set(labels.map((label) => this.#rank(label)).filter(Boolean));
    if (ends === 1) return warn("give both ends of the range, or neither");
    if (ranks.size && ranks.size !== labels.length) return warn("give each class a severity of its own, or give none");
    clearNotice();
    await post("training", {
      name: this.#name.value,
      labels,
      blank_scan_id: Number(this.#blank.value) || undefined,
      settings: {
        kind: this.#kind.value,
        range: ends ? range : undefined,
        components: numberOf(this.#components),
        independent: this.#independent.checked,
        severity: ranks.size ? labels.toSorted((a, b) => this.#rank(a) - this.#rank(b)) : undefined,
        max_error: shareOf(this.#maxError),
        max_milder: shareOf(this.#maxMilder),
        sensitivity: this.#soughtClass.value ? [this.#soughtClass.value, shareOf(this.#sensitivity)] : undefined,
        batch: this.#batch.value || undefined,
      },
    });
    this.#name.value = "";
  }
}
