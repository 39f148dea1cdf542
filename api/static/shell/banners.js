// What must not be missed, whichever view is open. None is modal, so Stop stays within reach.

import { post } from "../lib/api.js";
import { button, el, setText } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { on, station } from "../lib/events.js";

const LOST = "Connection to the service lost. Trying again… What is shown may be out of date.";

export function banners() {
  const fault = el("p.banner.bad", { hidden: true });
  const request = el("span");
  const answer = (action) => () => post(`scans/${station.status.running.id}/${action}`);
  const buttons = [button(".writes", "Cancel", answer("abort")), button(".primary.writes", "Continue", answer("continue"))];
  const prompt = el("div.banner.prompt", { hidden: true }, request, buttons);
  const waiting = el("p.banner.waiting", { hidden: true });
  const alarmText = el("span");
  const alarm = el("p.banner.alarm", { hidden: true }, alarmText, el("a", { href: "#monitor" }, "Details"));
  on("status", () => {
    const { status, lost } = station;
    const trouble = lost ? LOST : status.obstacle ? `${status.readiness.headline}. ${status.readiness.advice}` : status.laser?.fault;
    fault.hidden = !trouble;
    setText(fault, trouble ? sentence(trouble) : "");
    prompt.hidden = lost || !status.running?.prompt;
    waiting.hidden = lost || !status.laser?.waiting_for;
    setText(waiting, waiting.hidden ? "" : sentence(status.laser.waiting_for));
    alarm.hidden = lost || !status.alarms.length;
    setText(alarmText, alarm.hidden ? "" : status.alarms.map(({ message }) => message).join(" "));
    setText(request, status?.running?.prompt ?? "");
  });
  return el("div", { "aria-live": "assertive" }, fault, alarm, waiting, prompt);
}
