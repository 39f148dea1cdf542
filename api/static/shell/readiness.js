// What stands between the technician and a result.

import { sentence } from "../lib/format.js";
import { on, source, station } from "../lib/events.js";

const CALIBRATION_FAULTS = {
  missing: "The spectrometer is not calibrated",
  expired: "The calibration is too old",
  failed: "The calibration failed its drift check",
};

/** Why this page cannot trigger anything at all, as [headline, advice], or null. */
export function cannotTrigger(status) {
  if (source(status) === "folder") return ["Watching", "Save a spectrum into the watched folder, and its result appears here."];
  if (station.session.read_only) return ["Watching", "This token is read-only. Results appear here as they are measured."];
  if (source(status) === null) return ["No spectrometer", "This station works on files. Drop them in under Collect."];
  return null;
}

/** What to do before measuring, as [headline, advice], or null. */
export function nextStep(status) {
  const { obstacle, laser, calibration, model } = status;
  if (obstacle) return ["Not ready", sentence(obstacle)];
  if (laser?.control === "automatic" && !laser.armed) {
    return ["Laser not armed", `Give a power at the top right and press Arm. ${sentence(`disarmed: ${laser.disarmed_because}`)}`];
  }
  if (calibration && calibration.state !== "valid") {
    return ["Calibrate first", `${CALIBRATION_FAULTS[calibration.state]}, so spectra will be refused. Open Calibrate.`];
  }
  if (!model) return ["No model", "Spectra will be stored without a diagnosis. Train or add a model under Models."];
  return null;
}

/** An error that the bench's state caused is out of date once that state changes. Returns a function that ends the watch. */
export function whenOutdated(error, forget) {
  const state = () => JSON.stringify([station.lost, station.status && nextStep(station.status)]);
  const [before, watch] = [state(), new AbortController()];
  if ([0, 409, 507].includes(error.status)) on("status", () => !station.lost && state() !== before && forget(), watch.signal);
  if (error.status === 0) on("connected", forget, watch.signal);
  return () => watch.abort();
}
