import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Timeout, timeoutSignal, withTimeout } from "../../src/util/timeout.ts";

let suspendedMs = 0;

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"], now: 0 });
  suspendedMs = 0;
  vi.spyOn(performance, "now").mockImplementation(() => Date.now() + suspendedMs);
});
afterEach(() => {
  vi.restoreAllMocks();
  vi.useRealTimers();
});

test("a timeout that fires on time expires at once", () => {
  const expire = vi.fn();
  new Timeout(expire, 5000);
  vi.advanceTimersByTime(5000);
  expect(expire).toHaveBeenCalledOnce();
});

test("after a suspension, a timeout runs its length again and then expires", async () => {
  const signal = timeoutSignal(5000);
  const waited = withTimeout(new Promise(() => {}), { milliseconds: 5000, fallback: () => Date.now() });
  suspendedMs = 3_600_000;
  await vi.advanceTimersByTimeAsync(9999);
  expect(signal.aborted).toBe(false);
  await vi.advanceTimersByTimeAsync(1);
  expect([signal.aborted, await waited]).toEqual([true, 10_000]);
});

test("a process that is always behind still times out", () => {
  const expire = vi.fn();
  new Timeout(expire, 1000);
  for (let round = 0; round < 4; round++) {
    suspendedMs += 500;
    vi.advanceTimersToNextTimer();
  }
  expect(expire).toHaveBeenCalledOnce();
});
