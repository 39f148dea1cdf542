// Why the model answered as it did, and what the spectra of a specimen say together.

import { get } from "../lib/api.js";
import { legendOf } from "../lib/classes.js";
import { card, el, fill } from "../lib/dom.js";
import { probability, significant, spectra } from "../lib/format.js";
import { axis, COLOURS, legend, Plot } from "../lib/plot.js";
import { messages } from "./result-card.js";

const SYMBOLS = [["circle", "●"], ["square", "■"], ["triangle-up", "▲"], ["diamond", "◆"], ["triangle-down", "▼"]];
const BARS_IN_SIGHT = 3;
const CROSS = "M-3,-9H3V-3H9V3H3V9H-3V3H-9V-3H-3Z";
const symbol = (index) => SYMBOLS[index % SYMBOLS.length];

/** `values` maps each of `classes` to a number, and `whole` fills a bar. */
function bars({ classes, colours }, values, whole, text, chosen) {
  // A few classes keep their places from one spectrum to the next. Of many, the likely ones must be in sight.
  const ordered = classes.map((name, index) => [name, Object.hasOwn(values, name) ? values[name] : 0, colours[index]]);
  if (classes.length > BARS_IN_SIGHT) ordered.sort(([, a], [, b]) => b - a);
  return ordered.map(([name, value, colour]) =>
    el(
      name === chosen ? "div.bar.chosen" : "div.bar",
      el("span", { title: name }, name),
      el("span.track", el("span", { style: `width: ${(100 * value) / whole}%; background: ${colour}` })),
      el("span.figure", text(value)),
    ),
  );
}

/** What one spectrum says. */
export function spectrumAnswer({ outcome, label, probabilities, quantity, reasons, uncertain }, classLegend) {
  if (outcome === "refused") return el("p", el("span.tag.caution", "Refused"), " ", messages(reasons));
  if (quantity) {
    const error = quantity.rmsecv == null ? "" : `, typical error ±${significant(quantity.rmsecv, 2)}`;
    return [el("p.verdict", significant(quantity.value)), el("p.hint", quantity.name + error)];
  }
  const nearTie = uncertain && el("p", el("span.tag.caution", "Uncertain"), el("span.hint", " Near a tie."));
  return [bars(classLegend, probabilities, 1, probability, !uncertain && label), nearTie];
}

/** How many spectra gave each class, and how many none. */
export function tally(classLegend, votes, answered, refused) {
  const count = (number) => number.toLocaleString();
  return [
    answered && classLegend.classes.length ? bars(classLegend, votes, answered || 1, count) : el("p", `${spectra(answered)} answered.`),
    refused > 0 && el("p.hint", `${count(refused)} refused.`),
  ];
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

const scoreMaps = new Map();

/** The training spectra of a model as plotly traces. Reusing them spares plotly from drawing them again. */
export async function trainingPoints(modelId) {
  if (!scoreMaps.has(modelId)) {
    const { axes, points } = await get(`models/${modelId}/score-map`);
    const { classes, colours } = await legendOf(modelId);
    // A quantity's points are one group.
    const names = classes.length ? classes : Object.keys(points);
    const traces = names.map((name, index) => ({
      x: points[name].map(([x]) => x),
      y: points[name].map(([, y]) => y),
      mode: "markers",
      marker: { color: colours[index] ?? COLOURS.line, symbol: symbol(index)[0], size: 5, opacity: 0.55 },
    }));
    scoreMaps.set(modelId, { axes, traces, names });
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
    const keys = names.map((name, index) => [name, traces[index].marker.color, symbol(index)[1]]);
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
