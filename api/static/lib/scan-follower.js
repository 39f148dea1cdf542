// One scan and its diagnoses, followed until it ends.

import { get } from "./api.js";
import { legendOf, NO_CLASSES } from "./classes.js";
import { paced } from "./throttle.js";
import { on } from "./events.js";

const PAGE_ITEMS = 2000;

/** Events only prompt it to read the record, so a gap in the stream loses nothing. */
export class Run {
  /** The id, position and answer of each diagnosis so far. */
  points = [];
  /** The model's classes, once a spectrum has been classified. */
  legend = NO_CLASSES;
  #following = new AbortController();

  constructor(scan, onChange) {
    this.scan = scan;
    const { signal } = this.#following;
    const pull = paced(async () => {
      if (signal.aborted) return;
      const more = await this.#pull();
      if (signal.aborted) return;
      if (more) pull();
      else if (this.ended) this.close();
      onChange(this);
    });
    on("diagnosis scan connected", pull, signal);
    pull();
  }

  get ended() {
    return this.scan.finished_at !== null;
  }

  close() {
    this.#following.abort();
  }

  async #pull() {
    const scan = await get(`scans/${this.scan.id}`);
    const limit = Math.min(scan.done - this.points.length, PAGE_ITEMS);
    const query = { scan_id: scan.id, after: this.points.at(-1)?.id, limit };
    const items = limit > 0 ? (await get("diagnoses", query)).items : [];
    if (this.legend === NO_CLASSES) this.legend = await legendOf(items.find(({ probabilities }) => probabilities)?.model_id);
    for (const { id, x_um, y_um, outcome, label, quantity } of items) {
      this.points.push({ id, x_um, y_um, label, refused: outcome === "refused", value: quantity?.value });
    }
    this.scan = scan;
    return items.length === PAGE_ITEMS;
  }
}
