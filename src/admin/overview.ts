import { COARSEST, FINEST, floorTo, TIERS } from "./history/files.ts";
import { percentile } from "./history/percentile.ts";
import { add, addRows, type Counts, endingsOf, noCounts } from "./history/rollup.ts";
import type { CallerStats, Overview, Stats, ToolStats } from "./model.ts";
import type { Records } from "./records.ts";

export const LONGEST_RANGE_MS = COARSEST.keep;
const MAX_POINTS = 360;
const RECENT_MS = 60_000;
const MAX_TOOLS = 10;
const MAX_CALLERS = 50;

export async function overviewOf(history: Records["history"], rangeMs: number): Promise<Overview> {
  const tier = TIERS.find(({ keep }) => rangeMs <= keep) ?? COARSEST;
  const step = tier.step * Math.ceil(rangeMs / tier.step / MAX_POINTS);
  const until = Date.now();
  const since = floorTo(step, until - rangeMs);
  const points = Array.from({ length: Math.floor((until - since) / step) + 1 }, noCounts);
  const all = noCounts();
  const byTool = new Map<string, Counts>();
  const byCaller = new Map<string, Counts>();
  for (const rollup of await history.since(since, tier)) {
    const point = points[Math.floor((rollup.at - since) / step)];
    if (!point) continue;
    for (const sum of [point, all]) rollup.tools.reduce(add, sum);
    addRows(byTool, rollup.tools);
    addRows(byCaller, rollup.callers);
  }
  const total = statsOf(all);
  const stats = points.map(statsOf);
  const columns = (Object.keys(total) as (keyof Stats)[]).map((key) => [key, stats.map((each) => each[key])]);
  const tools = [...byTool].map(([key, counts]): ToolStats => {
    const [server, tool] = JSON.parse(key);
    return { server, tool, ...statsOf(counts) };
  });
  const callers = [...byCaller].map(([caller, counts]): CallerStats => ({ caller, ...endingsOf(counts) }));
  // Lines of version 1 give a duration even to what was only ever refused.
  const ran = tools.filter(({ calls, denied }) => calls > denied);
  return {
    since,
    until,
    stepSeconds: step / 1000,
    series: { time: points.map((_, at) => since + at * step), ...Object.fromEntries(columns) },
    total,
    callsPerSecond: await recentRate(history, until),
    roughPercentiles: all.coarse.length > 0,
    busiest: top(tools, ({ calls }) => calls, MAX_TOOLS),
    slowest: top(ran, ({ p95 }) => p95 ?? 0, MAX_TOOLS),
    failing: top(tools, ({ errors }) => errors, MAX_TOOLS),
    callers: top(callers, ({ calls }) => calls, MAX_CALLERS),
  };
}

/** Read from the finest tier, since a point of a long range may be hours wide. */
async function recentRate(history: Records["history"], until: number): Promise<number> {
  const since = floorTo(FINEST.step, until - RECENT_MS);
  const rows = (await history.since(since, FINEST)).flatMap(({ at, tools }) => (at <= until ? tools : []));
  return (1000 * endingsOf(rows.reduce(add, noCounts())).calls) / (until - since);
}

function statsOf(counts: Counts): Stats {
  const at = (share: number): number | null => percentile(counts, share);
  return { ...endingsOf(counts), p50: at(0.5), p95: at(0.95), p99: at(0.99) };
}

function top<T>(all: T[], score: (each: T) => number, most: number): T[] {
  return all
    .filter((each) => score(each) > 0)
    .sort((one, other) => score(other) - score(one))
    .slice(0, most);
}
