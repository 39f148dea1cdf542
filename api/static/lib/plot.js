// A plotly chart. The library is large, so the page works before it has loaded.

import { busyUntil } from "./activity.js";
import { el } from "./dom.js";

// Mid-tones, which show on both the light and the dark theme.
export const COLOURS = { line: "#2f7fc1", second: "#1a9e77", guide: "#e0951a", alarm: "#d9433b", grey: "#8793a1" };
const GRID = "rgba(135, 147, 161, 0.2)";
const CONFIG = { displayModeBar: false, showTips: false, typesetMath: false };

let library;

function loadLibrary() {
  return (library ??= new Promise((resolve) => {
    const onerror = () => {
      library = null;
      resolve(null);
    };
    document.head.append(el("script", { src: "/static/plotly.js", onload: () => resolve(window.Plotly), onerror }));
  }));
}

addEventListener("load", () => setTimeout(loadLibrary));

/** Plotly reads a subset of HTML in every text. */
export function plain(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

export function axis(title, more = {}) {
  const look = { gridcolor: GRID, linecolor: GRID, showline: true, ticklabelstandoff: 3, zeroline: false, automargin: true };
  return { title: { text: title, standoff: 6, font: { size: 12 } }, ...look, ...more };
}

/** Entries are [text, colour, symbol]. */
export function legend(entries) {
  return entries.map(([text, colour, symbol = "━"]) =>
    el("span.key", el("span", { style: `color: ${colour}`, "aria-hidden": "true" }, symbol), text),
  );
}

export class Plot {
  #canvas = el("div.canvas");
  #placeholder = el("p.empty");
  #version = 0;
  #onClick;

  constructor(description, onClick) {
    this.#onClick = onClick;
    this.element = el("div.plot.blank", { role: "group", "aria-label": description }, this.#canvas, this.#placeholder);
    new ResizeObserver(() => {
      if (this.#canvas.data && this.#canvas.offsetParent) busyUntil(window.Plotly.Plots.resize(this.#canvas));
    }).observe(this.#canvas);
  }

  /** Takes effect at once, and cancels any drawing that still waits. */
  clear(placeholder = "") {
    this.#version++;
    this.#placeholder.textContent = placeholder;
    this.element.classList.add("blank");
  }

  draw(traces, layout) {
    return busyUntil(this.#draw(traces, layout));
  }

  async #draw(traces, layout) {
    const version = ++this.#version;
    const plotly = await loadLibrary();
    if (version !== this.#version || !plotly) return;
    const first = !this.#canvas.data;
    const usual = {
      margin: { l: 56, r: 10, t: 8, b: 38 },
      font: { family: getComputedStyle(document.body).fontFamily, size: 11 },
      paper_bgcolor: "rgba(0, 0, 0, 0)",
      plot_bgcolor: "rgba(0, 0, 0, 0)",
      showlegend: false,
    };
    await plotly.react(this.#canvas, traces, { ...usual, ...layout }, CONFIG);
    if (first && this.#onClick) this.#canvas.on("plotly_click", ({ points }) => this.#onClick(points[0]));
    if (version === this.#version) this.element.classList.remove("blank");
  }
}
