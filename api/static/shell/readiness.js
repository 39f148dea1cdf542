// What stands between the technician and a result. The service decides that, and the page adds only what the token may do.

import { on, source, station } from "../lib/events.js";

/** Why this page cannot trigger anything at all, as [headline, advice], or null. */
export function cannotTrigger(status) {
  const { ready, headline, advice } = status.readiness;
  const watching = (text) => (ready ? ["Watching", text] : [headline, advice]);
  if (source(status) === "folder") return watching("Save a spectrum into the watched folder, and its result appears here.");
  if (station.session.read_only) return watching("This token is read-only. Results appear here as they are measured.");
  return source(status) === null ? [headline, advice] : null;
}

/** An error that the bench's state caused is out of date once that state changes. Returns a function that ends the watch. */
export function whenOutdated(error, forget) {
  const state = () => JSON.stringify(station.status?.readiness);
  const [before, watch] = [state(), new AbortController()];
  if ([409, 507].includes(error.status)) on("status", () => state() !== before && forget(), watch.signal);
  if (error.status === 0) on("connected", forget, watch.signal);
  return () => watch.abort();
}
