// Windows has no process groups. A process keeps its parent's id after that has died, and ids are soon used again, so
// only the time at which it was made tells whose child it is.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { windowsProgram } from "./programs.ts";

/** The system stamps a process with a clock that ticks every 16 ms. */
const TICK_MS = 16;
const LIST_MS = 30_000;
const LIST =
  "Get-CimInstance Win32_Process | Where-Object CreationDate | ForEach-Object " +
  "{ '{0} {1} {2:o}' -f $_.ProcessId, $_.ParentProcessId, $_.CreationDate.ToUniversalTime() }";

/** A server's first process, and the time for which the id was its own, in milliseconds since the epoch. */
export interface Tree {
  pid: number;
  from: number;
  until?: number;
}

export interface ListedProcess {
  pid: number;
  parent: number;
  created: number;
}

export async function listProcesses(): Promise<ListedProcess[]> {
  const powershell = windowsProgram("System32", "WindowsPowerShell", "v1.0", "powershell.exe");
  const args = ["-NoProfile", "-NonInteractive", "-Command", LIST];
  const listing = promisify(execFile)(powershell, args, { windowsHide: true, timeout: LIST_MS });
  // PowerShell may wait for the end of its input.
  listing.child.stdin?.end();
  return [...(await listing).stdout.matchAll(/^(\d+) (\d+) (\S+)/gm)].map(([, pid, parent, created = ""]) => ({
    pid: Number(pid),
    parent: Number(parent),
    created: Date.parse(created),
  }));
}

/** The ids of what is left of a tree. */
export function membersOf({ pid, from, until }: Required<Tree>, processes: readonly ListedProcess[]): number[] {
  const members = new Set(
    processes.filter((each) => [each.pid, each.parent].includes(pid) && isBetween(each.created, from - TICK_MS, until)),
  );
  // A set's iterator also visits what is added meanwhile.
  for (const member of members) {
    for (const each of processes) if (each.parent === member.pid && each.created >= member.created) members.add(each);
  }
  return [...members].map((member) => member.pid);
}

function isBetween(time: number, from: number, until: number): boolean {
  return time >= from && time <= until;
}
