// What has been labelled so far.

import { el, table } from "../lib/dom.js";
import { counted } from "../lib/format.js";

/** `first(label)` gives the first cell of a class's row. */
export function labelledTable(items, first = (label) => label) {
  const rows = items.map(({ label, groups, scans, spectra }) => [first(label), ...[groups, scans, spectra].map((count) => count.toLocaleString())]);
  const orphans = items.reduce((sum, { scans_without_group }) => sum + scans_without_group, 0);
  return [
    table(["Class", "#Patients", "#Scans", "#Spectra"], rows, "Nothing is labelled yet."),
    orphans > 0 && el("p.caution", `${counted(orphans, "labelled scan")} without a patient. Training needs one, to validate on unseen patients.`),
  ];
}
