// Load a worklist, run the tray, and see each slide's verdict.

import { get, post, start, upload } from "../lib/api.js";
import { button, el, fill, form, refill, setText, table } from "../lib/dom.js";
import { counted, dateAndTime, sentence } from "../lib/format.js";
import { on, onStatus } from "../lib/events.js";
import { paced } from "../lib/throttle.js";
import { dropZone } from "../components/drop-zone.js";
import { exposureMenu, exposureSettings } from "../components/exposure.js";
import { menu } from "../components/menu.js";
import { furtherNotes, messages, verdictTag } from "../components/result-card.js";
import { clearNotice } from "../shell/notice.js";
import { CellSettings } from "./cell-settings.js";
import { cannotFindCells } from "./microscope-view.js";

const SIMULATED_SLIDES = [["T1", -500, -500], ["T2", 500, -500], ["T3", 500, 500], ["T4", -500, 500]].map(([sample, x_um, y_um]) => ({ sample, x_um, y_um }));

function outcome({ state, error, done, withdrawn }, verdict) {
  const tag = (tone, text, detail) => [el(`span.tag${tone}`, text), " ", detail];
  if (withdrawn) return tag("", "Withdrawn");
  if (state === "queued") return tag("", "Waiting");
  if (state === "running") return tag("", "Measuring");
  if (error) return tag(state === "failed" ? ".bad" : "", state === "failed" ? "Failed" : "Aborted", sentence(error));
  if (!verdict) return tag("", "No verdict", done ? "No model is active." : null);
  return [verdictTag(verdict), " ", messages([...verdict.reasons, ...furtherNotes(verdict)])];
}

export class TrayView {
  #slides = [];
  #tray = null;
  #verdicts = new Map();
  #obstacle = null;
  #cells = new CellSettings("tray");
  #settings = el("div.row");
  #worklist = el("div.scroll.grow");
  #results = el("div.scroll.grow", { "aria-live": "polite" });
  #title = el("h2");
  #advice = el("p.caution");
  #start = el("button.primary", "Start tray");
  #example = button(".quiet", "Use the worklist of the simulator's tray of slides", () => this.#list(SIMULATED_SLIDES));
  #again = button(".writes", "List the unfinished slides again", () => this.#list(this.#unfinished()));
  #abort = button(".writes", "Abort tray", () => post(`trays/${this.#tray.id}/abort`));

  constructor() {
    const zone = dropZone("Drop a worklist here: a CSV table with the columns sample, x_um and y_um", ([file]) => file && this.#read(file));
    const controls = el("div.toolbar", this.#cells.main, menu("Options", this.#cells.more), this.#settings, this.#start);
    this.element = el(
      "div.view.columns.tray",
      form(".card.writes", () => this.#begin(), el("h2", "Worklist"), controls, this.#advice, zone, this.#example, this.#worklist),
      el("section.card", el("div.card-head", this.#title, this.#abort, this.#again), this.#results),
    );
    this.#list(JSON.parse(sessionStorage.getItem("worklist")) ?? []);
    this.#showTray();
    on("scan diagnosis", this.#refresh);
    on("verdict connected", () => {
      this.#verdicts.clear();
      this.#refresh();
    });
    onStatus((status) => {
      const { ready, headline, advice } = status.readiness;
      this.#obstacle = cannotFindCells(status) ?? (ready ? null : [headline, advice]);
      this.#example.hidden = !status.simulator;
      this.#showStart();
    });
  }

  show() {
    this.#settings.append(exposureMenu);
    this.#refresh();
  }

  async #read(file) {
    clearNotice();
    this.#list([]);
    this.#list((await upload("trays/worklist", file)).slides);
  }

  #list(slides) {
    this.#slides = slides;
    sessionStorage.setItem("worklist", JSON.stringify(slides));
    const rows = slides.map(({ sample, patient, x_um, y_um }) => [sample, patient, String(x_um), String(y_um)]);
    fill(this.#worklist, table(["Slide", "Patient", "#x (µm)", "#y (µm)"], rows, "No worklist yet."));
    this.#showStart();
  }

  #showStart() {
    this.#start.disabled = !this.#slides.length || Boolean(this.#obstacle) || this.#tray?.finished === false;
    setText(this.#advice, this.#obstacle ? `${this.#obstacle[0]}. ${this.#obstacle[1]}` : "");
  }

  async #begin() {
    const settings = exposureSettings();
    if (!settings) return;
    clearNotice();
    this.#tray = await start("trays", { slides: this.#slides, scan: { ...this.#cells.value, ...settings } });
    sessionStorage.setItem("started tray", JSON.stringify({ id: this.#tray.id, slides: this.#slides }));
    // Left in place, it could be started again on the next tray's slides.
    this.#list([]);
    this.#refresh();
  }

  /** The slides that failed or were stopped, if this page started the tray on show. */
  #unfinished() {
    const { id, slides } = JSON.parse(sessionStorage.getItem("started tray")) ?? {};
    return this.#tray?.finished && this.#tray.id === id ? slides.filter((_, index) => this.#tray.items[index].error) : [];
  }

  #refresh = paced(async () => {
    if (!this.element.offsetParent) return;
    const [tray = null] = (await get("trays", { limit: 1 })).items;
    for (const { state, specimen_id, done, withdrawn } of tray?.items ?? []) {
      if (state !== "completed" || !done || withdrawn || this.#verdicts.has(specimen_id)) continue;
      this.#verdicts.set(specimen_id, await get("specimens", { specimen_id }).catch(() => null));
    }
    this.#tray = tray;
    this.#showTray();
  }, 300);

  #showTray() {
    const { items = [], finished } = this.#tray ?? {};
    const ended = items.filter(({ finished_at }) => finished_at).length;
    setText(this.#title, items.length ? `Tray of ${dateAndTime(items[0].at)}: ${ended} of ${counted(items.length, "slide")} ended` : "Results");
    this.#abort.hidden = finished !== false;
    this.#again.hidden = !this.#unfinished().length;
    const row = (scan) => [el("a.name", { href: `#record/${scan.id}` }, scan.sample), scan.patient, String(scan.done), outcome(scan, this.#verdicts.get(scan.specimen_id))];
    refill(this.#results, table(["Slide", "Patient", "#Spectra", "Verdict"], items.map(row), "No tray has run yet."));
    this.#showStart();
  }
}
