// The opening view: an id in, a verdict out.

import { ApiError } from "../lib/api.js";
import { button, check, el, field, numberInput, numberOf } from "../lib/dom.js";
import { onStatus, source } from "../lib/events.js";
import { remember } from "../lib/memory.js";
import { exposureMenu, exposureSettings } from "../components/exposure.js";
import { Inspector } from "../components/inspector.js";
import { ScanEntry } from "../components/scan-entry.js";
import { outcome, recordLink, ScanList, specimenVerdict } from "../components/scan-list.js";
import { cannotTrigger } from "../shell/readiness.js";
import { watchLive } from "./live-view.js";

// One spectrum is too few for a verdict.
const USUAL_SPECTRA = 10;

export class DiagnoseView {
  #count = numberInput(USUAL_SPECTRA, { min: 1, max: 1_000_000, step: 1, required: true });
  #untilSure = el("input", { type: "checkbox", checked: true });
  #liveButton = button(".repeats", "Live view", () => (this.#live ? this.#entry.clear() : this.#showLive()));
  #settings = el("div.row.writes", this.#liveButton);
  #inspector = new Inspector();
  #live = null;
  #entry = new ScanEntry({
    name: "diagnose",
    idLabel: "Sample",
    startText: "Scan",
    inspector: this.#inspector,
    fields: [field("Spectra", this.#count), check("Until sure", this.#untilSure, "Stop as soon as more spectra would not change the verdict")],
    request: () => ({ count: numberOf(this.#count), until_sure: this.#untilSure.checked && numberOf(this.#count) > 1 }),
    isMine: ({ request }) => !this.#live && !request.cells,
    advice: () => "Type an id or read a barcode, then press Enter.",
    onRun: ({ ended }) => (this.#liveButton.disabled = !ended),
    onClear: () => this.#endLive(),
  });
  idField = this.#entry.idField;
  // Where results arrive by themselves, several may come at once, and only the last gets the card.
  #arrivals = new ScanList({
    whenEmpty: "Nothing has arrived yet.",
    withVerdicts: true,
    columns: { Sample: recordLink, Verdict: (scan) => (scan.verdict && !scan.error ? specimenVerdict(scan) : outcome(scan)) },
    query: () => ({ kind: ["scan", "skipped"] }),
  });

  constructor() {
    const { form, progress, pause } = this.#entry;
    const arrivals = el("section.card.arrivals", el("h2", "Latest results"), this.#arrivals.element);
    const middle = el("div.beside", this.#inspector.element);
    this.element = el("div.view", el("div.toolbar", form, this.#settings, progress.element), pause, middle);
    remember("diagnose", { count: this.#count, untilSure: this.#untilSure });
    onStatus((status) => {
      // A replayed file's next spectra may be another specimen's.
      if (source(status) === "replay") this.#count.defaultValue = 1;
      this.#settings.hidden = source(status) !== "spectrometer";
      if (!cannotTrigger(status) || source(status) === null) arrivals.remove();
      else if (!arrivals.parentNode) {
        middle.append(arrivals);
        this.#arrivals.refresh();
      }
    });
    document.addEventListener("visibilitychange", () => this.hide());
  }

  show() {
    this.#settings.prepend(exposureMenu);
    this.idField.focus();
    this.#inspector.refresh();
    if (this.#arrivals.element.isConnected) this.#arrivals.refresh();
  }

  hide() {
    if (this.#live) this.#entry.clear();
  }

  #endLive() {
    this.#live?.abort();
    this.#live = null;
    this.#liveButton.disabled = false;
    this.#liveButton.setAttribute("aria-pressed", false);
  }

  async #showLive() {
    const settings = exposureSettings();
    if (!settings || this.#entry.open) return;
    const subject = this.#entry.clear({ sample: null });
    const { result, spectrum } = this.#inspector;
    this.#live = new AbortController();
    this.#liveButton.setAttribute("aria-pressed", true);
    result.element.setAttribute("aria-busy", true);
    result.say("busy", "Live view", "Starting…");
    let best = 0;
    const showFrame = ({ axis, axis_unit, counts, saturated, signal_counts }) => {
      const signal = Math.round(signal_counts);
      best = Math.max(best, signal);
      if (saturated) result.say("refusal", "Live view", "Saturated", "Shorten the exposure or lower the laser power.");
      else result.say("busy", "Live view", `${signal} counts`, `Focus for the most. Best so far: ${best}. Nothing is stored.`);
      return spectrum.show({ axis, axis_unit, counts }, "live");
    };
    try {
      const exposure_s = settings.exposure_s === "auto" ? undefined : settings.exposure_s;
      const scan = await watchLive(exposure_s, this.#live.signal, showFrame);
      if (scan.state === "failed") throw new ApiError(scan.error, 409);
      if (this.#entry.holds(subject)) this.#entry.clear();
    } catch (error) {
      this.#entry.showFailure(subject, "No live view", error);
    }
  }
}
