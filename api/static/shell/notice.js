// Short messages at the foot of the page.

import { ApiError } from "../lib/api.js";
import { button, el, fill } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { whenOutdated } from "./readiness.js";

const SHOWN_MS = 6000;
const region = document.querySelector("#notice");
let timer, stopWatching;

export function clearNotice() {
  clearTimeout(timer);
  stopWatching?.();
  fill(region);
}

export function notify(text) {
  clearNotice();
  fill(region, el("p", text));
  timer = setTimeout(clearNotice, SHOWN_MS);
}

/** It stays until it is dismissed or replaced. */
export function warn(text) {
  clearNotice();
  fill(region, el("p.bad", sentence(text), button(".quiet", "Dismiss", clearNotice)));
}

// Any refusal that a view does not show in its own place ends up here.
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof ApiError)) return;
  event.preventDefault();
  if (event.reason.status === 401) return;
  warn(event.reason.message);
  stopWatching = whenOutdated(event.reason, clearNotice);
});
