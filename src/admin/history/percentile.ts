import { BUCKETS, COARSE_INDEX, FINE_BUCKETS } from "../../telemetry/buckets.ts";

/** Each list may have holes, which count as 0. */
export interface Durations {
  /** The calls that ran, by each of `FINE_BUCKETS`. */
  fine: number[];
  /** From lines of version 1: every call, run or not, by each of `BUCKETS`. */
  coarse: number[];
}

/** Absorbs the rounding in sums of parts of calls. */
const EPSILON = 1e-9;

/** The nearest-rank percentile in milliseconds, or null if no call ran. */
export function percentile({ fine, coarse }: Durations, share: number): number | null {
  const isRough = coarse.length > 0;
  const buckets = isRough ? FINE_BUCKETS.map((_, at) => (fine[at] ?? 0) + partOf(coarse, at)) : fine;
  let rank = buckets.reduce((sum, calls) => sum + calls, 0) * share;
  for (let at = 0; at < buckets.length; at++) {
    const calls = buckets[at] ?? 0;
    if (calls > 0 && rank <= calls + EPSILON) {
      const [low, high] = [FINE_BUCKETS[at - 1] ?? 0, FINE_BUCKETS[at] ?? Infinity];
      const ms = 1000 * (high === Infinity ? low : low + (high - low) * (isRough ? rank / calls : 0.5));
      return Number(ms.toFixed(ms < 1 ? 5 : 2));
    }
    rank -= calls;
  }
  return null;
}

/** The calls of a coarse bucket that fall in one of its fine ones, taking them as evenly spread. */
function partOf(coarse: number[], fineAt: number): number {
  const at = COARSE_INDEX[fineAt] as number;
  const [calls, low, high] = [coarse[at] ?? 0, BUCKETS[at - 1] ?? 0, BUCKETS[at] as number];
  const [from, to] = [FINE_BUCKETS[fineAt - 1] ?? 0, FINE_BUCKETS[fineAt] as number];
  if (high === Infinity) return from === low ? calls : 0;
  return (calls * (to - from)) / (high - low);
}
