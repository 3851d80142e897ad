import type { CallerStats, Stats, ToolStats } from "../../admin/model.ts";
import { LONGEST_RANGE_MS } from "../../admin/overview.ts";
import { UsageError } from "../../config/error.ts";
import { latency } from "../../dashboard/format.ts";
import { localDashboard } from "../local-dashboard.ts";
import { type Options, print, printJson, table } from "../output.ts";
import { moment } from "./audit/filter.ts";

const COUNTS = ["CALLS", "FAILED", "TOOL ERRORS", "TIMEOUTS", "CRASHES", "DENIALS"];

export async function stats(options: Options & { since: string }): Promise<void> {
  const now = Date.now();
  const range = now - Number(moment("--since", options.since));
  if (range <= 0 || range > LONGEST_RANGE_MS)
    throw new UsageError("--since must lie in the last 30 days, for which history is kept.");
  const { series: _, stepSeconds: __, ...summary } = await localDashboard(options).overview(range);
  if (options.json) return printJson(JSON.stringify(summary));
  const { total, busiest, slowest, failing, callers } = summary;
  const since = new Date(summary.since).toISOString();
  if (total.calls === 0) return print(`No calls since ${since}.`);
  const tools = (title: string, list: ToolStats[]): string[][] =>
    list.length === 0 ? [] : [[], heading(title), ...list.map((each) => row(nameOf(each), each))];
  print(
    table([
      heading(`SINCE ${since}`),
      row("all", total),
      ...tools("BUSIEST", busiest),
      ...tools("SLOWEST", slowest),
      ...tools("MOST FAILING", failing),
      [],
      ["CALLER", ...COUNTS],
      ...callers.map((each) => [each.caller, ...counts(each)]),
    ]),
  );
  print(
    summary.roughPercentiles
      ? "\nPercentiles are rough: an older release recorded part of this range, in wide buckets and with refused calls."
      : "\nPercentiles are within 5%, over the calls that ran.",
  );
}

function heading(title: string): string[] {
  return [title, ...COUNTS, "P50", "P95", "P99"];
}

function nameOf({ server, tool }: ToolStats): string {
  return server ? `${server}/${tool}` : tool;
}

function row(name: string, stats: Stats): string[] {
  const times = [stats.p50, stats.p95, stats.p99].map(latency);
  return [name, ...counts(stats), ...times];
}

function counts({ calls, errors, toolError, timeout, crashed, denied }: Stats | CallerStats): string[] {
  return [calls, errors, toolError, timeout, crashed, denied].map(String);
}
