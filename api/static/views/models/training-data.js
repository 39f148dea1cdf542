// What has been labelled so far, and what a training leaves out.

import { el, table } from "../../lib/dom.js";
import { counted, sentence, spectra } from "../../lib/format.js";

const COUNTS = { "#Patients": ({ groups }) => groups.toLocaleString(), "#Scans": ({ scans }) => scans.toLocaleString(), "#Spectra": ({ spectra }) => spectra.toLocaleString() };

/** `first(label)` gives the first cell of a class's row, and `more` maps further headings to functions of the class. */
export function labelledTable(items, first = (label) => label, more = {}) {
  const columns = { Class: ({ label }) => first(label), ...COUNTS, ...more };
  const rows = items.map((item) => Object.values(columns).map((cell) => cell(item)));
  const orphans = items.reduce((sum, { scans_without_group }) => sum + scans_without_group, 0);
  return [
    table(Object.keys(columns), rows, "Nothing is labelled yet."),
    orphans > 0 && el("p.caution", `${counted(orphans, "labelled scan")} without a patient. Training needs one, to validate on unseen patients.`),
  ];
}

/** Each scan is linked to its record. */
export function leftOutList(leftOut) {
  if (!leftOut?.length) return null;
  const line = ({ scan_id, sample, spectra: count, reason }) => el("li", el("a", { href: `#record/${scan_id}` }, sample ?? `Record ${scan_id}`), `, ${spectra(count)}: ${sentence(reason)}`);
  return el("div.left-out", el("p.caution", "Left out of training"), el("ul.scroll", leftOut.map(line)));
}
