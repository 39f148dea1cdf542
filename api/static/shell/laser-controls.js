// The laser's state, arming, and the stop button.

import { post } from "../lib/api.js";
import { button, el, form, numberInput, numberOf, setText } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { clearNotice, notify } from "./notice.js";
import { onStatus, station } from "../lib/events.js";

function describe(laser) {
  if (laser.control === "manual") return ["Laser switched by hand", "manual"];
  if (station.lost || laser.emission === "unknown") return ["Laser state unknown", "unknown"];
  if (laser.emission === "on") return [`Laser ON${laser.armed ? `, ${laser.power_mw} mW` : ""}`, "on"];
  return laser.armed ? [`Laser armed, ${laser.power_mw} mW`, "armed"] : ["Laser off, disarmed", "off"];
}

async function stop() {
  const { laser } = await post("stop");
  if (laser?.control === "manual") notify("Stopped. Switch the laser off by hand.");
}

export function laserControls() {
  const state = el("span.laser", { hidden: true });
  const power = numberInput(null, { min: 0.001, required: true, "aria-label": "Laser power (mW)" });
  const arm = async () => {
    clearNotice();
    await post("laser/arm", { power_mw: numberOf(power) });
  };
  const arming = form(".row.writes", arm, power, el("span.hint", "mW"), el("button", "Arm"));
  arming.hidden = true;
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
  return el("div.row.laser-controls", state, arming, button(".stop.writes", "Stop", stop));
}
