// The camera's picture with the laser's spot, and the controls that move the stage and the focus.

import { get, post } from "../lib/api.js";
import { button, el, fill, setOptions, setText } from "../lib/dom.js";
import { fixed } from "../lib/format.js";
import { onStatus } from "../lib/events.js";
import { remember } from "../lib/memory.js";
import { paced, REPEAT } from "../lib/throttle.js";
import { notify } from "../shell/notice.js";
import { AlignmentGuide, carryOut } from "./alignment-guide.js";
import { apply, corners, IN_PIXELS, pictureToStage, SlideCanvas } from "./slide-canvas.js";

const BETWEEN_PICTURES_MS = 120;
const SPOT_COLOUR = "#ff2d20";
const ARROWS = { left: ["←", -1, 0], up: ["↑", 0, -1], down: ["↓", 0, 1], right: ["→", 1, 0] };
const steps = (label, ...sizes) => setOptions(el("select", { "aria-label": label }), sizes.map((size) => [size, `${size} µm`]));

export class LivePicture {
  /** The corners of the area to map, which is drawn on the picture. */
  area = null;
  #view = { number: 0 };
  #image = null;
  #watching = false;
  #onDrag;
  #onView;
  #canvas = new SlideCanvas("Live picture", { onClick: (place) => this.#click(place), onDrag: (...ends) => this.#view.alignment && this.#onDrag(...ends) });
  guide = new AlignmentGuide();
  #position = el("span.figure.hint");
  #hint = el("p.hint");
  #stageStep = steps("Stage step", 20, 2, 100, 1000);
  #focusStep = steps("Focus step", 2, 0.5, 10);
  #stage = el("div.row.jog", Object.entries(ARROWS).map(([name, [arrow, ...way]]) => this.#jogButton(arrow, `Look ${name}`, () => this.#along(...way))), this.#stageStep);
  #focus = el(
    "div.row.jog",
    this.#jogButton("z −", "Lower the focus position", () => ({ z_um: -this.#focusStep.value })),
    this.#jogButton("z +", "Raise the focus position", () => ({ z_um: +this.#focusStep.value })),
    this.#focusStep,
    button("", "Autofocus", () => this.#autofocus()),
  );
  element = el("div.stack.grow", this.#canvas.element, el("div.row.spread", this.#hint, this.#position), el("div.row.spread.writes", this.#stage, this.#focus));

  constructor(onDrag, onView) {
    this.#onDrag = onDrag;
    this.#onView = onView;
    remember("jog", { stage: this.#stageStep, focus: this.#focusStep });
    onStatus(({ devices, running, queued }) => {
      this.#stage.hidden = !devices.stage;
      this.#focus.hidden = !devices.focus_drive;
      this.guide.element.hidden = !devices.camera || !devices.stage;
      this.hasCamera = Boolean(devices.camera);
      this.cameraLost = devices.camera?.connected === false;
      const busy = queued > 0 || Boolean(running && running.kind !== "live");
      for (const control of this.element.querySelectorAll(".jog button")) control.disabled = busy;
    });
  }

  get unaligned() {
    return this.#view.alignment === null;
  }

  watch(watching) {
    this.#watching = watching;
    this.#fetch();
  }

  #fetch = paced(async () => {
    if (!this.#watching) return;
    if (document.hidden || this.hasCamera === undefined) return REPEAT;
    const view = await get("microscope", { after: this.#view.number }).catch((error) => {
      if (error.status !== 0) throw error;
    });
    if (!view) return REPEAT;
    if (view.jpeg) {
      const image = Object.assign(new Image(), { src: `data:image/jpeg;base64,${view.jpeg}` });
      await image.decode();
      this.#image = image;
    }
    this.#view = view;
    this.#onView();
    this.#draw();
    return REPEAT;
  }, BETWEEN_PICTURES_MS, 1);

  get #toStage() {
    const { alignment, position_um } = this.#view;
    return alignment ? pictureToStage(alignment, position_um) : pictureToStage(IN_PIXELS, [0, 0]);
  }

  #draw() {
    const { alignment, position_um, z_um, size_px } = this.#view;
    const axes = [["x", position_um?.[0]], ["y", position_um?.[1]], ["z", z_um]].filter(([, value]) => value != null);
    setText(this.#position, axes.length ? `${axes.map(([name, value]) => `${name} ${fixed(value, 1)}`).join(", ")} µm` : "");
    this.guide.show(alignment);
    const usual = alignment ? "Click to go there. Drag to choose an area to map." : "Align the camera to see where the laser points.";
    const fault = this.cameraLost ? "The camera is not connected." : !this.hasCamera && "This station has no camera.";
    fill(this.#hint, fault || (this.guide.marking ? el("strong.caution", "Click where the laser's spot falls.") : usual));
    if (!this.#image || !size_px || fault) return this.#canvas.show(null);
    const toStage = this.#toStage;
    this.#canvas.show({
      alignment: alignment ?? IN_PIXELS,
      toScale: Boolean(alignment),
      places: corners([0, 0], size_px).map((pixel) => apply(toStage, pixel)),
      draw: (canvas) => {
        canvas.picture(this.#image, toStage, size_px);
        if (this.area) canvas.polygon(this.area, { stroke: "#2f7fc1", width: 2, dashed: true });
        if (alignment) canvas.crosshair(position_um, SPOT_COLOUR);
      },
    });
  }

  async #click(place) {
    const pixel = apply(this.#toStage.inverse(), place);
    if (document.body.classList.contains("read-only") || pixel.some((value, axis) => value < 0 || value > this.#view.size_px[axis])) return;
    if (this.guide.marking) await this.guide.align(pixel.map((value) => Math.max(value - 0.5, 0)));
    else if (this.#view.alignment) await post("microscope/move", { x_um: place[0], y_um: place[1] });
  }

  #jogButton(text, name, step) {
    const control = button(".repeats", text, () => post("microscope/move", { ...step(), relative: true }));
    return Object.assign(control, { ariaLabel: name, title: name });
  }

  /** A step along the picture's own columns and rows. */
  #along(right, down) {
    const { um_per_px, pixel_um } = this.#view.alignment ?? IN_PIXELS;
    const [x_um, y_um] = um_per_px.map(([across, along]) => ((across * right + along * down) / pixel_um) * this.#stageStep.value);
    return { x_um, y_um };
  }

  async #autofocus() {
    const { focus } = await carryOut("microscope/focus", {});
    notify(`In focus at z ${fixed(focus.z_um, 1)} µm.`);
  }
}
