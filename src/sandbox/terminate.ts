// bubblewrap passes no signal on: when it ends, all that is inside is killed.
import { readdirSync, readFileSync } from "node:fs";

/** Sends SIGTERM to the server's processes, which alone have this temp folder. Returns whether there were any. */
export function terminateInside(temp: string): boolean {
  const terminate = (pid: string): boolean => {
    try {
      const variables = readFileSync(`/proc/${pid}/environ`, "utf8").split("\0");
      return variables.includes(`TMPDIR=${temp}`) && process.kill(Number(pid), "SIGTERM");
    } catch {
      // It has ended, or is another user's.
      return false;
    }
  };
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  return pids.map(terminate).includes(true);
}
