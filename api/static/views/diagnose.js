// The opening view: an id in, a diagnosis out.
// A result is shown only while the Sample field is empty or holds that result's sample.

import { ApiError, get, post } from "../lib/api.js";
import { BarcodeField } from "../components/barcode-field.js";
import { button, el, field, form, numberInput, numberOf } from "../lib/dom.js";
import { exposureMenu, exposureSettings } from "../components/exposure.js";
import { sentence } from "../lib/format.js";
import { Inspector } from "../components/inspector.js";
import { signalCounts, watchLive } from "./live-view.js";
import { clearNotice } from "../shell/notice.js";
import { paced } from "../lib/throttle.js";
import { ScanProgress } from "../components/progress.js";
import { cannotTrigger, nextStep } from "../shell/readiness.js";
import { Run } from "../lib/scan-follower.js";
import { on, onStatus, source, station } from "../lib/events.js";

// A program may start scans faster than anyone can read their results.
const LEAST_SHOWN_MS = 700;

export class DiagnoseView {
  #sample = new BarcodeField();
  #count = numberInput(1, { min: 1, max: 1_000_000, step: 1, required: true });
  #scanButton = el("button.primary", "Scan");
  #liveButton = button("", "Live view", () => (this.#live ? this.#reset() : this.#showLive()));
  #settings = el("div.row.writes", this.#liveButton);
  #progress = new ScanProgress();
  #inspector = new Inspector({ resultAttributes: { role: "status" } });
  #run = null;
  #live = null;
  #newest = null;
  /** Stands for whatever the result card now tells of. A reply for an earlier subject is dropped. */
  #subject = null;

  constructor() {
    const entry = [field("Sample", this.#sample.input), field("Spectra", this.#count), this.#scanButton];
    this.element = el(
      "div.view",
      el("div.toolbar", form(".entry", () => this.#scan(), entry), this.#settings, this.#progress.element),
      this.#inspector.element,
    );
    this.#reset();
    this.#sample.input.addEventListener("input", () => {
      if (this.#subject && !this.#live && this.#subject.sample !== this.#sample.value) this.#reset();
    });
    on("scan", (scan) => this.#adopt(scan));
    on("connected", async () => {
      // A page that only watches has no other way to the result that came while it was away.
      if (cannotTrigger(station.status)) (await get("scans", { kind: "scan", limit: 1 })).items.forEach(this.#adopt, this);
    });
    onStatus((status) => {
      this.#sample.input.disabled = this.#count.disabled = this.#scanButton.disabled = Boolean(cannotTrigger(status));
      this.#settings.hidden = source(status) !== "spectrometer";
      if (status.running) this.#adopt(status.running);
      if (!this.#subject) this.#showIdle();
    });
    document.addEventListener("visibilitychange", () => this.hide());
  }

  show() {
    this.#settings.prepend(exposureMenu);
    this.#sample.focus();
    this.#inspector.refresh();
  }

  hide() {
    if (this.#live) this.#reset();
  }

  #reset(subject = null) {
    this.#run?.close();
    this.#live?.abort();
    this.#run = this.#live = null;
    this.#subject = subject;
    this.#liveButton.setAttribute("aria-pressed", false);
    this.#progress.show(null);
    this.#inspector.clear(subject ? "" : "The spectrum appears here.");
    if (!subject) this.#showIdle();
    return subject;
  }

  #showIdle() {
    const { status, lost } = station;
    const ready = ["Ready", "Type an id or read a barcode, then press Enter."];
    const text = lost ? ["No connection"] : status ? (cannotTrigger(status) ?? nextStep(status) ?? ready) : ["Connecting…"];
    this.#inspector.result.say("idle", null, ...text);
  }

  #showFailure(subject, error) {
    if (!(error instanceof ApiError)) throw error;
    if (subject !== this.#subject) return;
    this.#reset({ sample: subject.sample });
    this.#inspector.result.say("fault", subject.sample, subject.sample ? "Not started" : "No live view", sentence(error.message));
  }

  async #scan() {
    const settings = exposureSettings();
    if (!settings) return;
    clearNotice();
    const sample = this.#sample.use();
    const subject = this.#reset({ sample, starting: true });
    this.#inspector.result.say("busy", sample, "Measuring…");
    try {
      const scan = await post("scans", { sample, count: numberOf(this.#count), ...settings });
      if (subject === this.#subject) this.#follow(scan);
    } catch (error) {
      this.#showFailure(subject, error);
    }
  }

  /** Show a scan that a program, another page or a watched folder started. */
  #adopt(scan) {
    if (!this.#mayAdopt(scan)) return;
    this.#newest = scan;
    this.#followNewest();
  }

  #mayAdopt({ id, kind, state, sample }) {
    const free = !this.#live && !this.#subject?.starting && ["", sample].includes(this.#sample.value);
    return free && kind === "scan" && state !== "queued" && id > (this.#run?.scan.id ?? 0);
  }

  #followNewest = paced(() => this.#mayAdopt(this.#newest) && this.#follow(this.#newest), LEAST_SHOWN_MS);

  #follow(scan) {
    this.#reset({ sample: scan.sample });
    const update = (run) => {
      this.#progress.show(run.scan);
      this.#inspector.show(run);
    };
    update((this.#run = new Run(scan, update)));
  }

  async #showLive() {
    const settings = exposureSettings();
    if (!settings) return;
    const subject = this.#reset({ sample: null });
    const { result, spectrum } = this.#inspector;
    this.#live = new AbortController();
    this.#liveButton.setAttribute("aria-pressed", true);
    result.element.setAttribute("aria-busy", true);
    result.say("busy", "Live view", "Starting…");
    let best = 0;
    const showFrame = ({ axis, axis_unit, counts, saturated }) => {
      const signal = signalCounts(counts);
      best = Math.max(best, signal);
      if (saturated) result.say("refusal", "Live view", "Saturated", "Shorten the exposure or lower the laser power.");
      else result.say("busy", "Live view", `${signal} counts`, `Focus for the most. Best so far: ${best}. Nothing is stored.`);
      return spectrum.show({ axis, axis_unit, counts }, "live");
    };
    try {
      const exposure_s = settings.exposure_s === "auto" ? undefined : settings.exposure_s;
      const scan = await watchLive(exposure_s, this.#live.signal, showFrame);
      if (scan.state === "failed") throw new ApiError(scan.error);
      if (subject === this.#subject) this.#reset();
    } catch (error) {
      this.#showFailure(subject, error);
    }
  }
}
