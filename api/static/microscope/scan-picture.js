// A scan's answers on the pictures that it took. Dragging marks a region to label for training.

import { get, post, url } from "../lib/api.js";
import { button, el, field, fill, form, nameInput, setText, textOf } from "../lib/dom.js";
import { NO_CLASSES } from "../lib/classes.js";
import { counted, significant, spectra } from "../lib/format.js";
import { legend } from "../lib/plot.js";
import { paced } from "../lib/throttle.js";
import { apply, bounds, corners, IN_PIXELS, NO_ALIGNMENT, pictureToStage, SlideCanvas } from "./slide-canvas.js";

const [REFUSED, FOUND, SKIPPED] = ["#7b8794", "#7c4dff", "#555"];

export class ScanPicture {
  #run = null;
  #pictures = [];
  #images = new Map();
  #regions = { items: [], spectra: {} };
  #map = null;
  #picked = null;
  #dragged = null;
  #options;
  #canvas = new SlideCanvas("Results on the picture", { onClick: (place) => this.#pickNear(place), onDrag: (...ends) => this.#choose(corners(...ends)) });
  #legend = el("div.legend");
  #summary = el("p.hint");
  #label = nameInput({ placeholder: "none: leave it out" });
  #labelling = form(".row.writes", () => this.#labelRegion(), field("Known class of this region", this.#label), el("button.primary", "Label region"), button("", "Cancel", () => this.#choose(null)));
  element = el("div.stack.grow", this.#canvas.element, this.#legend, this.#summary, this.#labelling);

  /** `onPick(index)` is called for a click on a spectrum, and `onPictures()` once the scan has a picture. */
  constructor(options) {
    this.#options = options;
    this.#labelling.hidden = true;
  }

  show(run) {
    if (run !== this.#run) {
      this.#run = run;
      this.#pictures = [];
      this.#images.clear();
      this.#regions = { items: [], spectra: {} };
      this.#map = this.#picked = null;
      this.#choose(null);
    }
    this.#refresh();
  }

  mark(index) {
    this.#picked = index;
    this.#draw();
  }

  #refresh = paced(async () => {
    const run = this.#run;
    if (!run) return;
    const path = `scans/${run.scan.id}`;
    const [pictures, regions, map] = await Promise.all([
      get(`${path}/pictures`),
      run.ended ? get(`${path}/regions`) : this.#regions,
      run.scan.request.grid?.adaptive && get(`${path}/map`),
    ]);
    for (const { id } of pictures.items.filter(({ id }) => !this.#images.has(id))) {
      const image = Object.assign(new Image(), { src: url(`pictures/${id}`, { preview: true }) });
      // One at a time, so that pictures never take the connection that Stop needs.
      await image.decode().then(() => this.#images.set(id, image), () => {});
    }
    if (run !== this.#run) return;
    // One that was taken before the camera was aligned is shown by itself, with no scale.
    const withPlace = (picture) => (picture.alignment ? picture : { ...picture, alignment: IN_PIXELS, position_um: [0, 0] });
    const first = pictures.items.length && !this.#pictures.length;
    [this.#pictures, this.#regions, this.#map] = [pictures.items.map(withPlace), regions, map];
    if (first) this.#options.onPictures?.();
    this.#draw();
  }, 250);

  #draw() {
    const { points = [], scan } = this.#run ?? {};
    const { classes, colours } = this.#run?.legend ?? NO_CLASSES;
    const toScale = this.#pictures[0]?.alignment !== IN_PIXELS;
    const placed = toScale ? points.filter(({ x_um }) => x_um != null) : [];
    const size_um = scan?.request.grid?.step_um ?? scan?.request.cells?.diameter_um ?? 2;
    const around = ({ x_um, y_um }, reach = size_um / 2) => corners([x_um - reach, y_um - reach], [x_um + reach, y_um + reach]);
    const frames = this.#pictures.map(({ alignment, position_um, size_px }) => [pictureToStage(alignment, position_um), size_px]);
    const ends = placed.length ? bounds(placed.map(({ x_um, y_um }) => [x_um, y_um])).flatMap(([x_um, y_um]) => around({ x_um, y_um }, 2 * size_um)) : [];
    const places = [...ends, ...frames.flatMap(([toStage, size]) => corners([0, 0], size).map((pixel) => apply(toStage, pixel)))];
    this.#describe();
    if (!places.length) return this.#canvas.show(null);
    const [[low], [high]] = placed.length ? bounds(placed.map(({ value }) => [value ?? placed.find((each) => each.value != null)?.value, 0])) : [[], []];
    const colour = ({ label, value }) => (value != null ? `hsl(${260 - (200 * (value - low)) / (high - low || 1)} 70% 50%)` : label == null ? REFUSED : colours[classes.indexOf(label)]);
    const draw = (canvas) => {
      this.#pictures.forEach(({ id }, index) => this.#images.has(id) && canvas.picture(this.#images.get(id), ...frames[index]));
      for (const { cells_um = [], skipped_um = [] } of this.#pictures) {
        for (const place of skipped_um) canvas.circle(place, 0.8 * size_um, { stroke: SKIPPED, width: 1, dashed: true });
        for (const place of cells_um) canvas.circle(place, 0.8 * size_um, { stroke: FOUND });
      }
      for (const item of this.#map?.items ?? []) {
        if (!item.measured && (item.label ?? item.value) != null) canvas.polygon(around(item), { fill: colour(item), opacity: 0.3 });
      }
      for (const point of placed) {
        if (scan.request.grid) canvas.polygon(around(point), { fill: colour(point), opacity: this.#map ? 1 : 0.6 });
        else canvas.circle([point.x_um, point.y_um], 0.8 * size_um, { fill: colour(point), opacity: 0.75 });
      }
      const picked = points[this.#picked];
      if (picked?.x_um != null) canvas.circle([picked.x_um, picked.y_um], 1.2 * size_um, { stroke: "#fff", width: 2.5 });
      for (const { label, corners_um } of this.#regions.items) {
        canvas.polygon(corners_um, { stroke: "#fff", width: 2 });
        canvas.text([0, 1].map((axis) => corners_um.reduce((sum, corner) => sum + corner[axis], 0) / corners_um.length), label ?? "left out");
      }
      if (this.#dragged) canvas.polygon(this.#dragged, { stroke: "#fff", width: 2, dashed: true });
    };
    this.#canvas.show({ alignment: this.#pictures[0]?.alignment ?? NO_ALIGNMENT, places, draw, toScale });
  }

  #describe() {
    const { scan, ended } = this.#run ?? {};
    const { classes, colours } = this.#run?.legend ?? NO_CLASSES;
    const keys = classes.map((name, index) => [name, colours[index], "●"]);
    const found = scan?.request.cells ? [["found", FOUND, "○"], ["passed over", SKIPPED, "◌"]] : [];
    fill(this.#legend, scan && legend([...keys, ["refused", REFUSED, "●"], ...found]));
    const labelled = Object.entries(this.#regions.spectra).map(([name, count]) => `${spectra(count)} as ${name}`);
    const lesion_um = ended && this.#map?.smallest_lesion_um;
    const parts = [
      scan?.cells && `${counted(scan.cells.found, "cell")} found in ${counted(scan.cells.fields, "field")}.`,
      scan?.focus && `Focused at z ${scan.focus.z_um.toFixed(1)} µm.`,
      lesion_um && `Pale points are inferred. A lesion under ${significant(lesion_um, 3)} µm could have been missed.`,
      labelled.length ? `Labelled: ${labelled.join(", ")}.` : ended && scan.done && "Drag to label a region for training.",
    ];
    setText(this.#summary, parts.filter(Boolean).join(" "));
  }

  #pickNear([x_um, y_um]) {
    const distances = this.#run.points.map((point) => Math.hypot(point.x_um - x_um, point.y_um - y_um));
    if (distances.length) this.#options.onPick(distances.reduce((best, distance, index) => (distance < distances[best] ? index : best), 0));
  }

  #choose(region) {
    this.#dragged = this.#run?.ended && !document.body.classList.contains("read-only") ? region : null;
    this.#labelling.hidden = !this.#dragged;
    if (this.#dragged) this.#label.focus();
    this.#draw();
  }

  async #labelRegion() {
    const run = this.#run;
    const regions = await post(`scans/${run.scan.id}/regions`, { label: textOf(this.#label), corners_um: this.#dragged });
    if (run !== this.#run) return;
    this.#regions = regions;
    this.#choose(null);
  }
}
