// The laser's state, arming, and the stop button.

import { post } from "../lib/api.js";
import { button, el, numberInput, numberOf, setText } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { clearNotice, notify } from "./notice.js";
import { onStatus, station } from "../lib/events.js";

const NEXT_KEY_MS = 300;

function describe(laser) {
  if (laser.control === "manual") return ["Laser switched by hand", "manual"];
  if (station.lost || laser.emission === "unknown") return ["Laser state unknown", "unknown"];
  if (laser.emission === "on") return [`Laser ON${laser.armed ? `, ${laser.power_mw} mW` : ""}`, "on"];
  return laser.armed ? [`Laser armed, ${laser.power_mw} mW`, "armed"] : ["Laser off, disarmed", "off"];
}

async function stop() {
  const { laser } = await post("stop", {}, { priority: "high" });
  if (laser?.control === "manual") notify("Stopped. Switch the laser off by hand.");
}

/** Only a click or the space bar arms. Enter never does, because every barcode ends with it. */
function armingControls(power) {
  let presses = 0;
  for (const name of ["keydown", "pointerdown"]) addEventListener(name, () => presses++, { capture: true });
  const arm = button("", "Arm", async ({ detail }) => {
    // A barcode may begin with a space, so nothing else may be pressed straight after.
    const before = presses;
    if (detail === 0) await new Promise((resolve) => setTimeout(resolve, NEXT_KEY_MS));
    if (presses !== before || !power.reportValidity()) return;
    clearNotice();
    await post("laser/arm", { power_mw: numberOf(power) });
  });
  const onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    notify("Enter does not arm the laser. Click Arm, or press the space bar on it.");
  };
  return el("div.row.writes", { hidden: true, onkeydown }, power, el("span.hint", "mW"), arm);
}

export function laserControls() {
  const state = el("span.laser", { hidden: true });
  const power = numberInput(null, { min: 0.001, required: true, "aria-label": "Laser power (mW)" });
  const arming = armingControls(power);
  onStatus(({ laser }) => {
    state.hidden = !laser;
    arming.hidden = laser?.control !== "automatic" || laser.armed;
    if (!laser) return;
    const [text, tone] = describe(laser);
    setText(state, text);
    state.dataset.tone = tone;
    state.title = laser.disarmed_because ? sentence(`disarmed: ${laser.disarmed_because}`) : "";
    if (laser.max_power_mw) power.max = laser.max_power_mw;
    if (laser.armed) power.value = laser.power_mw;
  });
  return el("div.row.laser-controls", state, arming, button(".stop.repeats.writes", "Stop", stop));
}
