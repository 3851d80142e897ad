import { join } from "node:path";
import { CLOCK_FILE, readExpiry } from "../state/expiry.ts";
import { DAY_MS } from "../util/duration.ts";
import { listSeries, readHeader, startOf } from "./parts.ts";

/** The start of the UTC day of this time. Retention deletes whole days. */
export function startOfDay(time: number): string {
  return new Date(Math.floor(time / DAY_MS) * DAY_MS).toISOString();
}

/** The start of the oldest day that is kept. The clock file lies with the log, which may outlive the state folder. */
export async function cutoff(dir: string, retain: number): Promise<string> {
  const expiry = await readExpiry(join(dir, CLOCK_FILE), () => openingTimes(dir));
  return startOfDay(Math.max(0, expiry(retain)));
}

async function openingTimes(dir: string): Promise<number[]> {
  const times: number[] = [];
  for (const part of [...(await listSeries(dir)).values()].flat()) {
    const header = await readHeader(part);
    if (header) times.push(Date.parse(header.time));
  }
  return times;
}

/**
 * The files that were opened before `before` under this config. A file is only written on the day it was opened, so
 * no process will write to these again. Other configs that share the folder keep their files.
 */
export async function expiredFiles(dir: string, before: string, configPath: string | undefined): Promise<string[]> {
  const expired: string[] = [];
  for (const [series, parts] of await listSeries(dir)) {
    if (startOf(series) >= before) break;
    for (const part of parts) {
      const header = await readHeader(part);
      if (!header) continue;
      if (header.time >= before || header.configPath !== configPath) break;
      expired.push(part.path);
    }
  }
  return expired;
}
