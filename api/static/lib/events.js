// What the page knows of the station, kept current by the event stream.

import { call, get, url } from "./api.js";

const RETRY_MS = 1000;
const HEARTBEAT_MS = 5000;
const HEARTBEAT_TIMEOUT_MS = 8000;

/** `lost` is true while the service cannot be reached, and `status` is then out of date. */
export const station = { status: null, session: null, lost: false };

const events = new EventTarget();
const emit = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

/**
 * "status": the state changed. "scan": a scan did, which the listener gets. "diagnosis": one was stored.
 * "connected": events may have been missed, so look again.
 */
export function on(names, listener, signal) {
  for (const name of names.split(" ")) events.addEventListener(name, (event) => listener(event.detail), { signal });
}

/** Calls `listener(status)` now, if the status is known, and at every change. */
export function onStatus(listener) {
  on("status", () => station.status && listener(station.status));
  if (station.status) listener(station.status);
}

/** "spectrometer", "replay", "folder" or null. */
export function source({ devices, calibration }) {
  return calibration ? "spectrometer" : (devices.spectrometer?.url.split(":")[0].toLowerCase() ?? null);
}

let stream, timer, recordSeal;

export function disconnect() {
  stream?.close();
  stream = null;
  clearTimeout(timer);
}

function lose() {
  disconnect();
  timer = setTimeout(connect, RETRY_MS);
  station.lost = true;
  emit("status");
}

// A pulled cable closes nothing, so the stream alone would look healthy.
async function beat() {
  const watched = stream;
  const answered = await call(url("session"), { signal: AbortSignal.timeout(HEARTBEAT_TIMEOUT_MS) }).catch(() => null);
  if (stream !== watched) return;
  if (answered) timer = setTimeout(beat, HEARTBEAT_MS);
  else lose();
}

export async function connect() {
  try {
    station.session = await get("session");
    const audit = await get("audit", { limit: 1 });
    // Another record, such as the demo's, may now be served at this address, and it reuses every id.
    recordSeal ??= audit.items[0]?.chain;
    if (recordSeal !== audit.items[0]?.chain) return location.reload();
  } catch (error) {
    if (error.status !== 401) lose();
    return;
  }
  disconnect();
  if (document.hidden) return;
  stream = new EventSource(url("events"));
  stream.addEventListener("status", ({ data }) => {
    Object.assign(station, { status: JSON.parse(data), lost: false });
    emit("status");
  });
  stream.addEventListener("status", () => emit("connected"), { once: true });
  stream.addEventListener("scan", ({ data }) => emit("scan", JSON.parse(data)));
  stream.addEventListener("diagnosis", () => emit("diagnosis"));
  stream.addEventListener("error", lose);
  timer = setTimeout(beat, HEARTBEAT_MS);
}

// A browser allows six connections to a host. Streams of forgotten tabs must not use up the one that Stop needs.
document.addEventListener("visibilitychange", () => (document.hidden ? disconnect() : connect()));
