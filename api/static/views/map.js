// Set a grid, and watch the class map fill.

import { check, el, field, numberInput, numberOf, setText } from "../lib/dom.js";
import { counted, significant } from "../lib/format.js";
import { remember } from "../lib/memory.js";
import { ClassMap } from "../components/class-map.js";
import { exposureMenu } from "../components/exposure.js";
import { Inspector } from "../components/inspector.js";
import { menu } from "../components/menu.js";
import { ScanEntry } from "../components/scan-entry.js";
import { cannotTrigger } from "../shell/readiness.js";

const COUNT = { min: 1, max: 1000, step: 1, required: true };
const LABELS = { x_um: "Centre x (µm)", y_um: "Centre y (µm)", step_um: "Step (µm)", columns: "Columns", rows: "Rows" };

function cannotMap(status) {
  if (!status.devices.stage) return ["No stage", "A map needs a motorised stage. Ask whoever runs this station to add one to its settings."];
  if (!status.travel) return ["No safe travel", "Ask whoever runs this station to set how far the stage may move."];
  return cannotTrigger(status);
}

export class MapView {
  #grid = {
    x_um: numberInput(0, { required: true }),
    y_um: numberInput(0, { required: true }),
    step_um: numberInput(20, { min: 0.001, required: true }),
    columns: numberInput(7, COUNT),
    rows: numberInput(7, COUNT),
  };
  #adaptive = el("input", { type: "checkbox" });
  #lesion = numberInput(null, { min: 0.001, placeholder: "automatic" });
  #sampling = menu(
    "",
    check("Adaptive: measure some points, and infer the rest", this.#adaptive),
    field("Smallest lesion (µm)", this.#lesion),
    el("p.hint", "Each spectrum chooses the next place. No lesion of this size can lie between the measured points."),
  );
  #settings = el("div.row.writes", this.#sampling);
  #plan = el("span.hint");
  #map = new ClassMap((index) => this.#inspector.pick(index));
  #inspector = new Inspector({ onShow: (index) => this.#map.mark(index) });
  #entry = new ScanEntry({
    name: "map",
    idLabel: "Slide id",
    startText: "Start map",
    inspector: this.#inspector,
    fields: Object.entries(this.#grid).map(([name, input]) => field(LABELS[name], input)),
    request: () => ({ grid: this.#request() }),
    isMine: ({ request }) => Boolean(request.grid),
    obstacle: cannotMap,
    advice: ({ simulator }) => (simulator ? "Put the mixed slide under the objective to see a pattern." : "Name the slide and set the grid."),
    onRun: (run) => {
      this.#map.show(run);
      this.#showPlan(run.scan.request.grid);
    },
    onClear: () => {
      this.#map.clear("The map fills in here, point by point.");
      this.#showPlan();
    },
  });
  idField = this.#entry.idField;

  constructor() {
    const { form, progress, pause } = this.#entry;
    this.#inspector.element.classList.add("with-map");
    this.#inspector.element.prepend(this.#map.element);
    this.#map.element.append(el("div.row.card-foot", this.#plan, progress.element));
    this.element = el("div.view", el("div.toolbar.mapping", form, this.#settings), pause, this.#inspector.element);
    remember("grid", { ...this.#grid, adaptive: this.#adaptive, lesion_um: this.#lesion });
    this.element.addEventListener("input", () => this.#showPlan(this.#entry.run?.scan.request.grid));
  }

  show() {
    this.#settings.append(exposureMenu);
    this.idField.focus();
    this.#map.refresh();
    this.#inspector.refresh();
  }

  #showPlan({ step_um, columns, rows } = this.#request()) {
    this.#lesion.disabled = !this.#adaptive.checked;
    setText(this.#sampling.firstChild, this.#adaptive.checked ? "Adaptive" : "All points");
    // Each point stands for a square of one step, as the map and the report draw it.
    const size = [columns, rows].map((count) => significant(count * step_um)).join(" × ");
    setText(this.#plan, step_um && columns && rows ? `${counted(columns * rows, "point")} over ${size} µm` : "");
  }

  /** The service's grid starts at a corner. */
  #request() {
    const grid = Object.fromEntries(Object.entries(this.#grid).map(([name, input]) => [name, numberOf(input)]));
    const reach = (count) => ((count - 1) * grid.step_um) / 2;
    const sampling = this.#adaptive.checked && { adaptive: true, lesion_um: numberOf(this.#lesion) };
    return { ...grid, ...sampling, x_um: grid.x_um - reach(grid.columns), y_um: grid.y_um - reach(grid.rows) };
  }
}
