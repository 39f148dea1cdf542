import { beginWork } from "./activity.js";

/** What a job returns to run again after its rest. */
export const REPEAT = Symbol();

/**
 * A trigger for `job`, which runs once at a time, and once more if it was triggered meanwhile.
 * After each run it rests `restFactor` times as long as it took, so no stream can swamp the page.
 */
export function paced(job, leastRestMs = 50, restFactor = 2, mostRestMs = 1000) {
  let busy = false;
  /** While a run is wanted, what ends it as the page's work. */
  let wanted = null;
  return async function trigger() {
    wanted ??= beginWork();
    if (busy) return;
    busy = true;
    const endWork = wanted;
    wanted = null;
    const startedAt = performance.now();
    let outcome;
    try {
      outcome = await job();
    } catch (error) {
      // The banner already tells of a lost connection, and views refresh when it is back.
      if (error.status !== 0) throw error;
    } finally {
      endWork();
      const restMs = Math.min(restFactor * (performance.now() - startedAt), mostRestMs);
      setTimeout(() => {
        busy = false;
        if (wanted || outcome === REPEAT) trigger();
      }, Math.max(restMs, leastRestMs));
    }
  };
}
