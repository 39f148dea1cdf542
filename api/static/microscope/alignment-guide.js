// The steps that find the pixel size, the rotation and the laser's spot.

import { ApiError, get, start } from "../lib/api.js";
import { button, el, facts, fill } from "../lib/dom.js";
import { fixed, significant } from "../lib/format.js";
import { on } from "../lib/events.js";
import { menu } from "../components/menu.js";
import { notify } from "../shell/notice.js";

/** Start a scan, and give it once it has completed. Any other end is thrown, for the page to show. */
export async function carryOut(path, body) {
  const { id } = await start(path, body);
  const following = new AbortController();
  const scan = await new Promise((resolve) => {
    const look = () => get(`scans/${id}`).then((now) => now.finished_at && resolve(now), () => {});
    on("scan connected", look, following.signal);
    look();
  });
  following.abort();
  if (scan.error) throw new ApiError(scan.error, 422);
  return scan;
}

export class AlignmentGuide {
  /** Whether the next click on the picture marks the laser's spot. */
  marking = false;
  #result = el("div");
  #shown;
  element = menu(
    "Align camera",
    el(
      "ol.steps",
      el("li", "Put cells, or anything with fine detail, under the objective, and focus."),
      el("li", "Arm the laser at a power that the camera can bear. If the camera cannot see the laser, mark the spot yourself."),
      el("li", "The stage then moves a little, and comes back. Do this again after a change of objective."),
    ),
    el("div.row", button(".primary", "Align", () => this.align()), button("", "Mark the spot myself", () => this.#mark())),
    this.#result,
  );

  show(alignment) {
    if (this.#shown === (this.#shown = JSON.stringify(alignment))) return;
    const { pixel_um, rotation_deg, spot_px, backlash_um } = alignment ?? {};
    const found = () => [
      ["Pixel", `${significant(pixel_um, 3)} µm`],
      ["Rotation", `${fixed(rotation_deg, 1)}°`],
      ["Laser's spot", spot_px.map((value) => fixed(value, 0)).join(", ")],
      ["Backlash", `${fixed(backlash_um, 1)} µm`],
    ];
    fill(this.#result, alignment ? facts(found()) : el("p.caution", "Not aligned yet."));
  }

  async align(spot_px) {
    this.marking = false;
    await carryOut("microscope/alignment", { spot_px });
    notify("The camera is aligned.");
  }

  #mark() {
    this.marking = !this.marking;
    this.element.open = false;
  }
}
