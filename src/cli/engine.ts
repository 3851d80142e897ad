import { flushCompileCache } from "node:module";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const QUIET_MS = 400;
const QUIET_SHARE = 0.05;
/** A process that has used more is under load, and the collection would throw its optimized code away. */
const START_UP_CPU_MICROS = 1_000_000;

/**
 * Changes those of V8's guesses that are wrong for a relay. These flags are read afresh at each collection or
 * compilation, and so can be set while running; most cannot. Node's own modules load more slowly once flags have
 * changed, so this comes after the imports, but before the first call.
 */
export function tuneEngine(): void {
  // Lists, which are kept, are scanned by the same code as calls, so V8 would put calls in the old generation too.
  setFlagsFromString("--no-allocation-site-pretenuring");
  // The heap is small beside the buffers that pass through it, which would bring on a full collection every 30 MB.
  setFlagsFromString("--external-memory-accounted-in-global-limit");
  setFlagsFromString("--heap-growing-percent=300");
  // A call passes through more small functions than the compiler would inline.
  setFlagsFromString("--max-inlined-bytecode-size=1000 --max-inlined-bytecode-size-cumulative=4000");
}

/**
 * Gives back the young generation that start-up grew, at the first quiet moment. V8 would keep it for as long as a
 * window sits idle, and it is a quarter of the process's own memory.
 */
export function releaseStartUpMemory(): void {
  const before = performance.eventLoopUtilization();
  setTimeout(() => {
    if (process.cpuUsage().user > START_UP_CPU_MICROS) return;
    if (performance.eventLoopUtilization(before).utilization > QUIET_SHARE) return releaseStartUpMemory();
    // Node would write it at exit, which a client that kills its servers never allows.
    flushCompileCache();
    setFlagsFromString("--expose-gc");
    runInNewContext("gc")({ type: "major", execution: "sync", flavor: "last-resort" });
  }, QUIET_MS).unref();
}
