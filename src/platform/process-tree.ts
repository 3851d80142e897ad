import { type ChildProcess, type ChildProcessWithoutNullStreams, execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { spawn } from "cross-spawn";
import { programFor, windowsProgram } from "./programs.ts";

const STDIN_GRACE_MS = 1000;
const TERM_GRACE_MS = 2000;
const TASKKILL_MS = 10_000;
const POLL_MS = 10;

/** Starts a server in a process group of its own, since the real server is often a grandchild (`npx`, `sh -c`). */
export function spawnTree(
  { command, args, cwd }: { command: string; args: readonly string[]; cwd: string },
  env: Record<string, string>,
  platform = process.platform,
): ChildProcessWithoutNullStreams {
  const windows = platform === "win32";
  // Clients leave this out of our environment, and cross-spawn would then look for cmd.exe in the working folder.
  if (windows) process.env.comspec ||= windowsProgram("System32", "cmd.exe");
  const options = { cwd, env, detached: !windows, windowsHide: true };
  return spawn(programFor(command, env, platform), args, options) as ChildProcessWithoutNullStreams;
}

/** Closes stdin, then sends TERM, then KILL, each only if something of the tree is still there. */
export async function endTree(child: ChildProcess, platform = process.platform): Promise<void> {
  const { pid } = child;
  if (!pid) return;
  const running = (): boolean => child.exitCode === null && child.signalCode === null;
  child.stdin?.end();
  await whileTrue(running, STDIN_GRACE_MS);
  if (platform === "win32") {
    if (!running()) return;
    const taskkill = windowsProgram("System32", "taskkill.exe");
    const options = { windowsHide: true, timeout: TASKKILL_MS };
    // A policy may forbid taskkill. The reaper then ends the rest.
    await promisify(execFile)(taskkill, ["/pid", String(pid), "/t", "/f"], options).catch(() => child.kill("SIGKILL"));
  } else if (signalGroup(pid, "SIGTERM")) {
    await whileTrue(() => signalGroup(pid, 0), TERM_GRACE_MS);
    signalGroup(pid, "SIGKILL");
  }
}

/** Whether the group had any member to signal. */
function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-group, signal);
  } catch {
    return false;
  }
}

async function whileTrue(condition: () => boolean, mostMs: number): Promise<void> {
  const end = performance.now() + mostMs;
  while (condition() && performance.now() < end) await sleep(POLL_MS);
}
