// How the bench and the active model are doing in use: control charts, recent specimens and the live score.

import { get, post, start } from "../lib/api.js";
import { button, card, el, facts, field, fill, form, nameInput, refill, setOptions, setText, textOf } from "../lib/dom.js";
import { counted, dateAndTime, fixed, percent, sentence } from "../lib/format.js";
import { axis, COLOURS, legend, plain, Plot } from "../lib/plot.js";
import { on, onStatus, source } from "../lib/events.js";
import { Run } from "../lib/scan-follower.js";
import { paced } from "../lib/throttle.js";
import { ScanProgress } from "../components/progress.js";
import { liveScoreTable } from "./models/model-comparison.js";

const MARKS = {
  baseline: ["Sets the limits", COLOURS.grey, "○", "circle-open"],
  accepted: ["Accepted", COLOURS.line, "●", "circle"],
  warning: ["Warning", COLOURS.guide, "◆", "diamond"],
  rejected: ["Rejected", COLOURS.alarm, "×", "x"],
};

function drawSeries(plot, { name, unit, mean, sd, points }) {
  const limit = (sds) => ({
    type: "line",
    xref: "paper",
    x0: 0,
    x1: 1,
    y0: mean + sds * sd,
    y1: mean + sds * sd,
    line: { color: [COLOURS.grey, null, COLOURS.guide, COLOURS.alarm][Math.abs(sds)], dash: sds ? "dash" : "solid", width: 1 },
  });
  const trace = {
    x: points.map((_, index) => index + 1),
    y: points.map(({ value }) => value),
    text: points.map(({ at, rules }) => [dateAndTime(at), ...rules].join(", ")),
    mode: "lines+markers",
    line: { color: COLOURS.grey, width: 1 },
    marker: { color: points.map(({ state }) => MARKS[state][1]), symbol: points.map(({ state }) => MARKS[state][3]), size: 8 },
    hovertemplate: "%{y:.3g}: %{text}<extra></extra>",
  };
  return plot.draw([trace], {
    shapes: sd ? [-3, -2, 0, 2, 3].map(limit) : [],
    margin: { l: 64, r: 10, t: 4, b: 22 },
    xaxis: axis("", { tickformat: "d", range: [0.5, Math.max(points.length, 10) + 0.5] }),
    yaxis: axis(`${plain(name)}<br>(${plain(unit)})`),
  });
}

export class MonitorView {
  #name = nameInput({ required: true, list: "controls", placeholder: "such as pooled cells, lot 3" });
  #known = el("datalist", { id: "controls" });
  #run = el("button.primary.writes", "Run the control");
  #progress = new ScanProgress();
  #outcome = el("div.row.spread", { "aria-live": "polite" });
  #failure = el("p.bad", { "aria-live": "polite" });
  #lastRunId = null;
  #plots = [0, 1, 2].map((index) => new Plot(`Control chart ${index + 1}`));
  #recent = el("div");
  #score = el("div");
  #charts = [];

  constructor() {
    const keys = legend(Object.values(MARKS));
    const running = form(".row", () => this.#begin(), field("Control sample", this.#name), this.#known, this.#run, this.#progress.element);
    const head = el("div.card-head", el("h2", "Control chart"), el("div.legend", keys));
    this.element = el(
      "div.view.columns",
      el("section.card.controls", head, running, this.#failure, this.#outcome, this.#plots.map((plot) => plot.element)),
      el("div.stack.scroll", card("Recent specimens", this.#recent), card("The active model on scans labelled since", this.#score)),
    );
    this.#name.addEventListener("input", () => this.#showChart());
    onStatus((status) => (this.#run.disabled = source(status) !== "spectrometer"));
    on("connected", () => this.element.isConnected && this.show());
    on("scan", ({ finished_at }) => finished_at && this.element.isConnected && this.#refresh());
  }

  show() {
    this.#refresh();
    this.#refreshScore();
  }

  #refresh = paced(async () => {
    const { controls, recent } = await get("monitoring");
    this.#charts = controls;
    setOptions(this.#known, controls.map(({ control }) => control));
    if (document.activeElement !== this.#name) this.#name.value ||= controls.at(-1)?.control ?? "";
    this.#showChart();
    this.#showRecent(recent);
  });

  #refreshScore = paced(async () => {
    const { model } = await get("status");
    if (!model) return fill(this.#score, el("p.empty", "No model is active."));
    const [score, { info }] = await Promise.all([get(`models/${model.id}/score`), get(`models/${model.id}`)]);
    fill(this.#score, liveScoreTable(score, [["Since", score.metrics], ["In validation", info.validation]]));
  });

  #showChart() {
    const wanted = textOf(this.#name)?.toLowerCase();
    const series = this.#charts.find(({ control }) => control.toLowerCase() === wanted)?.series ?? [];
    this.#plots.forEach((plot, index) => {
      if (series[index]) drawSeries(plot, series[index]);
      else plot.clear(index ? "" : "Measure the same stable sample every day. Ten runs set its limits.");
    });
    const last = series.map(({ points }) => points.at(-1));
    if (!last.length) return fill(this.#outcome);
    const worst = Object.keys(MARKS).findLast((state) => last.some((point) => point.state === state));
    const rules = series.flatMap(({ name }, index) => (last[index].rules.length ? `${name}: ${last[index].rules.join(", ")}.` : []));
    const tone = { baseline: "hint", accepted: "good", warning: "caution", rejected: "bad" }[worst];
    this.#lastRunId = last[0].scan_id;
    refill(
      this.#outcome,
      el(`p.${tone}`, `Run ${series[0].points.length}, ${dateAndTime(last[0].at)}: ${MARKS[worst][0].toLowerCase()}. ${rules.join(" ")}`),
      button(".writes", "Discard this run", () => this.#discard(this.#lastRunId)),
    );
  }

  #showRecent(recent) {
    if (!recent?.subjects) return fill(this.#recent, el("p.empty", "The active model has diagnosed no specimen yet."));
    const { subjects, refused, refused_in_validation, drift } = recent;
    fill(
      this.#recent,
      facts([
        ["Specimens", counted(subjects, "recent one")],
        ["Spectra refused", `${percent(refused)} (${percent(refused_in_validation)} in validation)`],
        ["From the training set", drift ? `${fixed(drift.standard_errors, 1)} standard errors` : "needs 10 specimens"],
        ["Largest difference", drift && `at ${Math.round(drift.largest_at_cm1)} cm⁻¹`],
      ]),
      el("p.hint", "About 1 standard error is usual. An alarm shows at the top of every view."),
    );
  }

  async #begin() {
    setText(this.#failure, "");
    const scan = await start("controls", { control: textOf(this.#name) });
    this.#progress.show(scan);
    new Run(scan, ({ scan, ended }) => {
      this.#progress.show(scan);
      if (ended && scan.error) setText(this.#failure, sentence(scan.error));
    });
  }

  async #discard(scanId) {
    await post(`scans/${scanId}/corrections`, { withdrawn: true, reason: "discarded from the control chart" });
    this.#refresh();
  }
}
