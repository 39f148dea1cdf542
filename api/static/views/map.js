// Set a grid, and watch the class map fill.

import { post } from "../lib/api.js";
import { BarcodeField } from "../components/barcode-field.js";
import { ClassMap } from "../components/class-map.js";
import { el, field, form, numberInput, numberOf, setText } from "../lib/dom.js";
import { exposureMenu, exposureSettings } from "../components/exposure.js";
import { counted, significant } from "../lib/format.js";
import { Inspector } from "../components/inspector.js";
import { clearNotice } from "../shell/notice.js";
import { ScanProgress } from "../components/progress.js";
import { cannotTrigger, nextStep } from "../shell/readiness.js";
import { Run } from "../lib/scan-follower.js";
import { onStatus, station } from "../lib/events.js";

const COUNT = { min: 1, max: 1000, step: 1, required: true };

function cannotMap(status) {
  if (!status.devices.stage) return ["No stage", "A map needs a motorised stage: start the service with --stage."];
  if (!status.travel) return ["No safe travel", "Set the stage's safe travel in station.toml before the first map."];
  return cannotTrigger(status);
}

export class MapView {
  #slide = new BarcodeField();
  #grid = {
    x_um: numberInput(0, { required: true }),
    y_um: numberInput(0, { required: true }),
    step_um: numberInput(20, { min: 0.001, required: true }),
    columns: numberInput(7, COUNT),
    rows: numberInput(7, COUNT),
  };
  #start = el("button.primary", "Start map");
  #settings = el("div.row.writes");
  #plan = el("span.hint");
  #progress = new ScanProgress();
  #map = new ClassMap((index) => this.#inspector.pick(index));
  #inspector = new Inspector({ onShow: (index) => this.#map.mark(index) });
  #run = null;

  constructor() {
    const { x_um, y_um, step_um, columns, rows } = this.#grid;
    const fields = [
      field("Slide id", this.#slide.input),
      field("Centre x (µm)", x_um),
      field("Centre y (µm)", y_um),
      field("Step (µm)", step_um),
      field("Columns", columns),
      field("Rows", rows),
    ];
    const entry = form(".entry", () => this.#begin(), fields, this.#start);
    this.#inspector.element.classList.add("with-map");
    this.#inspector.element.prepend(this.#map.element);
    this.#map.element.append(el("div.row.card-foot", this.#plan, this.#progress.element));
    this.element = el("div.view", el("div.toolbar.mapping", entry, this.#settings), this.#inspector.element);
    this.#reset();
    entry.addEventListener("input", () => {
      if (this.#run && this.#run.scan.sample !== this.#slide.value) this.#reset();
      this.#showPlan();
    });
    onStatus((status) => {
      for (const control of entry.elements) control.disabled = Boolean(cannotMap(status));
      const { running } = status;
      const isNewMap = running?.request.grid && running.id > (this.#run?.scan.id ?? 0);
      if (isNewMap && ["", running.sample].includes(this.#slide.value)) this.#follow(running);
      if (!this.#run) this.#showIdle();
    });
  }

  show() {
    this.#settings.append(exposureMenu);
    this.#slide.focus();
    this.#map.refresh();
    this.#inspector.refresh();
  }

  #reset() {
    this.#run?.close();
    this.#run = null;
    this.#progress.show(null);
    this.#map.clear("The map fills in here, point by point.");
    this.#inspector.clear("Click a point of the map for its spectrum.");
    this.#showIdle();
    this.#showPlan();
  }

  #showIdle() {
    const { status } = station;
    const ready = ["Ready", status?.simulator ? "Put the mixed slide under the objective to see a pattern." : "Name the slide and set the grid."];
    this.#inspector.result.say("idle", null, ...(status ? (cannotMap(status) ?? nextStep(status) ?? ready) : ["Connecting…"]));
  }

  #showPlan() {
    const { step_um, columns, rows } = this.#run?.scan.request.grid ?? this.#request();
    const size = [columns, rows].map((count) => significant((count - 1) * step_um)).join(" × ");
    setText(this.#plan, step_um && columns && rows ? `${counted(columns * rows, "point")} over ${size} µm` : "");
  }

  /** The service's grid starts at a corner. */
  #request() {
    const grid = Object.fromEntries(Object.entries(this.#grid).map(([name, input]) => [name, numberOf(input)]));
    const reach = (count) => ((count - 1) * grid.step_um) / 2;
    return { ...grid, x_um: grid.x_um - reach(grid.columns), y_um: grid.y_um - reach(grid.rows) };
  }

  async #begin() {
    const settings = exposureSettings();
    if (!settings) return;
    clearNotice();
    const scan = await post("scans", { sample: this.#slide.use(), grid: this.#request(), ...settings });
    if (scan.sample === this.#slide.value && scan.id !== this.#run?.scan.id) this.#follow(scan);
  }

  #follow(scan) {
    this.#run?.close();
    const update = (run) => {
      this.#progress.show(run.scan);
      this.#map.show(run);
      this.#inspector.show(run);
    };
    update((this.#run = new Run(scan, update)));
    this.#showPlan();
  }
}
