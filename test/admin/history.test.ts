import { appendFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { HOUR_MS, pruneHistory } from "../../src/admin/history/files.ts";
import { HistoryReader } from "../../src/admin/history/reader.ts";
import { Recorder } from "../../src/admin/history/recorder.ts";
import { overviewOf } from "../../src/admin/overview.ts";
import { BUCKETS, FINE_BUCKETS } from "../../src/telemetry/buckets.ts";
import { CallerCounts } from "../../src/telemetry/callers.ts";
import { Meter } from "../../src/telemetry/meter.ts";
import { readJsonLines, temporaryFolder } from "../support/index.ts";

beforeEach(() => void vi.useFakeTimers({ toFake: ["Date"], now: Date.UTC(2027, 0, 1, 22, 30) }));
afterEach(() => void vi.useRealTimers());

function recording(tools = 1) {
  const dir = temporaryFolder();
  const meters = Array.from({ length: tools }, (_, at) => new Meter("s", "tools/call", `t${at}`));
  const callers = new CallerCounts();
  const recorder = new Recorder({ meters, callers }, { dir, config: "c", process: "p" });
  const reader = new HistoryReader(dir);
  return {
    dir,
    meters,
    overview: (hours: number) => overviewOf(reader, hours * HOUR_MS),
    call(tool = 0, outcome = "ok", seconds = 0.002, admitted = true) {
      meters[tool]?.end(outcome, seconds, admitted);
      callers.add("local", outcome);
    },
    pass(ms: number) {
      vi.advanceTimersByTime(ms);
      recorder.flush();
    },
  };
}

test("each call counts once at every resolution, though its process never shut down", async () => {
  const { call, pass, overview } = recording();
  for (let minute = 1; minute <= 152; minute++) {
    call();
    pass(60_000);
  }
  for (const hours of [3, 48, 720]) expect((await overview(hours)).total.calls).toBe(152);
  expect((await overview(1)).total.calls).toBe(60);
});

test("a line is bounded, and keeps its totals and the tools that stand out", async () => {
  const { dir, call, pass, overview } = recording(5000);
  for (let tool = 0; tool < 4998; tool++) call(tool);
  call(4998, "timeout");
  call(4999, "ok", 20);
  pass(5000);
  const [line] = readJsonLines<{ tools: unknown[] }>(join(dir, readdirSync(dir)[0] as string));
  expect(line?.tools.length).toBeLessThan(122);
  const { total, failing, slowest } = await overview(1);
  expect([total.calls, failing[0]?.tool, slowest[0]?.tool]).toEqual([5000, "t4998", "t4999"]);
  expect(total.p50).toBeGreaterThan(1);
  expect(total.p50).toBeLessThan(2.5);
});

test("damaged lines are passed over, and old files are deleted", async () => {
  const { dir, call, pass, overview } = recording();
  call();
  pass(HOUR_MS);
  for (const name of readdirSync(dir)) appendFileSync(join(dir, name), '{"version":2}\n{"version":1,"at"');
  expect((await overview(720)).total.calls).toBe(1);
  const clockFile = join(temporaryFolder(), "clock.json");
  for (const [days, files] of [
    [1, 2],
    [2, 1],
    [28, 0],
  ] as const) {
    for (let day = 0; day < days; day++) {
      pass(24 * HOUR_MS);
      await pruneHistory(dir, clockFile);
    }
    expect(readdirSync(dir)).toHaveLength(files);
  }
});

test("a clock that jumps ahead and comes back loses no history, before or after", async () => {
  const { dir, call, pass, overview } = recording();
  const clockFile = join(temporaryFolder(), "clock.json");
  call();
  pass(HOUR_MS);
  const now = Date.now();
  pass(365 * 24 * HOUR_MS);
  await pruneHistory(dir, clockFile);
  vi.setSystemTime(now);
  call();
  pass(5000);
  expect((await overview(720)).total.calls).toBe(2);
});

test("percentiles are within 5% of the exact ones over the calls that ran, and Prometheus's buckets are exact", async () => {
  const spread = fc.integer({ min: -5000, max: 5000 }).map((power) => 10 ** (power / 1000));
  const seconds = fc.oneof(spread, fc.constantFrom(...FINE_BUCKETS.slice(0, -1), ...BUCKETS.slice(0, -1)));
  const calls = (...outcomes: string[]) => fc.tuple(fc.constantFrom(...outcomes), seconds);
  const ran = fc.array(calls("ok", "tool_error", "timeout", "cancelled"), {
    minLength: 1,
    maxLength: 300,
    size: "max",
  });
  const refused = fc.array(calls("denied", "over_limit", "unavailable", "cancelled", "input_required"));
  const property = fc.asyncProperty(ran, refused, async (ran, refused) => {
    const { call, pass, overview, meters } = recording();
    for (const [at, [outcome, seconds]] of ran.entries()) {
      call(0, outcome, seconds);
      if (at % 100 === 0) pass(200_000);
    }
    for (const [outcome, seconds] of refused) call(0, outcome, seconds, false);
    const all = [...ran, ...refused].map(([, seconds]) => BUCKETS.findIndex((bound) => seconds <= bound));
    expect(meters[0]?.totals().buckets).toEqual(BUCKETS.map((_, at) => all.filter((each) => each === at).length));
    pass(5000);
    const sorted = ran.map(([, seconds]) => seconds * 1000).sort((one, other) => one - other);
    for (const hours of [1, 720]) {
      const { total } = await overview(hours);
      for (const percent of [50, 95, 99] as const) {
        const exact = sorted[Math.ceil((sorted.length * percent) / 100) - 1] as number;
        // The shortest bucket has no lower bound.
        if (exact > 0.01) expect(Math.abs((total[`p${percent}`] ?? 0) / exact - 1)).toBeLessThan(0.045);
      }
    }
  });
  await fc.assert(property, { seed: 22, numRuns: 60 });
});

test("the buckets that stored history refers to stay where they are", () => {
  expect([FINE_BUCKETS.length, FINE_BUCKETS.indexOf(0.001), FINE_BUCKETS.indexOf(1)]).toEqual([342, 60, 156]);
});

test("tools rank by their speed, and one that was only refused has none", async () => {
  const { call, pass, overview } = recording(3);
  call(0, "ok", 1.05);
  call(1, "ok", 2.4);
  call(2, "denied");
  pass(5000);
  const { slowest, busiest, roughPercentiles } = await overview(1);
  expect(slowest.map(({ tool }) => tool)).toEqual(["t1", "t0"]);
  expect([busiest[2]?.p50, roughPercentiles]).toEqual([null, false]);
});

test("the rate is that of the last minute in every range", async () => {
  const { call, pass, overview } = recording();
  for (let second = 0; second < 120; second++) {
    for (const _ of [1, 2, 3]) call();
    pass(1000);
  }
  for (const hours of [0.1, 24, 720]) expect((await overview(hours)).callsPerSecond).toBe(3);
});

test("lines of both versions count together, and the percentiles are then called rough", async () => {
  const { dir, call, pass, overview } = recording();
  const at = Date.now();
  call(0, "ok", 10.2);
  pass(5000);
  const tools = [['["s","t0"]', [3, 0, 0, 0, 0, 0, 0, 3]]];
  const name = readdirSync(dir)[0]?.replace("-p.", "-old.") as string;
  appendFileSync(join(dir, name), `${JSON.stringify({ version: 1, at, until: at + 1, tools, callers: [] })}\n`);
  const { total, roughPercentiles } = await overview(1);
  expect([total.calls, total.p50, roughPercentiles]).toEqual([4, 2, true]);
  expect(total.p99).toBeCloseTo(10_500, -3);
});
