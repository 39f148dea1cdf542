// One stored scan, reopened: its diagnoses, exports and reprocessing.

import { get, start, url } from "../lib/api.js";
import { ClassMap, raster } from "../components/class-map.js";
import { el, facts, field, fill, form, setOptions } from "../lib/dom.js";
import { dateAndTime, KIND_NAMES } from "../lib/format.js";
import { Inspector } from "../components/inspector.js";
import { ScanProgress } from "../components/progress.js";
import { Run } from "../lib/scan-follower.js";

function exposure({ exposure_s, accumulations }) {
  return exposure_s && `${exposure_s === "auto" ? "automatic" : `${exposure_s} s`}${accumulations ? ` × ${accumulations}` : ""}`;
}

export class RecordView {
  #facts = el("div.grow");
  #model = el("select", { required: true });
  #reprocessing = form(".row.writes", () => this.#reprocess(), field("Model", this.#model), el("button", "Reprocess"));
  #exports = el("div.row");
  #progress = new ScanProgress();
  #map = new ClassMap((index) => this.#inspector.pick(index));
  #inspector = new Inspector({ onShow: (index, diagnosis) => this.#showPoint(index, diagnosis) });
  #models = [];
  #modelId = null;
  #opening = null;
  #run = null;

  constructor() {
    this.#inspector.element.prepend(this.#map.element);
    const toolbar = el("div.toolbar", this.#facts, this.#progress.element, this.#exports, this.#reprocessing);
    this.element = el("div.view", toolbar, this.#inspector.element);
  }

  async show(id) {
    const opening = (this.#opening = {});
    this.#modelId = null;
    this.#inspector.clear();
    this.#inspector.result.say("busy", null, "Loading…");
    this.#map.clear();
    this.#progress.show(null);
    this.#reprocessing.hidden = this.#map.element.hidden = true;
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
  }

  hide() {
    this.#run?.close();
    this.#opening = null;
  }

  #update() {
    const { scan, ended } = this.#run;
    const isMap = raster(this.#run) !== null;
    this.#map.element.hidden = !isMap;
    this.#inspector.element.classList.toggle("with-map", isMap);
    this.#map.show(this.#run);
    this.#inspector.show(this.#run);
    this.#progress.show(scan);
    this.#showFacts();
    this.#reprocessing.hidden = !ended || !scan.done || !this.#models.length;
    const exportable = ended && (scan.done > 0 || (scan.state === "completed" && ["lamp", "blank"].includes(scan.kind)));
    const link = (format, text) => el("a.button", { href: url(`scans/${scan.id}/export`, { format }), download: true }, text);
    fill(this.#exports, exportable && [link("csv", "CSV"), link("jcamp", "JCAMP-DX")]);
  }

  #showPoint(index, { model_id }) {
    this.#map.mark(index);
    if (this.#modelId === model_id) return;
    this.#modelId = model_id;
    this.#showFacts();
  }

  #showFacts() {
    const { id, kind, at, operator, request, label, group, calibration_id } = this.#run.scan;
    fill(
      this.#facts,
      facts([
        [`${KIND_NAMES[kind] ?? kind} ${id}`, dateAndTime(at)],
        ["Operator", operator],
        ["Exposure", exposure(request)],
        ["File", request.file],
        ["Original", request.scan_id && el("a", { href: `#record/${request.scan_id}` }, `Record ${request.scan_id}`)],
        ["Result", calibration_id && el("a", { href: `#calibrate/${calibration_id}` }, "Open in Calibrate")],
        ["Diagnosed by", this.#models.find((model) => model.id === this.#modelId)?.name],
        ["Known class", label],
        ["Patient", group],
      ]),
    );
  }

  async #reprocess() {
    const { id } = await start(`scans/${this.#run.scan.id}/reprocess`, { model_id: Number(this.#model.value) });
    location.hash = `#record/${id}`;
  }
}
