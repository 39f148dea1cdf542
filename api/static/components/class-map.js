// The answers of a scan at their stage positions.

import { get } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { significant } from "../lib/format.js";
import { paced } from "../lib/throttle.js";
import { axis, COLOURS, legend, plain, Plot } from "../lib/plot.js";

const MAX_MARKED_CELLS = 625;
const [MIN_REST_MS, MAX_REST_MS] = [150, 3000];
const MAX_CELLS = 1_000_000;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const REFUSED_COLOUR = COLOURS.grey;
const INFERRED_OPACITY = 0.4;

const distinct = (values) => [...new Set(values)].sort((a, b) => a - b);

/** The x of each column and the y of each row, or null if the scan is no map. */
export function raster({ scan, points }) {
  const { grid } = scan.request;
  if (grid) {
    const steps = (start, length) => Array.from({ length }, (_, index) => start + index * grid.step_um);
    return { x: steps(grid.x_um, grid.columns), y: steps(grid.y_um, grid.rows), step_um: grid.step_um };
  }
  if (scan.request.cells || !points.length || points.some(({ x_um, y_um }) => x_um === null || y_um === null)) return null;
  const [x, y] = [distinct(points.map(({ x_um }) => x_um)), distinct(points.map(({ y_um }) => y_um))];
  const step_um = (x.length > 1 ? x[1] - x[0] : y[1] - y[0]) || 0;
  return step_um && x.length * y.length <= MAX_CELLS ? { x, y, step_um } : null;
}

function layer({ x, y, step_um }, z, more) {
  // Plotly cannot tell the width of a lone row or column from its centre, so give its edges.
  const edged = (centres) => (centres.length > 1 ? centres : [centres[0] - step_um / 2, centres[0] + step_um / 2]);
  const gap = Math.max(x.length, y.length) <= 40 ? 1 : 0;
  return { type: "heatmap", x: edged(x), y: edged(y), z, xgap: gap, ygap: gap, showscale: false, hoverongaps: false, ...more };
}

/** Code 0 is a refusal, and the classes follow. */
function classScale(classColours) {
  const colours = [REFUSED_COLOUR, ...classColours];
  const colorscale = colours.flatMap((colour, index) => [index, index + 1].map((edge) => [edge / colours.length, colour]));
  return { colorscale, zmin: -0.5, zmax: colours.length - 0.5 };
}

export class ClassMap {
  #plot = new Plot("Class map. The arrow keys move between its points.", ({ x, y }) => this.#pickNear(x, y));
  #legend = el("div.legend");
  #run = null;
  #picked = null;
  #raster = null;
  /** For each row and column, the index of its latest point. */
  #cells = [];
  /** An adaptive map's every point, as it stood `after` that state of the scan. */
  #inferred = null;
  #note = el("p.hint", { hidden: true });
  #onPick;

  constructor(onPick) {
    this.#onPick = onPick;
    this.element = el("section.card.map", el("div.card-head", el("h2", "Class map"), this.#legend), this.#plot.element, this.#note);
    this.#plot.element.tabIndex = 0;
    // Plotly swallows the press that would have moved the focus here.
    this.#plot.element.addEventListener("pointerdown", () => this.#plot.element.focus());
    this.#plot.element.addEventListener("keydown", (event) => this.#step(event));
  }

  clear(placeholder) {
    this.#run = this.#picked = this.#raster = this.#inferred = null;
    this.#plot.clear(placeholder);
    this.#note.hidden = true;
    fill(this.#legend);
  }

  show(run) {
    if (run !== this.#run) this.clear();
    this.#run = run;
    this.refresh();
  }

  mark(index) {
    this.#picked = index;
    this.refresh();
  }

  refresh = paced(async () => {
    if (!this.#run || !this.element.offsetParent || !(this.#raster = raster(this.#run))) return;
    const run = this.#run;
    const { points, scan } = run;
    const { classes, colours } = run.legend;
    if (scan.request.grid?.adaptive && this.#inferred?.after !== scan) {
      const inferred = await get(`scans/${scan.id}/map`);
      if (run !== this.#run) return;
      this.#inferred = { ...inferred, after: scan };
    }
    const { x, y, step_um } = this.#raster;
    const [columns, rows] = [x, y].map((centres) => new Map(centres.map((centre, index) => [centre, index])));
    this.#cells = y.map(() => x.map(() => null));
    // A reprocessing takes the whole specimen, whose other spectra may lie off the grid.
    points.forEach(({ x_um, y_um }, index) => rows.has(y_um) && columns.has(x_um) && (this.#cells[rows.get(y_um)][columns.get(x_um)] = index));
    const ofCells = (read) => this.#cells.map((row) => row.map((index) => (index === null ? null : read(points[index]))));

    const mark = ({ refused, label }) => (refused ? "×" : label === null ? "" : String(classes.indexOf(label) + 1));
    const shared = {
      hovertext: ofCells(({ refused, label, value }) => (refused ? "Refused" : plain(label ?? significant(value)))),
      hovertemplate: "%{hovertext}<br>%{x:.6~g}, %{y:.6~g} µm<extra></extra>",
    };
    const marked = (read) =>
      x.length * y.length <= MAX_MARKED_CELLS && { text: ofCells(read).map((row) => row.map((text) => text ?? "")), texttemplate: "%{text}" };
    const quantitative = points.some(({ value }) => value !== undefined);
    const code = ({ label, value }) => (quantitative ? (value ?? null) : classes.indexOf(label) + 1);
    const scale = quantitative ? { coloraxis: "coloraxis" } : classScale(colours);
    const traces = [layer(this.#raster, ofCells(code), { ...shared, ...scale, ...(!quantitative && marked(mark)) })];
    if (quantitative) {
      const refusals = ofCells(({ refused }) => (refused ? 1 : null));
      traces.push(layer(this.#raster, refusals, { ...shared, ...marked(mark), colorscale: [[0, REFUSED_COLOUR], [1, REFUSED_COLOUR]] }));
    }
    if (this.#inferred) {
      const [codes, names] = [0, 1].map(() => y.map(() => x.map(() => null)));
      for (const point of this.#inferred.items.filter(({ measured, label, value }) => !measured && (label ?? value) != null)) {
        const [row, column] = [point.y_um - y[0], point.x_um - x[0]].map((offset_um) => Math.round(offset_um / step_um));
        codes[row][column] = code(point);
        names[row][column] = `${plain(point.label ?? significant(point.value))}, inferred`;
      }
      traces.push(layer(this.#raster, codes, { ...shared, ...scale, name: "Inferred", hovertext: names, opacity: INFERRED_OPACITY }));
      const lesion_um = this.#inferred.smallest_lesion_um;
      this.#note.hidden = false;
      fill(this.#note, "Faint points are inferred.", lesion_um != null && ` A lesion under ${significant(lesion_um, 3)} µm may lie between the measured ones.`);
    }

    const tally = (name) => (Object.hasOwn(scan.labels, name) ? scan.labels[name] : 0);
    const keys = classes.map((name, index) => [`${index + 1}: ${name} (${tally(name)})`, colours[index], "■"]);
    fill(this.#legend, legend([...keys, [`×: refused (${scan.refused})`, COLOURS.grey, "■"]]));
    const half = step_um / 2;
    const picked = points[this.#picked];
    const around = ({ x_um, y_um }) => ({ x0: x_um - half, x1: x_um + half, y0: y_um - half, y1: y_um + half });
    const extent = (centres) => ({ range: [centres[0] - half, centres.at(-1) + half], constrain: "domain", showgrid: false, mirror: true });
    await this.#plot.draw(traces, {
      uirevision: scan.id,
      coloraxis: { colorscale: "Viridis", colorbar: { thickness: 12, outlinewidth: 0 } },
      xaxis: axis("x (µm)", extent(x)),
      yaxis: axis("y (µm)", { ...extent(y), scaleanchor: "x" }),
      shapes: picked ? [{ type: "rect", ...around(picked), line: { width: 3 } }] : [],
    });
  }, MIN_REST_MS, 2, MAX_REST_MS);

  #pickCell(column, row) {
    const index = this.#cells[row]?.[column];
    if (index == null) return;
    this.mark(index);
    this.#onPick(index);
  }

  #pickNear(x_um, y_um) {
    const nearest = (centres, value) =>
      centres.reduce((best, centre, index) => (Math.abs(centre - value) < Math.abs(centres[best] - value) ? index : best), 0);
    if (this.#raster) this.#pickCell(nearest(this.#raster.x, x_um), nearest(this.#raster.y, y_um));
  }

  #step(event) {
    const picked = this.#run?.points[this.#picked];
    if (!(event.key in ARROWS) || !picked || !this.#raster) return;
    event.preventDefault();
    const [right, up] = ARROWS[event.key];
    this.#pickCell(this.#raster.x.indexOf(picked.x_um) + right, this.#raster.y.indexOf(picked.y_um) + up);
  }
}
