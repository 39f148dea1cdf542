// Everything about one diagnosis of a scan: the newest, unless a person has picked another.

import { get, url } from "../lib/api.js";
import { card, el, fill, setText } from "../lib/dom.js";
import { bandList, meanText, probabilityBars, ScoreCard, trainingPoints, verdictText } from "./evidence.js";
import { paced } from "../lib/throttle.js";
import { ResultCard } from "./result-card.js";
import { SpectrumCard } from "./spectrum-card.js";
import { on } from "../lib/events.js";

const [VERDICT_LEAST_MS, VERDICT_MOST_MS] = [300, 60_000];
// The service reads every spectrum of the sample for a verdict, so ask seldom when that is slow.
const VERDICT_REST_FACTOR = 10;

export class Inspector {
  spectrum = new SpectrumCard();
  #scores = new ScoreCard();
  #probabilities = el("div.scroll");
  #bands = el("div");
  #verdict = el("div");
  #report = el("a", { target: "_blank", hidden: true }, "Report");
  #slider = el("input", { type: "range", min: 1, "aria-label": "Spectrum number" });
  #position = el("span.figure");
  #stepper = el("div.stepper", { hidden: true }, this.#position, this.#slider);
  #run = null;
  #picked = null;
  #diagnosis = null;
  /** How many points the run had when the verdict on show was asked for. */
  #judged = 0;
  #onShow;

  /** `onShow(index, diagnosis)` is called for each diagnosis that comes on show. */
  constructor({ resultAttributes, onShow } = {}) {
    this.#onShow = onShow;
    this.result = new ResultCard(resultAttributes);
    this.#slider.addEventListener("input", () => this.pick(this.#slider.valueAsNumber - 1));
    this.spectrum.element.append(this.#stepper);
    this.#scores.element.classList.add("scores");
    this.element = el(
      "div.inspector",
      this.result.element,
      el("section.card.probabilities", el("h2", "Probabilities"), this.#probabilities),
      el("section.card.specimen", el("div.card-head", el("h2", "Specimen verdict"), this.#report), this.#verdict),
      this.spectrum.element,
      el("div.reasons", this.#scores.element, card("Bands that drove it", this.#bands)),
    );
    on("connected", this.refresh);
  }

  /** At once, so that nothing of one sample is ever seen under the name of the next. */
  clear(placeholder = "") {
    this.#run = this.#picked = this.#diagnosis = null;
    this.#judged = 0;
    this.#report.hidden = this.#stepper.hidden = true;
    this.result.element.removeAttribute("aria-busy");
    this.spectrum.clear(placeholder);
    this.#scores.clear(placeholder && "Its place among the classes appears here.");
    for (const part of [this.#probabilities, this.#bands, this.#verdict]) fill(part);
  }

  /** Call it whenever the run changes. */
  show(run) {
    if (run !== this.#run) this.clear();
    this.#run = run;
    if (this.#diagnosis === null) {
      const loading = run.scan.done > 0 && run.ended;
      if (loading) this.result.say("busy", run.scan.sample, "Loading…");
      else this.result.showScan(run.scan);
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
      if (run !== this.#run) return;
      this.#diagnosis = diagnosis;
      this.#onShow?.(index, diagnosis);
      this.#draw(diagnosis, spectrum, training);
    }
    this.result.element.setAttribute("aria-busy", !run.ended || (this.#picked ?? run.points.length - 1) !== index);
    this.#stepper.hidden = run.points.length < 2;
    this.#slider.max = run.points.length;
    this.#slider.value = (this.#picked ?? index) + 1;
    setText(this.#position, `Spectrum ${index + 1} of ${run.points.length}`);
    if (run.ended) await this.#judge();
    else this.#judgeSoon();
  });

  #draw(diagnosis, spectrum, training) {
    const none = diagnosis.quantity ? "This model gives a quantity, not a class." : "None for a refused spectrum.";
    this.result.showDiagnosis(diagnosis);
    fill(this.#probabilities, diagnosis.probabilities ? probabilityBars(diagnosis, this.#run.classes) : el("p.hint", none));
    fill(this.#bands, diagnosis.outcome === "refused" ? el("p.hint", none) : bandList(spectrum.bands));
    this.spectrum.show(spectrum, diagnosis.scan_id);
    if (training) this.#scores.show(training, spectrum.position);
    else this.#scores.clear("A refused spectrum is not placed.");
  }

  #judgeSoon = paced(() => this.#run?.ended === false && this.#judge(), VERDICT_LEAST_MS, VERDICT_REST_FACTOR, VERDICT_MOST_MS);

  async #judge() {
    const run = this.#run;
    const count = run.points.length;
    if (!this.#diagnosis || count === this.#judged) return;
    const { sample, model_id } = this.#diagnosis;
    const text =
      model_id === null
        ? el("p.hint", "None without a model.")
        : (meanText(run.points) ?? verdictText(await get("specimens", { sample, model_id })));
    if (run !== this.#run || count < this.#judged) return;
    this.#judged = count;
    fill(this.#verdict, text);
    Object.assign(this.#report, { href: url("specimens/report", { sample, model_id }), hidden: model_id === null });
  }
}
