// Frames for focusing. They are not stored, and the service ends the view if the page stops reading.

import { get, post, start } from "../lib/api.js";
import { Run } from "../lib/scan-follower.js";

const WAIT_S = 1;
const REST_MS = 60;

/** Resolves with the scan when the view has ended. Aborting `signal` ends it. */
export async function watchLive(exposure_s, signal, onFrame) {
  let { number } = await get("live");
  const run = new Run(await start("live", { exposure_s }), () => {});
  const abort = () => post(`scans/${run.scan.id}/abort`);
  if (signal.aborted) abort();
  else signal.addEventListener("abort", abort);
  try {
    while (!signal.aborted && !run.ended) {
      const frame = await get("live", { after: number, wait: WAIT_S });
      if (frame.number !== number && !signal.aborted) await onFrame(frame);
      number = frame.number;
      await new Promise((resolve) => setTimeout(resolve, REST_MS));
    }
  } finally {
    run.close();
  }
  return run.scan;
}
