// Stored history refers to buckets by index, so a change to either list needs a new version of its format.

/** Upper bounds of Prometheus's duration histogram, in seconds: from a local tool to one that waits on a person. */
export const BUCKETS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, Infinity];

/** The middle of a bucket is then within 4% of everything in it. */
const MAX_RATIO = 1.08;
const SHORTEST = 1e-5;
const LONGEST = 1e6;

/** Upper bounds of the buckets that calls are counted in. They divide `BUCKETS`, whose counts are exact sums of theirs. */
export const FINE_BUCKETS = [SHORTEST, ...BUCKETS.slice(0, -1), LONGEST, Infinity].flatMap((high, at, bounds) => {
  const low = bounds[at - 1];
  if (low === undefined || high === Infinity) return high;
  const parts = Math.ceil(Math.log(high / low) / Math.log(MAX_RATIO));
  return Array.from({ length: parts }, (_, part) => high * (low / high) ** ((parts - 1 - part) / parts));
});

/** For each of `FINE_BUCKETS`, the index of the one of `BUCKETS` that it is part of. */
export const COARSE_INDEX = FINE_BUCKETS.map((fine) => BUCKETS.findIndex((bound) => fine <= bound));

export function fineIndex(seconds: number): number {
  let low = 0;
  let high = FINE_BUCKETS.length - 1;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (seconds <= (FINE_BUCKETS[middle] as number)) high = middle;
    else low = middle + 1;
  }
  return low;
}
