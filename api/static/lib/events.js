// What the page knows of the station, kept current by the event stream.

/** `lost` is true while the service cannot be reached, and `status` is then out of date. */
export const station = { status: null, session: null, lost: false };

const events = new EventTarget();
const emit = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

/**
 * "status": the state changed. "scan": a scan did, which the listener gets. "diagnosis", "verdict": some were stored.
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

const channel = new BroadcastChannel("station");

function receive({ data: [name, detail] }) {
  if (name === "unauthorised") return dispatchEvent(new Event(name));
  if (name === "opened") {
    // Another record, such as the demo's, may now be served at this address, and it reuses every id.
    if ((sessionStorage.record ??= detail.record) !== detail.record) {
      disconnect();
      sessionStorage.clear();
      return location.reload();
    }
    station.session = detail.session;
  }
  if (!station.session && name !== "lost") return;
  if (["opened", "status", "lost"].includes(name)) {
    Object.assign(station, { status: detail?.status ?? station.status, lost: name === "lost" });
    emit("status");
  }
  // A tab that nobody sees asks the service for nothing, and catches up when it is shown.
  if (!document.hidden && !["status", "lost"].includes(name)) emit(name === "opened" ? "connected" : name, detail);
}

export function disconnect() {
  channel.close();
}

/** All tabs of a browser share one stream, which a worker holds. */
export function connect() {
  channel.addEventListener("message", receive);
  if (window.SharedWorker) new SharedWorker("/static/lib/event-stream.js", { type: "module" });
  else import("./event-stream.js");
  document.addEventListener("visibilitychange", () => !document.hidden && station.status && !station.lost && emit("connected"));
}
