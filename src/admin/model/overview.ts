import type { Ending } from "../../telemetry/endings.ts";

export type { Ending };

export interface OverviewApi {
  /** `?range=SECONDS`, 900 by default and 30 days at most. */
  "GET /api/overview": Overview;
}

/** Percentiles are in milliseconds, over the calls that ran, and null where none did. They are within 5%. */
export interface Stats extends Record<Ending, number> {
  calls: number;
  /** `toolError + timeout + crashed`. */
  errors: number;
  p50: number | null;
  p95: number | null;
  p99: number | null;
}

export type ToolStats = Stats & { server: string; tool: string };
export type CallerStats = Record<Ending | "calls" | "errors", number> & { caller: string };

export interface Overview {
  since: number;
  until: number;
  /** The width of one point. Counts are for a point: divide by this for a rate. */
  stepSeconds: number;
  /** Columns of one length, oldest first, without gaps. `time` is each point's start; the last is still filling. */
  series: { time: number[] } & { [Key in keyof Stats]: Stats[Key][] };
  total: Stats;
  /** Over the last minute, whatever the range. */
  callsPerSecond: number;
  /** The range has history of version 1, whose buckets are wide and hold refused calls too. */
  roughPercentiles: boolean;
  /** The first ten of each, by calls, by p95 and by errors. */
  busiest: ToolStats[];
  slowest: ToolStats[];
  failing: ToolStats[];
  /** The fifty busiest. */
  callers: CallerStats[];
}
