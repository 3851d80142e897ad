import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The CPU time of every thread of a state folder's host. It is no child of ours, so only Linux's /proc can tell. */
export function hostCpuMicros(stateDir: string): number {
  const [file] = globSync(join(stateDir, "host/*.json"));
  if (!file) throw new Error("No host is running.");
  const { pid } = JSON.parse(readFileSync(file, "utf8"));
  const threads = globSync(`/proc/${pid}/task/*/schedstat`);
  if (threads.length === 0) throw new Error(`The CPU time of process ${pid} cannot be read.`);
  return threads.reduce((sum, thread) => sum + Number.parseInt(readFileSync(thread, "utf8"), 10) / 1000, 0);
}
