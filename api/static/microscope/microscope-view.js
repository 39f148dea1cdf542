// See the slide, focus, and measure its cells or an area of it.

import { button, check, el, field, numberInput, numberOf, setText } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { onStatus, source, station } from "../lib/events.js";
import { remember } from "../lib/memory.js";
import { exposureMenu } from "../components/exposure.js";
import { Inspector } from "../components/inspector.js";
import { menu } from "../components/menu.js";
import { ScanEntry } from "../components/scan-entry.js";
import { cannotTrigger } from "../shell/readiness.js";
import { CellSettings } from "./cell-settings.js";
import { LivePicture } from "./live-picture.js";
import { ScanPicture } from "./scan-picture.js";
import { bounds, corners } from "./slide-canvas.js";

export function cannotFindCells(status) {
  const missing = ["camera", "stage"].find((role) => !status.devices[role]);
  if (missing) return [`No ${missing}`, "Finding cells needs a camera and a motorised stage. Ask whoever runs this station to add them to its settings."];
  if (!status.travel) return ["No safe travel", "Ask whoever runs this station to set how far the stage may move."];
  return cannotTrigger(status);
}

export class MicroscopeView {
  #cells = new CellSettings("microscope");
  #step = numberInput(10, { min: 0.001 });
  #adaptive = el("input", { type: "checkbox" });
  #areaFields = [field("Step (µm)", this.#step), check("Adaptive", this.#adaptive, "Measure about a tenth of the points, and infer the rest."), button("", "Clear area", () => this.#chooseArea(null))];
  #settings = el("div.row.writes");
  #plan = el("span.hint");
  #live = new LivePicture((...ends) => this.#chooseArea(bounds(ends)), () => this.#entry.showIdle());
  #results = new ScanPicture({ onPick: (index) => this.#inspector.pick(index), onPictures: () => this.#switchTo(this.#results) });
  #tabs = new Map([[this.#live, "Live"], [this.#results, "Results"]].map(([part, name]) => [part, button("", name, () => this.#switchTo(part))]));
  #inspector = new Inspector({ onShow: (index) => this.#results.mark(index) });
  #entry = new ScanEntry({
    name: "microscope",
    idLabel: "Slide id",
    startText: "Measure",
    inspector: this.#inspector,
    fields: [this.#cells.main, this.#areaFields, menu("Options", this.#cells.more)],
    request: () => this.#request(),
    isMine: ({ request }) => Boolean(request.cells),
    obstacle: cannotFindCells,
    firstStep: () => this.#live.unaligned && ["Camera not aligned", "Open Align camera, above the picture."],
    advice: ({ simulator }) => `${simulator ? "Put a scattered slide under the objective. " : ""}Name the slide. Measure then focuses, finds cells and gives a verdict.`,
    onRun: (run) => {
      this.#tabs.get(this.#results).disabled = false;
      this.#results.show(run);
    },
    onClear: () => {
      this.#tabs.get(this.#results).disabled = true;
      this.#results.show(null);
      this.#switchTo(this.#live);
    },
  });
  idField = this.#entry.idField;
  #area = null;
  #open = false;

  constructor() {
    const { form, progress, pause } = this.#entry;
    const head = el("div.row", [...this.#tabs.values()], el("span.grow", this.#plan), progress.element, el("div.writes.aligning", this.#live.guide.element));
    this.#inspector.element.classList.add("with-map");
    this.#inspector.element.prepend(el("section.card.map", head, this.#live.element, this.#results.element));
    this.element = el("div.view", el("div.toolbar.mapping", form, this.#settings), pause, this.#inspector.element);
    remember("area", { step: this.#step, adaptive: this.#adaptive });
    this.#step.addEventListener("input", () => this.#chooseArea(this.#area));
    this.#chooseArea(null);
    onStatus(() => this.#watch());
  }

  show() {
    this.#open = true;
    this.#settings.append(exposureMenu);
    this.idField.focus();
    this.#inspector.refresh();
    this.#watch();
  }

  hide() {
    this.#open = false;
    this.#watch();
  }

  #watch() {
    this.#live.watch(this.#open && !this.#live.element.hidden && Boolean(station.status) && source(station.status) === "spectrometer");
  }

  #switchTo(shown) {
    for (const [part, tab] of this.#tabs) {
      part.element.hidden = part !== shown;
      tab.ariaPressed = part === shown;
    }
    this.#live.guide.element.parentNode.hidden = shown !== this.#live;
    this.#watch();
  }

  #chooseArea(area) {
    this.#area = area;
    this.#live.area = area && corners(...area);
    for (const part of this.#cells.main) part.hidden = Boolean(area);
    for (const part of this.#areaFields) part.hidden = !area;
    this.#step.required = Boolean(area);
    const { columns, rows } = area ? this.#grid() : {};
    setText(this.#plan, Number.isFinite(columns * rows) ? `The area has ${counted(columns * rows, "point")}.` : "");
  }

  #grid() {
    const [low, high] = this.#area;
    const step_um = numberOf(this.#step);
    const [columns, rows] = [0, 1].map((axis) => Math.floor((high[axis] - low[axis]) / step_um) + 1);
    const [x_um, y_um] = low.map((value) => Math.round(value * 10) / 10);
    return { x_um, y_um, step_um, columns, rows, adaptive: this.#adaptive.checked };
  }

  #request() {
    const { bleach_s, ...cells } = this.#cells.value;
    return { bleach_s, ...(this.#area ? { grid: this.#grid() } : cells) };
  }
}
