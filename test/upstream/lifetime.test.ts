import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test, vi } from "vitest";
import { Reaper } from "../../src/platform/reaper.ts";
import { Lifetime } from "../../src/upstream/lifetime.ts";
import { posixTest } from "../support/posix.ts";

test("closing a pool cancels its timers, and leaves another pool's running", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [closed, open] = [new Lifetime(), new Lifetime()];
  const fired: string[] = [];
  closed.after(10, () => fired.push("before"));
  open.after(10, () => fired.push("other"));
  await closed.close();
  closed.after(10, () => fired.push("after"));
  expect(vi.getTimerCount()).toBe(1);
  vi.runAllTimers();
  expect(fired).toEqual(["other"]);
});

posixTest("each pool has a reaper of its own, which ends only that pool's processes", async () => {
  const [one, other] = [new Lifetime(), new Lifetime()].map((lifetime) => {
    const child = spawn("sleep", ["30"], { detached: true, stdio: "ignore" });
    onTestFinished(() => void child.kill());
    lifetime.shared(Reaper).add(child.pid);
    return { lifetime, child };
  });
  await Promise.all([one.lifetime.close(), once(one.child, "exit")]);
  expect([one.child.signalCode, other.child.signalCode]).toEqual(["SIGTERM", null]);
  other.lifetime.shared(Reaper).delete(other.child.pid);
  await other.lifetime.close();
  expect(other.child.signalCode).toBeNull();
});

test("a pause ends when its pool closes", async () => {
  const lifetime = new Lifetime();
  const paused = lifetime.pause(3_600_000);
  await lifetime.close();
  await expect(Promise.all([paused, lifetime.pause(3_600_000)])).resolves.toHaveLength(2);
});
