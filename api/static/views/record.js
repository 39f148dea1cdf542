// One stored scan, reopened: its verdict and spectra, exports, corrections and reprocessing.

import { get, start, url } from "../lib/api.js";
import { button, el, facts, field, fill, form, setOptions } from "../lib/dom.js";
import { dateAndTime, kindName, spectra } from "../lib/format.js";
import { Run } from "../lib/scan-follower.js";
import { ClassMap, raster } from "../components/class-map.js";
import { Inspector } from "../components/inspector.js";
import { ScanProgress } from "../components/progress.js";
import { ScanPicture } from "../microscope/scan-picture.js";
import { ChangesMenu, CorrectionMenu } from "./corrections.js";

const REFERENCE_KINDS = ["lamp", "blank"];

function exposure({ exposure_s, accumulations }) {
  return exposure_s && `${exposure_s === "auto" ? "automatic" : `${exposure_s} s`}${accumulations ? ` × ${accumulations}` : ""}`;
}

export class RecordView {
  #facts = el("div.grow");
  #model = el("select", { required: true });
  #reprocessing = form(".row.writes", () => this.#reprocess(), field("Model", this.#model), el("button", "Reprocess"));
  #exports = el("div.row");
  #correction = new CorrectionMenu(({ id }) => this.#run?.scan.id === id && this.show(id));
  #changes = new ChangesMenu();
  #progress = new ScanProgress();
  #map = new ClassMap((index) => this.#inspector.pick(index));
  #picture = new ScanPicture({ onPick: (index) => this.#inspector.pick(index) });
  #pictureCard = el("section.card.map", this.#picture.element);
  #pictureSwitch = button("", "Picture", () => {
    this.#pictureSwitch.ariaPressed = this.#pictureSwitch.ariaPressed !== "true";
    this.#update();
  });
  #inspector = new Inspector({ onShow: (index, diagnosis) => this.#showPoint(index, diagnosis) });
  #models = [];
  #modelId = null;
  #opening = null;
  #run = null;

  constructor() {
    this.#inspector.element.prepend(this.#map.element, this.#pictureCard);
    const actions = [this.#progress.element, this.#pictureSwitch, this.#exports, this.#reprocessing, this.#correction.element, this.#changes.element];
    this.element = el("div.view", el("div.toolbar.record", this.#facts, actions), this.#inspector.element);
  }

  async show(id) {
    this.hide();
    const opening = (this.#opening = {});
    this.#modelId = null;
    this.#inspector.clear();
    this.#inspector.result.say("busy", null, "Loading…");
    this.#map.clear();
    for (const part of [this.#progress, this.#correction, this.#changes]) part.show(null);
    this.#reprocessing.hidden = this.#map.element.hidden = this.#pictureCard.hidden = this.#pictureSwitch.hidden = true;
    this.#picture.show(null);
    fill(this.#facts);
    fill(this.#exports);
    const [scan, models] = await Promise.all([get(`scans/${id}`), get("models")]).catch((error) => {
      this.#inspector.result.say("fault", null, "Not opened");
      throw error;
    });
    if (opening !== this.#opening) return;
    this.#models = models.items;
    setOptions(this.#model, models.items.map(({ id, name, active }) => [id, active ? `${name} (active)` : name]));
    this.#run = new Run(scan, () => this.#update());
    this.#update();
    if (!REFERENCE_KINDS.includes(scan.kind) || scan.state !== "completed") return;
    const reference = await get(`references/${id}`);
    if (opening === this.#opening) this.#inspector.spectrum.show(reference, id);
  }

  hide() {
    this.#run?.close();
    this.#opening = this.#run = null;
  }

  #update() {
    const { scan, ended } = this.#run;
    const isMap = raster(this.#run) !== null;
    const onPicture = isMap ? this.#pictureSwitch.ariaPressed === "true" : Boolean(scan.request.cells || scan.request.pictures);
    this.#pictureSwitch.hidden = !isMap;
    this.#pictureCard.hidden = !onPicture;
    this.#map.element.hidden = !isMap || onPicture;
    this.#inspector.element.classList.toggle("with-map", isMap || onPicture);
    if (onPicture) this.#picture.show(this.#run);
    this.#map.show(this.#run);
    this.#inspector.show(this.#run);
    this.#progress.show(scan.settled ? null : scan);
    this.#showFacts();
    this.#reprocessing.hidden = !ended || !scan.done || !this.#models.length || scan.withdrawn;
    const hasSpectra = ended && (scan.done > 0 || (scan.state === "completed" && REFERENCE_KINDS.includes(scan.kind)));
    for (const part of [this.#correction, this.#changes]) if (hasSpectra && part.element.hidden) part.show(scan);
    const link = (format, text) => el("a.button", { href: url(`scans/${scan.id}/export`, { format }), download: true }, text);
    const explore = scan.done >= 3 && el("a.button", { href: url(`scans/${scan.id}/exploration`), target: "_blank" }, "Explore");
    if (hasSpectra && !this.#exports.childElementCount) fill(this.#exports, explore, link("csv", "CSV"), link("jcamp", "JCAMP-DX"));
  }

  #showPoint(index, { model_id }) {
    this.#map.mark(index);
    this.#picture.mark(index);
    if (this.#modelId === model_id || !this.#run) return;
    this.#modelId = model_id;
    this.#showFacts();
  }

  #showFacts() {
    const { scan } = this.#run;
    const { id, at, measured_at, operator, request, label, calibration_id, duplicates } = scan;
    fill(
      this.#facts,
      facts([
        [`${kindName(scan)} ${id}`, dateAndTime(at)],
        ["Measured", scan.kind === "reprocess" && measured_at && dateAndTime(measured_at)],
        ["Operator", operator],
        ["Exposure", exposure(request)],
        ["File", request.file],
        ["Stored before", duplicates > 0 && spectra(duplicates)],
        ["Original", request.scan_id && el("a", { href: `#record/${request.scan_id}` }, `Record ${request.scan_id}`)],
        ["Result", calibration_id && el("a", { href: `#calibrate/${calibration_id}` }, "Open in Calibrate")],
        ["Diagnosed by", this.#models.find((model) => model.id === this.#modelId)?.name],
        ["Known class", label],
      ]),
    );
  }

  async #reprocess() {
    const { id } = await start(`scans/${this.#run.scan.id}/reprocess`, { model_id: Number(this.#model.value) });
    if (this.#run) location.hash = `#record/${id}`;
  }
}
