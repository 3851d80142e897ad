import { appendFileSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { CLOCK_FILE } from "../../state/expiry.ts";
import { log } from "../../telemetry/log.ts";
import { OTHER } from "../../telemetry/meter.ts";
import type { Metrics } from "../../telemetry/metrics.ts";
import { FINEST, fileName, floorTo, HOUR_MS, pruneHistory, TIERS, type Tier } from "./files.ts";
import { addRows, type Counts, compact, type Rollup, type Row, rowOf, toolKey, VERSION } from "./rollup.ts";

/** A clock that is set back by less is waited for. */
const MAX_AHEAD_MS = 60_000;

interface Unwritten {
  at: number;
  tools: Map<string, Counts>;
  callers: Map<string, Counts>;
}

/** Appends to the history what the metrics have counted since the last flush. Writes nothing while no call ends. */
export class Recorder {
  private readonly unwritten = new Map<Tier, Unwritten>();
  private flushedAt = Date.now();
  private prunedAt = Number.NEGATIVE_INFINITY;
  /** How often the clock has been set back. */
  private setBacks = 0;
  private failing = false;
  private timer: NodeJS.Timeout | undefined;
  private readonly metrics: Pick<Metrics, "meters" | "callers">;
  private readonly target: { dir: string; config: string; process: string };

  constructor(metrics: Pick<Metrics, "meters" | "callers">, target: { dir: string; config: string; process: string }) {
    this.metrics = metrics;
    this.target = target;
  }

  start(): void {
    const tick = (): void => {
      this.flush();
      this.prune();
      this.start();
    };
    // A timer can fire early. Going by the last flush, not the clock, keeps the next step's calls out of this one.
    const left = floorTo(FINEST.step, this.flushedAt) + FINEST.step - Date.now();
    this.timer = setTimeout(tick, Math.max(0, Math.min(left, FINEST.step))).unref();
  }

  /** Writes all that is unwritten. Synchronous, so that it can run at exit. */
  stop(): void {
    clearTimeout(this.timer);
    this.flush(TIERS);
  }

  /** Writes the tiers whose step is over, and those named. */
  flush(due: readonly Tier[] = [FINEST]): void {
    if (Date.now() < this.flushedAt - MAX_AHEAD_MS) this.followClockBack();
    const since = this.flushedAt;
    // A reader tells lines apart by `until`, so it must rise even when the clock does not.
    this.flushedAt = Math.max(Date.now(), since + 1);
    const callers = [...this.metrics.callers.take()].map(([caller, outcomes]) => rowOf(caller, outcomes));
    const tools = callers.length > 0 ? this.takeTools() : [];
    for (const tier of TIERS) {
      const at = floorTo(tier.step, since);
      if (callers.length > 0 && !this.unwritten.has(tier))
        this.unwritten.set(tier, { at, tools: new Map(), callers: new Map() });
      const sums = this.unwritten.get(tier);
      if (!sums) continue;
      addRows(sums.tools, tools);
      addRows(sums.callers, callers);
      if (due.includes(tier) || this.flushedAt >= sums.at + tier.step) this.write(tier, sums);
    }
  }

  /** Goes on under another name, so that `until` may fall. Else all later calls would be filed in the future. */
  private followClockBack(): void {
    for (const [tier, sums] of this.unwritten) this.write(tier, sums);
    this.setBacks++;
    this.flushedAt = Date.now();
  }

  private takeTools(): Row[] {
    return this.metrics.meters.flatMap((meter) => {
      const { server, method, tool } = meter.labels;
      const recent = meter.take();
      return recent ? [rowOf(toolKey(server, tool || method), recent.outcomes, recent.durations)] : [];
    });
  }

  private write(tier: Tier, { at, ...sums }: Unwritten): void {
    const { dir, config } = this.target;
    const process = this.target.process + (this.setBacks > 0 ? `-${this.setBacks}` : "");
    const tools = compact(sums.tools, toolKey(OTHER, OTHER));
    const rollup: Rollup = { version: VERSION, at, until: this.flushedAt, tools, callers: compact(sums.callers) };
    // A write that failed may have left part of a line.
    const line = `${this.failing ? "\n" : ""}${JSON.stringify(rollup)}\n`;
    this.unwritten.delete(tier);
    try {
      mkdirSync(dir, { recursive: true, mode: 0o700 });
      appendFileSync(join(dir, fileName(tier, at, config, process)), line, { mode: 0o600 });
      this.failing = false;
    } catch (error) {
      if (!this.failing) log.warn("The dashboard's history cannot be written.", { dir, error });
      this.failing = true;
    }
  }

  /** Deletes old files, every process's, unless that was done within the hour. */
  private prune(): void {
    if (performance.now() - this.prunedAt < HOUR_MS) return;
    this.prunedAt = performance.now();
    const { dir } = this.target;
    pruneHistory(dir, join(dirname(dir), CLOCK_FILE)).catch((error) =>
      log.warn("Old history could not be deleted.", { dir, error }),
    );
  }
}
