// A scan on show: its specimen's verdict, and the evidence of one spectrum. That is the newest, unless a person picks another.

import { get, url } from "../lib/api.js";
import { legendOf } from "../lib/classes.js";
import { card, el, fill, setText } from "../lib/dom.js";
import { bandList, ScoreCard, spectrumAnswer, tally, trainingPoints } from "./evidence.js";
import { paced } from "../lib/throttle.js";
import { ResultCard } from "./result-card.js";
import { SpectrumCard } from "./spectrum-card.js";
import { on } from "../lib/events.js";

export class Inspector {
  result = new ResultCard();
  spectrum = new SpectrumCard();
  #scores = new ScoreCard();
  #probabilities = el("div.scroll");
  #bands = el("div");
  #tally = el("div.scroll");
  #tallyTitle = el("h2");
  #report = el("a", { target: "_blank", hidden: true }, "Report");
  #slider = el("input", { type: "range", min: 1, "aria-label": "Spectrum number" });
  #position = el("span.figure");
  #stepper = el("div.stepper", { hidden: true }, this.#position, this.#slider);
  #run = null;
  #picked = null;
  #diagnosis = null;
  /** Whether the result card tells of the scan's end, and whether the record may have changed since. */
  #judged = false;
  #outdated = false;
  #onShow;

  /** `onShow(index, diagnosis)` is called for each diagnosis that comes on show. */
  constructor({ onShow } = {}) {
    this.#onShow = onShow;
    this.#slider.addEventListener("input", () => this.pick(this.#slider.valueAsNumber - 1));
    this.spectrum.element.append(this.#stepper);
    this.#scores.element.classList.add("scores");
    this.element = el(
      "div.inspector",
      this.result.element,
      el("section.card.specimen", el("div.card-head", this.#tallyTitle, this.#report), this.#tally),
      el("section.card.probabilities", el("h2", "This spectrum"), this.#probabilities),
      this.spectrum.element,
      el("div.reasons", this.#scores.element, card("Bands that drove it", this.#bands)),
    );
    on("connected verdict", () => {
      this.#outdated = true;
      this.refresh();
    });
  }

  /** At once, so that nothing of one sample is ever seen under the name of the next. */
  clear(placeholder = "") {
    this.#run = this.#picked = this.#diagnosis = null;
    this.#judged = false;
    setText(this.#tallyTitle, "Whole specimen");
    this.#report.hidden = this.#stepper.hidden = true;
    this.result.element.removeAttribute("aria-busy");
    this.spectrum.clear(placeholder);
    this.#scores.clear(placeholder && "Its place among the classes appears here.");
    for (const part of [this.#probabilities, this.#bands, this.#tally]) fill(part);
  }

  /** Call it whenever the run changes. */
  show(run) {
    if (run !== this.#run) this.clear();
    this.#run = run;
    if (!this.#judged) {
      const { labels, done, refused } = run.scan;
      this.result.showScan(run.scan, run.legend);
      if (done) this.result.element.setAttribute("aria-busy", true);
      if (done) this.#showTally("This scan so far", tally(run.legend, labels, done - refused, refused));
    }
    if (run.points.length) this.refresh();
  }

  pick(index) {
    this.#picked = index === this.#run.points.length - 1 ? null : index;
    this.refresh();
  }

  refresh = paced(async () => {
    const run = this.#run;
    if (!run?.points.length || !this.element.offsetParent) return;
    const index = this.#picked ?? run.points.length - 1;
    const { id } = run.points[index];
    if (id !== this.#diagnosis?.id) {
      const [diagnosis, spectrum] = await Promise.all([get(`diagnoses/${id}`), get(`diagnoses/${id}/spectrum`)]);
      const training = spectrum.position && (await trainingPoints(diagnosis.model_id));
      const legend = await legendOf(diagnosis.model_id);
      if (run !== this.#run) return;
      this.#diagnosis = diagnosis;
      this.#onShow?.(index, diagnosis);
      this.#draw(diagnosis, spectrum, training, legend);
    }
    this.#stepper.hidden = run.points.length < 2;
    this.#slider.max = run.points.length;
    this.#slider.value = (this.#picked ?? index) + 1;
    setText(this.#position, `Spectrum ${index + 1} of ${run.points.length}`);
    if (run.ended && run.points.length === run.scan.done && (this.#picked ?? run.points.length - 1) === index) await this.#showVerdict();
  });

  #draw(diagnosis, spectrum, training, legend) {
    fill(this.#probabilities, spectrumAnswer(diagnosis, legend));
    fill(this.#bands, diagnosis.outcome === "refused" ? el("p.hint", "None for a refused spectrum.") : bandList(spectrum.bands));
    this.spectrum.show(spectrum, diagnosis.scan_id, diagnosis);
    if (training) this.#scores.show(training, spectrum.position);
    else this.#scores.clear("A refused spectrum is not placed.");
  }

  #showTally(title, content) {
    setText(this.#tallyTitle, title);
    fill(this.#tally, content);
  }

  async #showVerdict() {
    if (this.#judged && !this.#outdated) return;
    this.#outdated = false;
    const run = this.#run;
    // A correction may have moved the scan to another specimen.
    const scan = this.#judged ? await get(`scans/${run.scan.id}`) : run.scan;
    const model_id = this.#diagnosis?.model_id;
    const query = { specimen_id: scan.specimen_id, model_id };
    const verdict = model_id && scan.specimen_id && !scan.withdrawn ? await get("specimens", query) : null;
    const legend = await legendOf(model_id);
    if (run !== this.#run) return;
    this.#judged = true;
    if (scan.withdrawn) this.result.showScan(scan);
    else this.result.showVerdict(scan, verdict, this.#diagnosis, legend);
    this.result.element.setAttribute("aria-busy", false);
    const refused = Object.values(verdict?.refusals ?? {}).reduce((sum, count) => sum + count, 0);
    this.#showTally("Whole specimen", verdict && tally(legend, verdict.votes, verdict.answered, refused));
    Object.assign(this.#report, { href: url("specimens/report", query), hidden: !verdict });
  }
}
