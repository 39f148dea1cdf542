// Choose a standard, acquire, review, accept.

import { get, post, remove, start } from "../lib/api.js";
import { CALIBRATION_NAMES, CalibrationLog, STATES } from "./calibration-log.js";
import { calibrationEvidence } from "./calibration-result.js";
import { button, card, el, field, fill, form, numberInput, numberOf, setOptions, setText } from "../lib/dom.js";
import { dateAndTime, sentence } from "../lib/format.js";
import { clearNotice, notify } from "../shell/notice.js";
import { paced } from "../lib/throttle.js";
import { SpectrumCard } from "../components/spectrum-card.js";
import { ScanProgress } from "../components/progress.js";
import { Run } from "../lib/scan-follower.js";
import { on, onStatus, source, station } from "../lib/events.js";
import { transferPanel } from "./transfer-panel.js";

// Each calibration in the list carries its whole axis.
const LISTED = 200;
const TASKS = {
  calibration: { name: "Calibrate the axis", path: "calibrations" },
  drift: { name: "Check for drift", path: "drift-checks" },
  intensity: { name: "Calibrate intensity", path: "intensity-calibration" },
  blank: { name: "Measure a substrate blank", path: "blanks", subject: "the bare substrate", use: "It is now on offer when you train a model." },
  lamp: { name: "Measure a neon lamp", path: "lamps", subject: "the lit neon lamp", use: "It is now on offer when you calibrate the axis." },
};

export class CalibrateView {
  #task = setOptions(el("select"), Object.entries(TASKS).map(([kind, { name }]) => [kind, name]));
  #standard = el("select", { required: true });
  #wafer = numberInput(null, { min: 510, max: 529.99, placeholder: "520.7" });
  #lamp = el("select");
  #exposure = numberInput(null, { min: 1e-6, placeholder: "auto" });
  #instruction = el("p");
  #acquire = el("button.primary.writes", "Acquire");
  #dropIntensity = button(".writes", "Stop correcting intensity", () => this.#uncorrect());
  #progress = new ScanProgress();
  #review = el("div.review", { "aria-live": "polite" });
  #reference = new SpectrumCard();
  #advice = el("p.strip", { hidden: true });
  #log = new CalibrationLog();
  #offered = { items: [], glasses: [] };
  #reviewedId = null;
  #reviewedAs;
  #held;
  #run = null;

  constructor() {
    const choose = card(
      "1. Choose",
      el(
        "div.row",
        field("Task", this.#task),
        field("Standard", this.#standard),
        field("Wafer's band (cm⁻¹)", this.#wafer),
        field("Neon lamp", this.#lamp),
        field("Exposure (s)", this.#exposure),
      ),
    );
    const acquire = card("2. Acquire", this.#instruction, el("div.row", this.#acquire, this.#progress.element, this.#dropIntensity));
    const steps = form(".stack", () => this.#begin(), choose, acquire);
    const review = el("section.card.grow", el("h2", "3. Review"), this.#review);
    this.#log.tableCard.classList.add("grow");
    this.element = el(
      "div.view.columns",
      el("div.stack", this.#advice, steps, review),
      el("div.stack", this.#log.chartCard, this.#log.tableCard, transferPanel((transfer) => this.show(transfer?.id))),
    );
    this.#say("The matched peaks and their errors appear here. Nothing changes until you accept.");
    this.#task.addEventListener("change", () => this.#offerStandards());
    steps.addEventListener("change", () => this.#update());
    onStatus(() => this.#update());
    on("connected", this.#refresh);
    on("scan", ({ kind, finished_at }) => finished_at && kind in TASKS && this.#refresh());
  }

  async show(id) {
    this.#refresh();
    if (id) this.#showCalibration(await get(`calibrations/${id}`));
  }

  #refresh = paced(async () => {
    if (!this.element.isConnected) return;
    const [offered, calibrations, lamps] = await Promise.all([
      get("standards"),
      get("calibrations", { limit: LISTED }),
      get("scans", { kind: "lamp", state: "completed", limit: 5 }),
    ]);
    this.#offered = offered;
    this.#log.show(calibrations.items);
    const reviewed = calibrations.items.find(({ id }) => id === this.#reviewedId);
    if (reviewed) this.#showCalibration(reviewed);
    setOptions(this.#lamp, [["", "None"], ...lamps.items.filter(({ withdrawn }) => !withdrawn).map(({ id, at }) => [id, dateAndTime(at)])]);
    this.#offerStandards();
    this.#update();
  });

  #offerStandards() {
    const { items, glasses } = this.#offered;
    const certified = glasses.map(({ name, laser_nm }) => [name, `${name} (${laser_nm} nm)`]);
    setOptions(this.#standard, this.#task.value === "intensity" ? certified : items);
  }

  #update() {
    const { status } = station;
    if (!status) return;
    const kind = this.#task.value;
    const { subject } = TASKS[kind];
    const offer = (control, offered) => (control.disabled = control.parentNode.hidden = !offered);
    offer(this.#standard, !subject);
    offer(this.#wafer, !subject && this.#standard.value === "silicon");
    offer(this.#lamp, kind === "calibration" && this.#lamp.length > 1);
    this.#dropIntensity.hidden = !status.calibration?.intensity_id;
    const advice = status.calibration?.advice ?? (status.readiness.view === "calibrate" ? status.readiness.advice : "");
    this.#advice.hidden = !advice;
    setText(this.#advice, advice);
    // A calibration may expire, or another client may change it, while this view is open.
    if (this.#held !== (this.#held = JSON.stringify([status.calibration, status.transfer_id, status.model?.id]))) this.#refresh();
    const obstacle =
      source(status) !== "spectrometer"
        ? "This station has no spectrometer to calibrate. Files are taken as already measured."
        : station.session.read_only
          ? "This token is read-only."
          : kind !== "lamp" && status.laser.armed === false && "Arm the laser first, at the top right.";
    this.#acquire.disabled = Boolean(obstacle) || !this.#standard.length || this.#run?.ended === false;
    const how = status.simulator ? "(choose it at the top of the page)" : "and focus on it";
    setText(this.#instruction, obstacle || `Put ${subject ?? this.#standard.value} under the objective ${how}.`);
  }

  #say(text, tone = "hint") {
    this.#reviewedId = null;
    fill(this.#review, el(`p.${tone}`, text));
  }

  async #begin() {
    clearNotice();
    const kind = this.#task.value;
    const given = (control) => (control.disabled || control.value === "" ? undefined : control.value);
    const wafer = given(this.#wafer);
    const scan = await start(TASKS[kind].path, {
      standard: wafer ? `silicon:${wafer}` : given(this.#standard),
      lamp_scan_id: given(this.#lamp) && Number(this.#lamp.value),
      exposure_s: numberOf(this.#exposure),
      accept: kind === "calibration" || kind === "intensity" ? false : undefined,
    });
    this.#say("Measuring…");
    history.replaceState(null, "", location.hash.replace(/^#calibrate\/\d+/, "#calibrate"));
    this.#run = new Run(scan, (run) => this.#showRun(run));
    this.#progress.show(scan);
    this.#update();
  }

  async #showRun({ scan, ended }) {
    this.#progress.show(scan);
    this.#update();
    if (!ended) return;
    if (scan.calibration_id) this.#showCalibration(await get(`calibrations/${scan.calibration_id}`));
    else if (TASKS[scan.kind].subject && scan.state !== "aborted") await this.#showReference(scan);
    else this.#say(sentence(scan.error), "bad");
  }

  async #showReference({ id, kind, error }) {
    // One that failed its check has a spectrum, which shows why. One that failed sooner has none.
    const spectrum = await get(`references/${id}`).catch(() => null);
    const discard = async () => {
      await post(`scans/${id}/corrections`, { withdrawn: true, reason: "discarded on review" });
      this.#say("Discarded.");
      this.#refresh();
    };
    const outcome = error ? el("p.bad", sentence(error)) : [el("p.good", `Stored. ${TASKS[kind].use}`), button(".writes", "Discard", discard)];
    fill(this.#review, el("div.row.spread", outcome), spectrum && this.#reference.element);
    if (spectrum) await this.#reference.show(spectrum, id);
  }

  #showCalibration(calibration) {
    const { id, kind, at, standard, state, effect, error } = calibration;
    const acceptable = state === "unused";
    const [tone, , outcome] = STATES[state];
    // A redraw would take the focus off Accept.
    const shown = JSON.stringify([state, effect]);
    if (id === this.#reviewedId && shown === this.#reviewedAs) return;
    this.#reviewedAs = shown;
    const discard = () => this.#say("Discarded. The calibration in force has not changed.");
    this.#reviewedId = id;
    fill(
      this.#review,
      el(
        "div.row.spread",
        el(
          "div",
          el(`p.verdict.${tone}`, `${CALIBRATION_NAMES[kind]} ${outcome}`),
          el("p.hint", [`No. ${id}`, standard, dateAndTime(at)].filter(Boolean).join(", ")),
        ),
        acceptable && el("div.row.writes", button(".primary", "Accept", () => this.#accept(id)), button("", "Discard", discard)),
      ),
      error && el("p.bad", sentence(error)),
      acceptable && effect && el("p.strip.plain", effect),
      calibrationEvidence(calibration),
    );
  }

  async #accept(id) {
    const calibration = await post(`calibrations/${id}/accept`);
    if (id === this.#reviewedId) this.#showCalibration(calibration);
    this.#refresh();
  }

  async #uncorrect() {
    await remove("intensity-calibration");
    notify("Intensities are no longer corrected.");
    this.#refresh();
  }
}
