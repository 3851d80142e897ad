import { describeProcess } from "../platform/process-info.ts";
import { PARENT_AT_LAUNCH } from "./parent.ts";

const POLL_MS = 500;
/** A process that only passes its own stdin on: npm, or a shell that runs a command without a pipe or redirection. */
const LAUNCHER = /^(npm (exec|run)\b.*|\S*\b(ba|da|z)?sh -\w*c [^|<]*)$/;

/** Resolves when the process that started the gateway has gone. Stdin does not end if another holds the pipe too. */
export function clientDied(): Promise<void> {
  const parent = PARENT_AT_LAUNCH;
  const watched = [parent];
  void addThoseBehindLaunchers(watched, parent);
  return new Promise((resolve) => {
    setInterval(() => (process.ppid !== parent || !watched.every(isAlive)) && resolve(), POLL_MS).unref();
  });
}

/** Stops at the client: whatever started that may well exit before it. Where there is no `ps`, adds nothing. */
async function addThoseBehindLaunchers(watched: number[], pid: number): Promise<void> {
  const described = await describeProcess(pid);
  if (!described || !LAUNCHER.test(described.command)) return;
  watched.push(described.parent);
  await addThoseBehindLaunchers(watched, described.parent);
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ESRCH";
  }
}
