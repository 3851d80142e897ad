import { setTimeout as sleep } from "node:timers/promises";

/** Between slices of background work: leaves the event loop to calls for a moment, or for `busyMs` if they keep it busy. */
export async function yieldToCalls(busyMs: number, signal?: AbortSignal): Promise<void> {
  const before = performance.eventLoopUtilization();
  const options = { ref: false, signal };
  await sleep(2, undefined, options);
  if (performance.eventLoopUtilization(before).utilization > 0.3) await sleep(busyMs, undefined, options);
}
