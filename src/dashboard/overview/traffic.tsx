import type { VNode } from "preact";
import type { Overview } from "../../admin/model.ts";
import { compact, count, integer, latency, percent } from "../format.ts";
import { ChartCard } from "./chart-card.tsx";

const RATE_UNITS = [
  [3600, "h"],
  [60, "min"],
] as const;

export function Traffic({ overview }: { overview: Overview }): VNode {
  const { series, total, stepSeconds, until } = overview;
  // The last point is still filling: its rate is over the time that it has had.
  const seconds = series.time.map((start) => Math.min(stepSeconds, Math.max(1, (until - start) / 1000)));
  // While it is empty it may only be unwritten, and must not look like a fall to zero.
  const unknown = series.calls.at(-1) === 0 ? series.calls.length - 1 : -1;
  // Wide points are drawn in a longer unit, in which a few calls are not a row of zeros.
  const [unitSeconds, unit] = RATE_UNITS.find(([size]) => stepSeconds >= size) ?? [1, "s"];
  const rate = (calls: number): string => `${compact(calls)}/${unit}`;
  const rates = (counts: number[]): (number | null)[] =>
    counts.map((n, at) => (at === unknown ? null : (n * unitSeconds) / (seconds[at] ?? stepSeconds)));
  const calls = rates(series.calls);
  const counted = (key: "ok" | "denied" | "toolError" | "timeout" | "crashed") => ({
    values: rates(series[key]),
    total: integer(total[key]),
  });
  return (
    <div class="thirds">
      <ChartCard
        title="Calls a second"
        figure={compact(overview.callsPerSecond)}
        note="in the last minute"
        time={series.time}
        format={rate}
        lines={[
          { label: "All", colour: "accent", values: calls, total: integer(total.calls), filled: true },
          { label: "Denied", colour: "info", ...counted("denied") },
        ]}
      />
      <ChartCard
        title="Errors"
        figure={percent(total.errors, total.calls)}
        note={`${count(total.errors, "call")} failed`}
        time={series.time}
        format={rate}
        lines={[
          { label: "Tool error", colour: "bad", ...counted("toolError"), filled: true },
          { label: "Timeout", colour: "warn", ...counted("timeout") },
          { label: "Crashed", colour: "quiet", ...counted("crashed") },
        ]}
      />
      <ChartCard
        title="Latency"
        figure={latency(total.p95)}
        note={overview.roughPercentiles ? "at p95, roughly (older history)" : "at p95"}
        time={series.time}
        format={latency}
        logarithmic
        lines={[
          { label: "p50", colour: "good", values: series.p50, total: latency(total.p50) },
          { label: "p95", colour: "accent", values: series.p95, total: latency(total.p95) },
          { label: "p99", colour: "quiet", values: series.p99, total: latency(total.p99) },
        ]}
      />
    </div>
  );
}
