import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect } from "vitest";

/** A process that has ended but has not been collected by its parent counts as gone. */
export function isRunning(pid: number) {
  if (process.platform === "win32") return canSignal(pid);
  // A slim Linux image has no `ps`.
  if (process.platform !== "linux")
    return /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout);
  try {
    return /^State:\s+[^ZX\s]/m.test(readFileSync(`/proc/${pid}/status`, "utf8"));
  } catch {
    return false;
  }
}

function canSignal(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

export const eventually = <T>(read: () => T) => expect.poll(read, { timeout: 20_000 });

/** The processes of a scripted server that have been greeted, oldest first. */
export const pidsOf = (server: { received(method: string): { pid: number }[] }) =>
  server.received("initialize").map(({ pid }) => pid);
