// A model's validation in brief. The full report is a page of its own.

import { button, el, facts, field, fill, setOptions, table } from "../../lib/dom.js";
import { percent, significant, span } from "../../lib/format.js";
import { leftOutList } from "./training-data.js";

/** The headline metric with its 95% interval. */
export function score({ classes, validation: { balanced_accuracy, rmse, interval } }) {
  const show = classes.length ? percent : (value) => significant(value, 3);
  return (classes.length ? show(balanced_accuracy) : `RMSE ${show(rmse)}`) + (interval ? ` (${interval.map(show).join("–")})` : "");
}

function verdictFacts({ validation: { per_specimen: verdicts }, settings }) {
  if (verdicts?.right == null) return null;
  return [
    el("h2", "Verdicts on held-out specimens"),
    facts([
      ["Right", percent(verdicts.right)],
      ["Wrong", percent(verdicts.wrong)],
      ["Too mild", verdicts.milder == null ? null : percent(verdicts.milder)],
      ["Inconclusive", percent(verdicts.inconclusive)],
      ["Specimens", verdicts.specimens.toLocaleString()],
      ["Severity", settings.severity?.length > 0 && settings.severity.join(" < ")],
    ]),
  ];
}

/** What a sensitivity costs, to see before training for it with `onChoose(label, sensitivity)`. */
function operatingPoints(points, onChoose) {
  if (!Object.keys(points ?? {}).length) return null;
  const costs = el("div");
  const choice = setOptions(el("select", { onchange: () => show() }), Object.keys(points));
  function show() {
    const rows = points[choice.value].map(({ asked, specificity, positive_predictive_value }) => [
      ...[asked, specificity, positive_predictive_value].map(percent),
      button(".quiet.writes", "Use in training", () => onChoose(choice.value, asked)),
    ]);
    fill(costs, table(["#Sensitivity", "#Specificity", "#Right when called", ""], rows, "None."));
  }
  show();
  return el("details.fold", el("summary", "What finding more of one class costs"), el("div.stack", el("div.row", field("Class to find", choice)), costs));
}

export function modelSummary({ info, left_out }, onOperatingPoint) {
  const { validation } = info;
  const classRows = Object.entries(validation.per_class ?? {}).map(([name, { spectra, sensitivity, specificity, refused }]) => [
    name,
    spectra.toLocaleString(),
    ...[sensitivity, specificity, refused].map(percent),
  ]);
  const batchRows = Object.entries(validation.per_batch ?? {}).map(([name, { groups, spectra, balanced_accuracy, refused }]) => [
    name,
    ...[groups, spectra].map((count) => count.toLocaleString()),
    ...[balanced_accuracy, refused].map(percent),
  ]);
  return [
    [...new Set([...info.warnings, ...validation.warnings])].map((warning) => el("p.caution", warning)),
    verdictFacts(info),
    el("h2", "Held-out spectra"),
    facts([
      [info.classes.length ? "Balanced accuracy (95% interval)" : `${info.target} (95% interval)`, score(info)],
      ["Right on a changed bench", validation.changed_bench && percent(validation.changed_bench.right)],
      ["Refused", percent(validation.refused)],
      ["Spectra", validation.spectra.toLocaleString()],
      ["Patients", validation.groups.toLocaleString()],
      ["Range", span(info.range_cm1)],
      ["Laser", info.laser_nm && `${significant(info.laser_nm)} nm`],
      ["Data", info.simulated && "simulated"],
    ]),
    classRows.length > 0 && table(["Class", "#Spectra", "#Sensitivity", "#Specificity", "#Refused"], classRows),
    batchRows.length > 0 && table(["Batch", "#Patients", "#Spectra", "#Balanced accuracy", "#Refused"], batchRows),
    operatingPoints(validation.operating_points, onOperatingPoint),
    leftOutList(left_out),
  ];
}
