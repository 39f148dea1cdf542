// Make a transfer, so that this bench can use a model that was trained on another instrument.

import { get, remove, upload } from "../lib/api.js";
import { button, el, facts, fill } from "../lib/dom.js";
import { dateAndTime, fixed, percent, span } from "../lib/format.js";
import { onStatus } from "../lib/events.js";
import { dropZone } from "../components/drop-zone.js";
import { notify } from "../shell/notice.js";

const LISTED = 30;
const HOW =
  "Activate that model, and scan three or more standards or samples here. Tick those scans, then drop a file with the " +
  "same ones from the instrument that the model was trained on. They pair by sample id, or else in the order in which they were scanned.";

export function transferEvidence({ pairs, error_before, error_held_out, valid_range_cm1, offset_cm1, factor }) {
  const range = (values, digits) => `${fixed(Math.min(...values), digits)} to ${fixed(Math.max(...values), digits)}`;
  return facts([
    ["Pairs", pairs],
    ["Difference before", percent(error_before)],
    ["On held-out pairs", percent(error_held_out)],
    ["Valid over", span(valid_range_cm1)],
    ["Axis moved by", `${range(offset_cm1, 1)} cm⁻¹`],
    ["Correction", `× ${range(factor, 2)}`],
  ]);
}

/** `onChange(calibration)` gets a new transfer to review, or nothing once one is no longer used. */
export function transferPanel(onChange) {
  const scans = el("div.ticks.scroll");
  const stop = button(".writes", "Stop using the transfer", async () => {
    await remove("transfer");
    notify("Spectra are no longer transferred.");
    onChange();
  });
  const drop = dropZone("Drop the other instrument's file here, or choose it", async ([file]) => {
    const scan_id = [...scans.querySelectorAll(":checked")].map(({ value }) => value).reverse();
    if (file) onChange(await upload("transfer", file, { name: file.name, scan_id, accept: false }));
  });
  const ontoggle = async () => {
    const { items } = await get("scans", { kind: "scan", state: "completed", limit: LISTED });
    const ticks = items.map(({ id, sample, at }) => el("label", el("input", { type: "checkbox", value: id }), `${sample}, ${dateAndTime(at)}`));
    fill(scans, ticks.length ? ticks : el("p.empty", "Nothing has been scanned yet."));
  };
  onStatus(({ transfer_id }) => (stop.hidden = !transfer_id));
  const fold = el("details.fold", { ontoggle }, el("summary", "Use a model from another instrument"), el("p.hint", HOW), scans, drop);
  return el("section.card.transfer.writes", fold, stop);
}
