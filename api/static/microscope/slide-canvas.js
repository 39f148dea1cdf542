// Pictures and marks at their stage positions, the way up that the camera sees them. It reports clicks and drags.

import { el } from "../lib/dom.js";

const DRAG_FROM_PX = 6;
/** Until the camera is aligned, a picture's own pixels stand in for the stage. */
export const IN_PIXELS = { um_per_px: [[1, 0], [0, 1]], spot_px: [0, 0], pixel_um: 1 };
/** Without a camera, y runs upwards, as in the class map. */
export const NO_ALIGNMENT = { um_per_px: [[1, 0], [0, -1]], spot_px: [0, 0], pixel_um: 1 };

/** From the pixels of a picture that was taken at `position_um` to the stage. A pixel's own position is its centre. */
export function pictureToStage({ um_per_px: [[a, c], [b, d]], spot_px: [column, row] }, [x_um, y_um]) {
  return new DOMMatrix([a, b, c, d, x_um, y_um]).translate(-column - 0.5, -row - 0.5);
}

export const apply = (matrix, [x, y]) => [matrix.a * x + matrix.c * y + matrix.e, matrix.b * x + matrix.d * y + matrix.f];
export const corners = ([x0, y0], [x1, y1]) => [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];

/** The lowest and the highest corner of the box around `points`. */
export function bounds(points) {
  return [Math.min, Math.max].map((pick) => [0, 1].map((axis) => points.reduce((best, point) => pick(best, point[axis]), points[0][axis])));
}

export class SlideCanvas {
  #canvas;
  #context;
  #scene = null;
  #toScreen = new DOMMatrix();
  #drag = null;

  /** `onClick(place)` and `onDrag(from, to)` get stage positions. */
  constructor(description, { onClick, onDrag }) {
    this.#canvas = el("canvas", { role: "img", "aria-label": description });
    this.#context = this.#canvas.getContext("2d");
    this.element = el("div.slide", this.#canvas);
    new ResizeObserver(() => this.#paint()).observe(this.element);
    const at = ({ offsetX, offsetY }) => [offsetX, offsetY];
    const isDrag = ({ from, to }) => Math.hypot(from[0] - to[0], from[1] - to[1]) > DRAG_FROM_PX;
    this.#canvas.addEventListener("pointerdown", (event) => {
      if (event.button || !this.#scene) return;
      this.#canvas.setPointerCapture(event.pointerId);
      this.#drag = { from: at(event), to: at(event) };
    });
    this.#canvas.addEventListener("pointermove", (event) => {
      if (!this.#drag) return;
      this.#drag.to = at(event);
      this.#paint();
    });
    this.#canvas.addEventListener("pointercancel", () => (this.#drag = null));
    this.#canvas.addEventListener("pointerup", () => {
      const drag = this.#drag;
      if (!drag) return;
      this.#drag = null;
      const [from, to] = [drag.from, drag.to].map((point) => apply(this.#toScreen.inverse(), point));
      this.#paint();
      if (isDrag(drag)) onDrag(from, to);
      else onClick(from);
    });
  }

  /** `scene` is null, or has the `alignment` that turns it, the `places` to fit in, and `draw(canvas)`. */
  show(scene) {
    this.#scene = scene;
    this.#paint();
  }

  picture(image, toStage, [width, height]) {
    this.#context.save();
    this.#context.setTransform(new DOMMatrix().scale(devicePixelRatio).multiply(this.#toScreen).multiply(toStage));
    this.#context.drawImage(image, 0, 0, width, height);
    this.#context.restore();
  }

  circle(place, radius_um, style) {
    const path = new Path2D();
    path.arc(...apply(this.#toScreen, place), Math.max(radius_um * this.#scale, 3), 0, 2 * Math.PI);
    this.#finish(path, style);
  }

  polygon(places, style) {
    const path = new Path2D();
    for (const place of places) path.lineTo(...apply(this.#toScreen, place));
    path.closePath();
    this.#finish(path, style);
  }

  crosshair(place, colour) {
    const [x, y] = apply(this.#toScreen, place);
    this.#finish(new Path2D(`M${x - 14} ${y}h9m10 0h9M${x} ${y - 14}v9m0 10v9`), { stroke: colour, width: 2 });
  }

  text(place, words) {
    this.#write(words, ...apply(this.#toScreen, place));
  }

  get #scale() {
    return Math.hypot(this.#toScreen.a, this.#toScreen.b);
  }

  #finish(path, { fill, stroke, width = 1.5, dashed, opacity = 1 }) {
    const context = Object.assign(this.#context, { globalAlpha: opacity, fillStyle: fill, strokeStyle: stroke, lineWidth: width });
    context.setLineDash(dashed ? [5, 4] : []);
    if (fill) context.fill(path);
    if (stroke) context.stroke(path);
    context.globalAlpha = 1;
  }

  #write(words, x, y) {
    const context = Object.assign(this.#context, { font: "600 13px sans-serif", textAlign: "center", fillStyle: "#fff", strokeStyle: "#000", lineWidth: 3, lineJoin: "round" });
    context.setLineDash([]);
    context.strokeText(words, x, y);
    context.fillText(words, x, y);
  }

  #paint() {
    const { clientWidth: width, clientHeight: height } = this.element;
    Object.assign(this.#canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    if (!this.#scene || !width) return;
    const { alignment, places, draw, toScale = true } = this.#scene;
    const turn = pictureToStage(alignment, [0, 0]).inverse();
    const [low, high] = bounds(places.map((place) => apply(turn, place)));
    const zoom = Math.min(width / (high[0] - low[0]), height / (high[1] - low[1]));
    this.#toScreen = new DOMMatrix().translate(width / 2, height / 2).scale(zoom).translate(-(low[0] + high[0]) / 2, -(low[1] + high[1]) / 2).multiply(turn);
    this.#context.scale(devicePixelRatio, devicePixelRatio);
    draw(this);
    if (toScale) this.#drawScaleBar(width, height);
    if (!this.#drag) return;
    const { from, to } = this.#drag;
    this.polygon(corners(...[from, to].map((point) => apply(this.#toScreen.inverse(), point))), { stroke: "#fff", dashed: true });
  }

  #drawScaleBar(width, height) {
    const most_um = width / 5 / this.#scale;
    const length_um = [5, 2, 1].map((digit) => digit * 10 ** Math.floor(Math.log10(most_um))).find((length) => length <= most_um);
    const length = length_um * this.#scale;
    this.#finish(new Path2D(`M16 ${height - 16}h${length}v4h${-length}z`), { fill: "#fff", stroke: "#000", width: 1 });
    this.#write(`${Number(length_um.toPrecision(1))} µm`, 16 + length / 2, height - 22);
  }
}
