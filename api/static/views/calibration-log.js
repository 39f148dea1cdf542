// Past calibrations and drift checks, as a chart and a table.

import { el, refill, table } from "../lib/dom.js";
import { dateAndTime, fixed } from "../lib/format.js";
import { axis, COLOURS, legend, Plot } from "../lib/plot.js";

export const CALIBRATION_NAMES = { wavenumber: "Calibration", drift: "Drift check", intensity: "Intensity calibration", transfer: "Transfer" };
/** For each state: its tone, its tag in the table, and what follows the calibration's name in a review. */
export const STATES = {
  in_force: ["good", "In force", "is in force"],
  expired: ["bad", "Expired", "has expired"],
  drifted: ["bad", "Drifted", "has drifted"],
  unconfirmed: ["bad", "Check failed", "failed its last check"],
  unused: ["neutral", "Not in use", "passed, and is not in force"],
  passed: ["good", "Passed", "passed"],
  failed: ["bad", "Failed", "failed"],
};
const HOUR_MS = 3_600_000;

/** Plotly knows no time zones, so it is given the local clock's reading. */
function localTime(time) {
  const date = new Date(time);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, -1);
}

export class CalibrationLog {
  #chart = new Plot("Drift over time");
  #table = el("div.scroll");

  constructor() {
    const keys = legend([
      ["Calibration", COLOURS.second, "◆"],
      ["Check passed", COLOURS.line, "●"],
      ["Failed", COLOURS.alarm, "×"],
      ["Tolerance", COLOURS.guide, "┅"],
    ]);
    this.chartCard = el("section.card.drift", el("div.card-head", el("h2", "Drift"), el("div.legend", keys)), this.#chart.element);
    this.tableCard = el("section.card", el("h2", "Earlier measurements"), this.#table);
  }

  show(items) {
    const rows = items.map(({ id, at, kind, standard, state, result }) => [
      String(id),
      el("a", { href: `#calibrate/${id}` }, dateAndTime(at)),
      CALIBRATION_NAMES[kind],
      standard,
      fixed(result?.error_after_cm1 ?? result?.error_cm1, 2),
      el(`span.tag.${STATES[state][0]}`, STATES[state][1]),
    ]);
    refill(this.#table, table(["#No.", "When", "What", "Standard", "#Error (cm⁻¹)", "Outcome"], rows, "Nothing has been measured yet."));
    this.#draw(items.filter(({ kind, result }) => result && ["wavenumber", "drift"].includes(kind)));
  }

  #draw(items) {
    if (!items.length) return this.#chart.clear("Drift checks are charted here.");
    const trace = (name, chosen, color, symbol) => ({
      name,
      x: chosen.map(({ at }) => localTime(at)),
      y: chosen.map(({ result }) => result.offset_cm1 ?? 0),
      mode: "markers",
      marker: { color, symbol, size: 9 },
      hovertemplate: "%{x|%d %b %H:%M}, %{y:+.2f} cm⁻¹<extra></extra>",
    });
    const checks = items.filter(({ kind }) => kind === "drift");
    const traces = [
      trace("Calibration", items.filter(({ kind, passed }) => kind === "wavenumber" && passed), COLOURS.second, "diamond"),
      trace("Passed", checks.filter(({ passed }) => passed), COLOURS.line, "circle"),
      trace("Failed", checks.filter(({ passed }) => !passed), COLOURS.alarm, "x"),
    ];
    const { tolerance_cm1 } = items[0].result;
    const line = { color: COLOURS.guide, dash: "dash", width: 1 };
    const shapes = [-tolerance_cm1, tolerance_cm1].map((y) => ({ type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, line }));
    const reach_cm1 = 1.25 * Math.max(tolerance_cm1, ...checks.map(({ result }) => Math.abs(result.offset_cm1)));
    const [last, first] = [items[0], items.at(-1)].map(({ at }) => Date.parse(at));
    const margin_ms = Math.max(0.05 * (last - first), HOUR_MS / 12);
    return this.#chart.draw(traces, {
      shapes,
      xaxis: axis("", { type: "date", range: [localTime(first - margin_ms), localTime(last + margin_ms)] }),
      yaxis: axis("Offset (cm⁻¹)", { range: [-reach_cm1, reach_cm1] }),
    });
  }
}
