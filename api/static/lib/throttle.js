/**
 * A trigger for `job`, which runs once at a time, and once more if it was triggered meanwhile.
 * After each run it rests `restFactor` times as long as it took, so no stream can swamp the page.
 */
export function paced(job, leastRestMs = 50, restFactor = 2, mostRestMs = 1000) {
  let busy = false;
  let wanted = false;
  return async function trigger() {
    wanted = true;
    if (busy) return;
    busy = true;
    wanted = false;
    const startedAt = performance.now();
    try {
      await job();
    } catch (error) {
      // The banner already tells of a lost connection, and views refresh when it is back.
      if (error.status !== 0) throw error;
    } finally {
      const restMs = Math.min(restFactor * (performance.now() - startedAt), mostRestMs);
      setTimeout(() => {
        busy = false;
        if (wanted) trigger();
      }, Math.max(restMs, leastRestMs));
    }
  };
}
