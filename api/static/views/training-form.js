// Start a training on the labelled scans, and follow it.

import { get, post } from "../lib/api.js";
import { button, el, field, fill, form, nameInput, numberInput, numberOf, setOptions, setProgress, setText } from "../lib/dom.js";
import { dateAndTime, sentence } from "../lib/format.js";
import { clearNotice, warn } from "../shell/notice.js";
import { onStatus } from "../lib/events.js";
import { labelledTable } from "./training-data.js";

const ENDINGS = {
  running: ({ name }) => ["hint", `Training ${name}. You can go on scanning.`],
  completed: ({ name }) => ["good", `${name} is trained. Read its validation before you activate it.`],
  aborted: () => ["hint", "The training was aborted."],
  failed: ({ error }) => ["bad", sentence(error)],
};

export class TrainingForm {
  #data = el("div");
  #name = nameInput({ required: true });
  #kind = el("select");
  #low = numberInput(null, { placeholder: "all" });
  #high = numberInput(null, { placeholder: "all" });
  #components = numberInput(null, { min: 1, step: 1, placeholder: "tuned" });
  #blank = el("select");
  #independent = el("input", { type: "checkbox" });
  #start = el("button.primary", "Train");
  #bar = el("progress", { "aria-label": "Training progress" });
  #progress = el("div.progress", { hidden: true }, this.#bar, button("", "Abort", () => post("training/abort")));
  #message = el("p", { "aria-live": "polite" });
  #labels = [];
  #leftOut = new Set();

  constructor() {
    this.element = form(
      ".card.training.writes",
      () => this.#train(),
      el("h2", "Train a model"),
      this.#data,
      el("div.row.even", field("Name", this.#name), field("Kind", this.#kind)),
      el("div.row.even", field("From (cm⁻¹)", this.#low), field("To (cm⁻¹)", this.#high), field("Components", this.#components)),
      field("Substrate blank to remove", this.#blank),
      el("label.check", this.#independent, "Every spectrum is from a different subject"),
      el("div.row", this.#start, this.#progress),
      this.#message,
    );
    onStatus(({ training }) => {
      const running = training?.state === "running";
      this.#start.disabled = running;
      this.#progress.hidden = !running;
      setProgress(this.#bar, training?.done, training?.total);
      const [tone, text] = training ? ENDINGS[training.state](training) : ["hint", ""];
      this.#message.className = tone;
      setText(this.#message, text);
    });
  }

  async refresh() {
    const [data, kinds, blanks] = await Promise.all([
      get("training/data"),
      get("training/kinds"),
      get("scans", { kind: "blank", state: "completed", limit: 10 }),
    ]);
    this.#labels = data.items.map(({ label }) => label);
    const choice = (label) => {
      const onchange = ({ target }) => (target.checked ? this.#leftOut.delete(label) : this.#leftOut.add(label));
      return el("label.check", el("input", { type: "checkbox", checked: !this.#leftOut.has(label), onchange }), label);
    };
    const nothing = el("p.hint", "Nothing is labelled yet. Label scans or drop files in under ", el("a", { href: "#collect" }, "Collect"), ".");
    fill(this.#data, data.items.length ? labelledTable(data.items, choice) : nothing);
    setOptions(this.#kind, kinds.items);
    setOptions(this.#blank, [["", "None"], ...blanks.items.map(({ id, sample, at }) => [id, `${sample}, ${dateAndTime(at)}`])]);
    this.#blank.parentNode.hidden = !blanks.items.length;
  }

  async #train() {
    const range = [numberOf(this.#low), numberOf(this.#high)];
    const ends = range.filter((end) => end !== undefined).length;
    const labels = this.#labels.filter((label) => !this.#leftOut.has(label));
    if (ends === 1) return warn("give both ends of the range, or neither");
    if (labels.length < 2) return warn("a model needs labelled scans of two classes or more");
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
      },
    });
  }
}
