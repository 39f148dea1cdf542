// Models scored on the station's own labelled scans.

import { get } from "../../lib/api.js";
import { button, el, fill, table } from "../../lib/dom.js";
import { counted, percent, significant } from "../../lib/format.js";

const ROWS = [
  ["Patients", ({ groups }) => groups],
  ["Verdicts right", ({ per_specimen }) => percent(per_specimen?.right)],
  ["Verdicts wrong", ({ per_specimen }) => percent(per_specimen?.wrong)],
  ["Inconclusive", ({ per_specimen }) => percent(per_specimen?.inconclusive)],
  ["Per spectrum", (metrics) => ("rmse" in metrics ? `RMSE ${significant(metrics.rmse, 3)}` : percent(metrics.balanced_accuracy))],
  ["Spectra refused", ({ refused }) => percent(refused)],
];

/** `columns` are pairs of a heading and its metrics. */
export function liveScoreTable({ scans, scans_seen_in_training: seen }, columns) {
  const leftOut = seen ? ` ${counted(seen, "scan")} known from training ${seen === 1 ? "is" : "are"} left out.` : "";
  if (!scans) return el("p.empty", `No new scan has a known class yet. Label scans as their results come in.${leftOut}`);
  const rows = ROWS.map(([name, shown]) => [name, ...columns.map(([, metrics]) => (metrics ? shown(metrics) : "–"))]);
  return [table(["", ...columns.map(([heading]) => `#${heading}`)], rows), el("p.hint", `On ${counted(scans, "labelled scan")}.${leftOut}`)];
}

/** A button, which gives way to the comparison of this model with the active one. */
export function modelComparison(id) {
  const element = el("div.comparison", { "aria-live": "polite" });
  const compare = async () => {
    const { active, candidate, specimens, changed } = await get(`models/${id}/comparison`);
    const rows = changed.map((each) => [el("a", { href: `#record/${each.scan_id}` }, each.sample), each.label, each.active, each.candidate]);
    fill(
      element,
      liveScoreTable(candidate, [["This model", candidate.metrics], ["Active model", active.metrics]]),
      el("p", `It would change ${changed.length} of ${counted(specimens, "verdict")}.`),
      rows.length > 0 && table(["Sample", "Known class", "Active model", "This model"], rows),
    );
  };
  return fill(element, button("", "Compare with the active model", compare));
}
