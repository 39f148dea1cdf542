// From an id to a scan on show: the form, the start, the pause between slides, and the scan's progress.
// A scan stays on show while it runs. Once it has ended, typing another id clears it.

import { ApiError, get, start } from "../lib/api.js";
import { button, el, field, fill, form, setText } from "../lib/dom.js";
import { on, onStatus, station } from "../lib/events.js";
import { dateAndTime, MEASURED_KINDS, sentence } from "../lib/format.js";
import { Run } from "../lib/scan-follower.js";
import { paced } from "../lib/throttle.js";
import { clearNotice } from "../shell/notice.js";
import { cannotTrigger, whenOutdated } from "../shell/readiness.js";
import { exposureSettings } from "./exposure.js";
import { IdField } from "./id-field.js";
import { menu } from "./menu.js";
import { ScanProgress } from "./progress.js";
import { SpecimenDetails } from "./specimen-details.js";

// A program may start scans faster than anyone can read their results.
const MIN_SHOWN_MS = 700;
const NO_REPLY = "The service did not answer, so this may have started. If so, it appears here when the connection is back.";

/** A live view gives way to a scan by itself. */
const isBusy = ({ running, queued }) => queued > 0 || Boolean(running && running.kind !== "live");

/** The last scan under this id, if it leaves a doubt whether this is the same specimen: it is of another day, or has a patient. */
async function namesake({ sample, patient }) {
  const { items } = await get("scans", { sample, patient, kind: MEASURED_KINDS });
  const last = items.find(({ done, withdrawn }) => done && !withdrawn);
  if (!last) return null;
  const today = new Date(last.measured_at ?? last.at).toDateString() === new Date().toDateString();
  return today && (patient || !last.patient) ? null : last;
}

export class ScanEntry {
  idField = new IdField({ required: true, pattern: ".*\\S.*", placeholder: "Id or barcode" });
  progress = new ScanProgress();
  #waiting = el("p.strip", { hidden: true });
  #question = el("div.strip", { hidden: true });
  /** Tells of an id that waits for its slide, or for an answer. */
  pause = el("div.strips", { "aria-live": "assertive" }, this.#waiting, this.#question);
  run = null;
  #details = new SpecimenDetails();
  #fieldsMenu = menu("Fields", this.#details.fields);
  /** Stands for whatever the result card now tells of. A reply for an earlier subject is dropped. */
  #subject = null;
  #waitingId = null;
  #newest = null;
  /** Late news must not bring back a scan that was put away. */
  #lastShownId = 0;
  #options;

  /**
   * `name` keys the memory of the scan on show, which `inspector` shows. `fields` join the form, and `request()` gives
   * their part of the request. `isMine(scan)` says whether to show a scan that another client started.
   * `obstacle(status)` is null, or the headline and advice for a station that can never do this.
   * `firstStep()` gives the same for what only this view still needs, and `advice(status)` is shown under "Ready".
   * `onRun(run)` is called at each change of the scan on show.
   */
  constructor(options) {
    const { idLabel, startText, fields, obstacle } = (this.#options = { obstacle: cannotTrigger, ...options });
    const { input } = this.idField;
    const details = [field("Patient", this.#details.patient), this.#fieldsMenu];
    this.form = form(".entry", () => this.#begin(), field(idLabel, input), details, fields, el("button.primary", startText));
    this.#details.patient.addEventListener("input", () => (this.#question.hidden = true));
    this.form.addEventListener("keydown", (event) => {
      // Enter in another field may end a barcode that went astray, and must not scan under the old id.
      if (event.key !== "Enter" || event.target === input || !event.target.matches("input")) return;
      event.preventDefault();
      this.idField.focus();
    });
    input.addEventListener("input", () => this.#onId());
    on("scan", (scan) => this.#adopt(scan));
    on("connected", this.#catchUp);
    // By then the view that owns this entry is whole.
    queueMicrotask(() => {
      this.#showNothing();
      onStatus((status) => {
        for (const control of this.form.elements) control.disabled = Boolean(obstacle(status));
        if (status.running) this.#adopt(status.running);
        this.showIdle();
        this.#showPause();
      });
      if (station.status) this.#catchUp();
    });
  }

  /** Whether the scan on show has yet to end. */
  get open() {
    return Boolean(this.#subject?.starting) || this.run?.ended === false;
  }

  /** Put the scan away. With a `subject`, the caller tells of it on the result card, until `holds(subject)` is false. */
  clear(subject = null) {
    this.run?.close();
    this.run = null;
    this.#subject?.stopWatching?.();
    this.#subject = subject;
    this.#keep(null);
    this.#showNothing();
    return subject;
  }

  #showNothing() {
    this.progress.show(null);
    this.#options.inspector.clear(this.#subject ? "" : "The spectrum appears here.");
    this.#options.onClear?.();
    this.showIdle();
  }

  holds(subject) {
    return subject === this.#subject;
  }

  showFailure(subject, headline, error) {
    if (!(error instanceof ApiError)) throw error;
    if (!this.holds(subject)) return;
    const failure = this.clear({ sample: subject.sample });
    this.#options.inspector.result.say("fault", subject.sample, headline, sentence(error.message));
    failure.stopWatching = whenOutdated(error, () => this.clear());
  }

  showIdle() {
    if (this.#subject) return;
    const { status, lost } = station;
    const { obstacle, firstStep, advice, inspector } = this.#options;
    if (lost || !status) return inspector.result.say("idle", null, lost ? "No connection" : "Connecting…");
    const { readiness } = status;
    const next = readiness.ready ? firstStep?.() || ["Ready", advice(status)] : [readiness.headline, readiness.advice, { view: readiness.view }];
    inspector.result.say("idle", null, ...(obstacle(status) ?? next));
  }

  #onId() {
    const typed = this.idField.value;
    this.#question.hidden = true;
    this.#details.changeId(typed);
    const meanwhile = this.open && typed !== this.#subject.sample;
    this.#waitingId = meanwhile ? typed : null;
    if (this.#subject?.sample && !this.open && typed !== this.#subject.sample) this.clear();
    this.#showPause();
  }

  #showPause() {
    this.#waiting.hidden = !this.#waitingId;
    if (this.#waiting.hidden) return;
    const busy = this.open || (station.status && isBusy(station.status));
    const step = busy ? "The bench is still measuring. Wait, then put" : "Put";
    setText(this.#waiting, `Next: ${this.#waitingId}. ${step} its slide on the stage and press ${this.#options.startText}.`);
  }

  async #begin(isSameSpecimen = false) {
    const sample = this.idField.use();
    this.#details.markUsed(sample);
    this.#fieldsMenu.open = false;
    const settings = exposureSettings();
    if (!settings) return;
    // The same id may go again as soon as its scan has ended, which the service knows before this page does.
    if (this.open && (sample !== this.run?.scan.sample || !(await get(`scans/${this.run.scan.id}`)).finished_at)) return;
    // Another id was read meanwhile, and now waits for its slide.
    if (sample !== this.idField.value) return;
    const request = { sample, ...this.#details.value, ...this.#options.request(), ...settings };
    const { result } = this.#options.inspector;
    clearNotice();
    this.#waitingId = null;
    this.#question.hidden = true;
    this.#showPause();
    const subject = this.clear({ sample, starting: true });
    result.say("busy", sample, "Starting…");
    try {
      const [status, newest, earlier] = await Promise.all([get("status"), get("scans", { limit: 1 }), !isSameSpecimen && namesake(request)]);
      // Queued, it would be measured on the slide that is still in place.
      if (isBusy(status)) return this.#wait(sample);
      if (earlier) return this.#ask(request, earlier);
      this.#keep({ sample, after: newest.items[0]?.id ?? 0 });
      subject.sent = true;
      const scan = await start("scans", request);
      if (this.idField.value === sample) this.#details.markTaken();
      if (this.holds(subject)) this.#follow(scan);
    } catch (error) {
      if (error.status !== 0 || !subject.sent) return this.showFailure(subject, "Not started", error);
      subject.starting = false;
      result.say("fault", sample, "No reply", NO_REPLY);
      this.#catchUp();
    }
  }

  #wait(sample) {
    this.clear();
    this.#waitingId ??= sample;
    this.#showPause();
  }

  #ask({ sample, patient }, earlier) {
    this.clear();
    if (sample !== this.idField.value) return;
    const same = () => {
      this.#details.patient.value = earlier.patient ?? "";
      return this.#begin(true);
    };
    const another = () => {
      this.#details.markUnused();
      fill(this.#question, patient ? "Give this specimen another id." : "Give this specimen's patient, or another id.");
      (patient ? this.idField : this.#details.patient).focus();
    };
    const whose = earlier.patient ? ` of patient ${earlier.patient}` : "";
    const question = `${earlier.sample}${whose} was measured on ${dateAndTime(earlier.measured_at ?? earlier.at)}. Is this the same specimen?`;
    fill(this.#question, el("span.grow", question), button("", "Yes, the same", same), button("", "No, another", another));
    this.#question.hidden = false;
  }

  /** What to find again after a reload or a lost reply: a scan's `id`, or a `sample` that was asked for `after` an id. */
  #keep(clue) {
    sessionStorage.setItem(`${this.#options.name} scan`, JSON.stringify(clue));
  }

  #catchUp = paced(async () => {
    const subject = this.#subject;
    const clue = JSON.parse(sessionStorage.getItem(`${this.#options.name} scan`));
    // A page that only watches has no other way to the result that came while it was away.
    if (cannotTrigger(station.status)) (await get("scans", { kind: "scan", limit: 1 })).items.forEach(this.#adopt, this);
    if (!clue || this.run || subject?.starting) return;
    const query = { kind: "scan", limit: 1, sample: clue.sample, before: clue.id && clue.id + 1 };
    const [scan] = (await get("scans", query)).items;
    if (!this.holds(subject)) return;
    const found = scan && (clue.id ? scan.id === clue.id : scan.id > clue.after);
    if (found && (subject || !this.idField.value)) {
      if (!subject && clue.typed !== false) {
        this.idField.input.value = scan.sample;
        this.#details.show(scan);
      }
      this.#follow(scan);
      if (this.idField.input.offsetParent && this.idField.value === scan.sample) this.idField.use();
    } else if (subject) {
      this.showFailure(subject, "Not started", new ApiError("the request never reached the service: try again"));
    }
  });

  /** Show a scan that a program, another page or a watched folder started. */
  #adopt(scan) {
    if (!this.#mayAdopt(scan)) return;
    this.#newest = scan;
    this.#followNewest();
  }

  #mayAdopt(scan) {
    const { id, kind, state, sample } = scan;
    const free = !this.#subject?.starting && ["", sample].includes(this.idField.value);
    return free && kind === "scan" && state !== "queued" && id > this.#lastShownId && this.#options.isMine(scan);
  }

  #followNewest = paced(() => this.#mayAdopt(this.#newest) && this.#follow(this.#newest), MIN_SHOWN_MS);

  #follow(scan) {
    this.clear({ sample: scan.sample });
    this.#lastShownId = scan.id;
    this.#keep({ id: scan.id, typed: this.idField.value === scan.sample });
    const update = (run) => {
      this.progress.show(run.scan);
      this.#options.inspector.show(run);
      this.#options.onRun?.(run);
      this.#showPause();
    };
    update((this.run = new Run(scan, update)));
  }
}
