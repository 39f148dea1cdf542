// The measured spectrum with its baseline and repairs, above the spectrum as the model saw it.

import { el, fill } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { axis, COLOURS, legend, Plot } from "../lib/plot.js";

const AXIS_TITLES = { "cm-1": "Raman shift (cm⁻¹)", nm: "Wavelength (nm)", pixel: "Pixel" };
const BAND_HALF_WIDTH_CM1 = 10;
const hovertemplate = "%{x:.1f}, %{y:.4~g}<extra></extra>";

function line(name, x, y, color, more = {}) {
  return { name, x, y, mode: "lines", line: { color, width: 1.3 }, hovertemplate, ...more };
}

function marks(name, spectrum, indices, symbol) {
  const [x, y] = [spectrum.axis, spectrum.counts].map((values) => indices.map((index) => values[index]));
  return { name, x, y, mode: "markers", marker: { color: COLOURS.alarm, symbol, size: 8 }, hovertemplate };
}

function shadeBands(bands) {
  return bands.map(({ shift_cm1 }) => ({
    type: "rect",
    x0: shift_cm1 - BAND_HALF_WIDTH_CM1,
    x1: shift_cm1 + BAND_HALF_WIDTH_CM1,
    yref: "y2 domain",
    y0: 0,
    y1: 1,
    fillcolor: COLOURS.grey,
    opacity: 0.22,
    line: { width: 0 },
    layer: "below",
  }));
}

export class SpectrumCard {
  #plot = new Plot("Spectrum");
  #legend = el("div.legend");
  #calibrations = el("span.hint.calibrations");
  element = el("section.card.spectrum", el("div.card-head", el("h2", "Spectrum"), this.#calibrations, this.#legend), this.#plot.element);

  clear(placeholder) {
    this.#plot.clear(placeholder);
    fill(this.#legend);
    fill(this.#calibrations);
  }

  /** The zoom stays for as long as `revision` does. */
  show(spectrum, revision, { calibration_id, intensity_calibration_id, transfer_id } = {}) {
    const link = (id, text) => id && el("a", { href: `#calibrate/${id}` }, `${text} ${id}`);
    fill(this.#calibrations, link(calibration_id, "Calibration"), " ", link(intensity_calibration_id, "Intensity"), " ", link(transfer_id, "Transfer"));
    const { processed, baseline, repaired = [], saturated = [], bands = [] } = spectrum;
    const traces = [line("Raw", spectrum.axis, spectrum.counts, COLOURS.line)];
    const keys = [["Raw", COLOURS.line]];
    const layout = { uirevision: revision, xaxis: axis(AXIS_TITLES[spectrum.axis_unit]), yaxis: axis("Counts") };
    // A recipe that removes no baseline reports zeros.
    if (baseline?.some(Boolean)) {
      traces.push(line("Baseline", spectrum.grid_cm1, baseline, COLOURS.guide));
      keys.push(["Baseline", COLOURS.guide]);
    }
    if (processed?.some((value) => value !== null)) {
      traces.push(line("Processed", spectrum.processed_cm1, processed, COLOURS.second, { yaxis: "y2" }));
      keys.push(["Processed", COLOURS.second]);
      layout.yaxis.domain = [0.53, 1];
      layout.yaxis2 = axis("Processed", { domain: [0, 0.47] });
      layout.xaxis.anchor = "y2";
      layout.shapes = shadeBands(bands);
    }
    if (bands.length) keys.push(["Driving bands", COLOURS.grey, "▮"]);
    if (repaired.length) {
      traces.push(marks("Repaired", spectrum, repaired, "x-thin-open"));
      keys.push([`${counted(repaired.length, "spike point")} repaired`, COLOURS.alarm, "×"]);
    }
    if (saturated.length) {
      traces.push(marks("Saturated", spectrum, saturated, "triangle-up"));
      keys.push(["Saturated", COLOURS.alarm, "▲"]);
    }
    fill(this.#legend, legend(keys));
    return this.#plot.draw(traces, layout);
  }
}
