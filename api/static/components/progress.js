// How far a scan has come, with the button that aborts it.

import { post } from "../lib/api.js";
import { button, el, setProgress, setText } from "../lib/dom.js";
import { sentence } from "../lib/format.js";

export class ScanProgress {
  #scan = null;
  #bar = el("progress", { "aria-label": "Progress" });
  #text = el("span");
  #abort = button(".writes", "Abort", () => post(`scans/${this.#scan.id}/abort`));
  element = el("div.progress", { hidden: true }, this.#bar, this.#text, this.#abort);

  /** Once the scan has ended it is hidden, unless the scan ended early. */
  show(scan) {
    this.#scan = scan;
    const open = scan?.finished_at === null;
    const cutShort = Boolean(scan?.error && scan.done);
    const sure = Boolean(scan?.settled && scan.done < scan.total);
    this.element.hidden = !open && !cutShort && !sure;
    if (this.element.hidden) return;
    this.#bar.hidden = this.#abort.hidden = !open;
    this.#text.className = cutShort ? "caution" : "figure";
    setProgress(this.#bar, scan.done, scan.total);
    const count = scan.total ? `${scan.done} of ${scan.total}` : "";
    setText(this.#text, cutShort ? `Ended at ${count}. ${sentence(scan.error)}` : sure ? `Sure after ${count}` : count);
  }
}
