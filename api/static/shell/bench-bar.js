// The state of the bench, which every view shows.

import { el, setText } from "../lib/dom.js";
import { age, fixed, KIND_NAMES } from "../lib/format.js";
import { laserControls } from "./laser-controls.js";
import { onStatus, source, station } from "../lib/events.js";

const AGE_REFRESH_MS = 20_000;
const CALIBRATION_STATES = { missing: "None", expired: "Expired", failed: "Failed its check" };

// Each reading gives [text, tone, tooltip], or null to hide it.
function device(link) {
  if (!link.connected) return ["Not connected", "bad", link.error];
  return [link.model, "good", link.serial && `Serial number ${link.serial}`];
}

function spectrometer(status) {
  const link = status.devices.spectrometer;
  if (!link) return ["None", "caution"];
  const name = { replay: "Replayed file", folder: "Watched folder" }[source(status)];
  return name && link.connected ? [name, "good"] : device(link);
}

function calibration({ calibration: held, transfer_id }) {
  if (!held) return transfer_id && ["Transfer", "good"];
  const tooltip = held.at && `On ${held.standard}. It holds for ${held.max_age_h} h.`;
  if (held.state === "valid") return [age(held.at) + (held.intensity_id ? " + intensity" : "") + (transfer_id ? " + transfer" : ""), "good", tooltip];
  return [CALIBRATION_STATES[held.state] + (held.state === "expired" ? `, ${age(held.at)}` : ""), "bad", held.advice];
}

function model({ model: active }) {
  if (!active) return ["None", "caution"];
  return active.mismatch ? [`${active.name} does not fit`, "bad", active.mismatch] : [active.name, "good", active.classes.join(", ")];
}

function activity({ running, queued, training }) {
  const count = running?.total > 1 ? ` ${running.done}/${running.total}` : "";
  const parts = [
    running && (KIND_NAMES[running.kind] ?? running.kind) + count,
    queued && `${queued} queued`,
    training?.state === "running" && "Training",
  ];
  return [parts.filter(Boolean).join(", ") || "Idle", null, running?.sample];
}

const READINGS = {
  Spectrometer: spectrometer,
  Detector: ({ temperature_c }) => (temperature_c == null ? null : [`${fixed(temperature_c, 1)} °C`]),
  Stage: ({ devices }) => devices.stage && device(devices.stage),
  Calibration: calibration,
  Model: model,
  Activity: activity,
};

export function benchBar() {
  const values = Object.keys(READINGS).map(() => el("dd"));
  const cells = Object.keys(READINGS).map((name, index) => el("div", { hidden: true }, el("dt", name), values[index]));
  const readings = el("dl.readings", cells);
  const update = (status) => {
    readings.classList.toggle("stale", station.lost);
    Object.values(READINGS).forEach((read, index) => {
      const [text, tone, tooltip] = read(status) ?? [];
      cells[index].hidden = !text;
      setText(values[index], text ?? "");
      values[index].dataset.tone = tone ?? "";
      values[index].title = tooltip ?? "";
    });
  };
  onStatus(update);
  setInterval(() => station.status && update(station.status), AGE_REFRESH_MS);
  return el("section.bench", { "aria-label": "Bench" }, readings, laserControls());
}
