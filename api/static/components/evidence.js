// Why the model answered as it did, and what the spectra of a specimen say together.

import { get } from "../lib/api.js";
import { card, el, fill } from "../lib/dom.js";
import { classColour, probability, significant, spectra } from "../lib/format.js";
import { axis, legend, Plot } from "../lib/plot.js";

const SYMBOLS = [["circle", "●"], ["square", "■"], ["triangle-up", "▲"], ["diamond", "◆"], ["triangle-down", "▼"]];
const BARS_IN_SIGHT = 3;
const CROSS = "M-3,-9H3V-3H9V3H3V9H-3V3H-9V-3H-3Z";
const symbol = (index) => SYMBOLS[index % SYMBOLS.length];

export function probabilityBars({ probabilities, label }, classes) {
  // A few classes keep their places from one spectrum to the next. Of many, the likely ones must be in sight.
  const ordered = [...classes.entries()];
  if (classes.length > BARS_IN_SIGHT) ordered.sort(([, a], [, b]) => probabilities[b] - probabilities[a]);
  return ordered.map(([index, name]) =>
    el(
      name === label ? "div.bar.chosen" : "div.bar",
      el("span", { title: name }, name),
      el("span.track", el("span", { style: `width: ${100 * probabilities[name]}%; background: ${classColour(index)}` })),
      el("span.figure", probability(probabilities[name])),
    ),
  );
}

export function bandList(bands) {
  return el(
    "ul.bands",
    bands.map(({ shift_cm1, direction, assignment }) =>
      el(
        "li",
        el("span.figure", `${Math.round(shift_cm1)} cm⁻¹`),
        el("span", direction === "higher" ? "↑ higher" : "↓ lower"),
        el("span.hint", { title: assignment }, assignment),
      ),
    ),
  );
}

export function verdictText({ label, reasons, votes, answered, spectra: total }) {
  return [
    el("p.verdict", label ?? "Inconclusive"),
    el("p.hint", label === null ? reasons[0].message : `${votes[label]} of ${spectra(answered)} agree.`),
    label !== null && total > answered && el("p.hint", `${total - answered} more refused.`),
  ];
}

export function meanText(points) {
  const values = points.map(({ value }) => value).filter((value) => value !== undefined);
  if (!values.length) return null;
  const mean = values.reduce((sum, value) => sum + value) / values.length;
  const squares = values.reduce((sum, value) => sum + (value - mean) ** 2, 0);
  const spread = values.length > 1 ? `, SD ${significant(Math.sqrt(squares / (values.length - 1)), 2)}` : "";
  return [el("p.verdict", significant(mean)), el("p.hint", `Mean of this scan's ${spectra(values.length)}${spread}.`)];
}

const scoreMaps = new Map();

/** The training spectra of a model as plotly traces. Reusing them spares plotly from drawing them again. */
export async function trainingPoints(modelId) {
  if (!scoreMaps.has(modelId)) {
    const { axes, points } = await get(`models/${modelId}/score-map`);
    const traces = Object.values(points).map((pairs, index) => ({
      x: pairs.map(([x]) => x),
      y: pairs.map(([, y]) => y),
      mode: "markers",
      marker: { color: classColour(index), symbol: symbol(index)[0], size: 5, opacity: 0.55 },
    }));
    scoreMaps.set(modelId, { axes, traces, names: Object.keys(points) });
  }
  return scoreMaps.get(modelId);
}

export class ScoreCard {
  #plot = new Plot("Place among the training classes");
  #legend = el("div.legend");
  element = card("Among the training spectra", this.#plot.element, this.#legend);

  clear(placeholder) {
    this.#plot.clear(placeholder);
    fill(this.#legend);
  }

  show({ axes, traces, names }, [x, y]) {
    const keys = names.map((name, index) => [name, classColour(index), symbol(index)[1]]);
    fill(this.#legend, legend([...keys, ["this one", "var(--ink)", "✚"]]));
    // With a shape on fixed ranges, plotly moves the cross and leaves the training points alone.
    const here = { type: "path", path: CROSS, xanchor: x, yanchor: y, xsizemode: "pixel", ysizemode: "pixel" };
    const around = (name, value) => {
      const values = [value, ...traces.flatMap((trace) => trace[name])];
      const [low, high] = [Math.min(...values), Math.max(...values)];
      const margin = (high - low) / 12 || 1;
      return { range: [low - margin, high + margin], showticklabels: false, showgrid: false, fixedrange: true };
    };
    return this.#plot.draw(traces, {
      shapes: [{ ...here, fillcolor: "black", line: { width: 1.5 } }],
      margin: { l: 22, r: 4, t: 4, b: 22 },
      hovermode: false,
      xaxis: axis(axes[0], around("x", x)),
      yaxis: axis(axes[1], around("y", y)),
    });
  }
}
