import { ENDINGS, type Ending, endingOf } from "../../telemetry/endings.ts";
import { OTHER } from "../../telemetry/meter.ts";
import { type Durations, percentile } from "./percentile.ts";

export interface Counts extends Durations {
  /** Calls by each of `ENDINGS`, with holes for none. */
  endings: number[];
}

/**
 * `Counts` as stored. `counts` has `endings` and, in version 1, `coarse` after them, without the zeros at the end.
 * `fine` alternates a bucket's index and its calls.
 */
export type Row = [key: string, counts: number[], fine?: number[] | undefined];

/** One line of history: the calls that ended in one process from `at` up to `until`. */
export interface Rollup {
  version: (typeof VERSIONS)[number];
  at: number;
  until: number;
  /** By `toolKey`. */
  tools: Row[];
  callers: Row[];
}

export const VERSION = 2;
export const VERSIONS = [1, VERSION] as const;
/** How many rows a line keeps by each of its rankings. */
const KEPT = 40;

export function toolKey(server: string, tool: string): string {
  return JSON.stringify([server, tool]);
}

export const noCounts = (): Counts => ({ endings: [], fine: [], coarse: [] });

function increase(list: number[], at: number, calls: number): void {
  list[at] = (list[at] ?? 0) + calls;
}

export function rowOf(key: string, outcomes: ReadonlyMap<string, number>, fine: number[] = []): Row {
  const endings: number[] = [];
  for (const [outcome, calls] of outcomes) increase(endings, ENDINGS.indexOf(endingOf(outcome)), calls);
  return stored(key, { endings, fine });
}

function stored(key: string, { endings, fine }: Omit<Counts, "coarse">): Row {
  const counts = Array.from(endings, (calls = 0) => calls);
  return fine.length > 0 ? [key, counts, fine.flatMap((calls, at) => [at, calls])] : [key, counts];
}

export function add(sum: Counts, [, counts, fine = []]: Row): Counts {
  for (const [at, calls] of counts.entries()) {
    if (calls === 0) continue;
    if (at < ENDINGS.length) increase(sum.endings, at, calls);
    else increase(sum.coarse, at - ENDINGS.length, calls);
  }
  for (let at = 0; at < fine.length; at += 2) increase(sum.fine, fine[at] ?? 0, fine[at + 1] ?? 0);
  return sum;
}

export function addRows(sums: Map<string, Counts>, rows: Row[]): void {
  for (const row of rows) add(sums.getOrInsertComputed(row[0], noCounts), row);
}

export function endingsOf({ endings }: Counts): Record<Ending | "calls" | "errors", number> {
  const by = Object.fromEntries(ENDINGS.map((ending, at) => [ending, endings[at] ?? 0])) as Record<Ending, number>;
  return {
    calls: endings.reduce((sum, calls) => sum + calls, 0),
    errors: by.toolError + by.timeout + by.crashed,
    ...by,
  };
}

const RANKINGS: ((counts: Counts) => number)[] = [
  (counts) => endingsOf(counts).calls,
  (counts) => endingsOf(counts).errors,
  (counts) => percentile(counts, 0.95) ?? 0,
];

/** Keeps the busiest, the most failing and the slowest, and sums the rest, so that a line's size is bounded. */
export function compact(sums: Map<string, Counts>, restKey: string = OTHER): Row[] {
  let rows = [...sums];
  if (rows.length > KEPT * RANKINGS.length) {
    const top = (rank: (counts: Counts) => number): string[] =>
      rows
        .map(([key, counts]) => ({ key, score: rank(counts) }))
        .sort((one, other) => other.score - one.score)
        .slice(0, KEPT)
        .map(({ key }) => key);
    const kept = new Set(RANKINGS.flatMap(top));
    const fewer = new Map<string, Counts>();
    addRows(
      fewer,
      rows.map(([key, counts]) => stored(kept.has(key) ? key : restKey, counts)),
    );
    rows = [...fewer];
  }
  return rows.map(([key, counts]) => stored(key, counts));
}
