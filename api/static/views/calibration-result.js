// The evidence of a calibration or a drift check.

import { el, facts, table } from "../lib/dom.js";
import { fixed, percent, signed, span } from "../lib/format.js";
import { transferEvidence } from "./transfer-panel.js";

const cm1 = (value) => (value == null ? null : `${fixed(value, 2)} cm⁻¹`);
const peakTable = (...parts) => el("div.scroll", { tabindex: 0 }, table(...parts));

function wavenumber(result) {
  const rows = result.peaks.map(({ reference_cm1, before_cm1, after_cm1, sharp, used }) => [
    fixed(reference_cm1, 1),
    fixed(before_cm1, 2),
    fixed(after_cm1, 2),
    signed(after_cm1 - reference_cm1, 2),
    !used ? "outlier, left out" : sharp ? "" : "broad, not counted",
  ]);
  return [
    facts([
      ["Error uncalibrated", cm1(result.error_before_cm1)],
      ["Error calibrated", cm1(result.error_after_cm1)],
      ["On held-out peaks", cm1(result.error_held_out_cm1)],
      ["Tolerance", cm1(result.tolerance_cm1)],
      ["Valid over", span(result.valid_range_cm1)],
    ]),
    peakTable(["#Reference (cm⁻¹)", "#Uncalibrated", "#Calibrated", "#Error", "Note"], rows),
  ];
}

function drift(result) {
  const rows = result.peaks.map(({ reference_cm1, measured_cm1, counted }) => [
    fixed(reference_cm1, 1),
    fixed(measured_cm1, 2),
    signed(measured_cm1 - reference_cm1, 2),
    counted ? "" : "not counted",
  ]);
  return [
    facts([
      ["Offset", `${signed(result.offset_cm1, 2)} cm⁻¹`],
      ["Mean error", cm1(result.error_cm1)],
      ["Tolerance", cm1(result.tolerance_cm1)],
    ]),
    peakTable(["#Reference (cm⁻¹)", "#Measured", "#Error", "Note"], rows),
  ];
}

function intensity({ valid_range_cm1, relative_noise, factor }) {
  return [
    facts([
      ["Valid over", span(valid_range_cm1)],
      ["Noise", relative_noise < 0.01 ? `${fixed(100 * relative_noise, 2)}%` : percent(relative_noise)],
      ["Correction", `× ${fixed(Math.min(...factor), 2)} to ${fixed(Math.max(...factor), 2)}`],
    ]),
  ];
}

export function calibrationEvidence({ kind, result }) {
  return result && { wavenumber, drift, intensity, transfer: transferEvidence }[kind](result);
}
