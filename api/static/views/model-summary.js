// A model's validation in brief. The full report is a page of its own.

import { el, facts, table } from "../lib/dom.js";
import { percent, significant, span } from "../lib/format.js";

/** The headline figure with its 95% interval. */
export function score({ classes, validation: { balanced_accuracy, rmse, interval } }) {
  const show = classes.length ? percent : (value) => significant(value, 3);
  return (classes.length ? show(balanced_accuracy) : `RMSE ${show(rmse)}`) + (interval ? ` (${interval.map(show).join("–")})` : "");
}

export function modelSummary({ info }) {
  const { validation } = info;
  const classRows = Object.entries(validation.per_class ?? {}).map(([name, { spectra, sensitivity, specificity, refused }]) => [
    name,
    spectra.toLocaleString(),
    ...[sensitivity, specificity, refused].map(percent),
  ]);
  return [
    facts([
      [info.classes.length ? "Balanced accuracy (95% interval)" : `${info.target} (95% interval)`, score(info)],
      ["Refused", percent(validation.refused)],
      ["Spectra", validation.spectra.toLocaleString()],
      ["Patients", validation.groups.toLocaleString()],
      ["Range", span(info.range_cm1)],
      ["Laser", info.laser_nm && `${significant(info.laser_nm)} nm`],
      ["Data", info.simulated && "simulated"],
    ]),
    [...new Set([...info.warnings, ...validation.warnings])].map((warning) => el("p.caution", warning)),
    classRows.length > 0 && table(["Class", "#Spectra", "#Sensitivity", "#Specificity", "#Refused"], classRows),
  ];
}
