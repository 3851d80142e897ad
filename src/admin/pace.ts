import { setTimeout as sleep } from "node:timers/promises";
import { writesSoFar } from "../audit/series.ts";

/**
 * Between slices of background work: leaves the event loop to calls for a moment, or for `busyMs` if they keep it busy.
 * Every call writes to the audit log, which tells their load from that of other background work.
 */
export async function yieldToCalls(busyMs: number, signal?: AbortSignal): Promise<void> {
  const [before, writes] = [performance.eventLoopUtilization(), writesSoFar()];
  const options = { ref: false, signal };
  await sleep(2, undefined, options);
  const isBusy = writesSoFar() > writes && performance.eventLoopUtilization(before).utilization > 0.3;
  if (isBusy) await sleep(busyMs, undefined, options);
}
