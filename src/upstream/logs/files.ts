// Servers' logs on disk. Each process appends to files of its own, whose size and number are bounded.
import { hash } from "node:crypto";
import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { DAY_MS } from "../../util/duration.ts";
import { unlessMissing } from "../../util/line-files.ts";

export const MAX_FILE_BYTES = 256 * 1024;
export const MAX_FILES = 256;
export const MAX_FILES_OF_SERVER = 32;
const KEEP_MS = 7 * DAY_MS;
const NAME = /^([\da-f]{16})-\d+-[\da-f]{8}\.jsonl$/;

const origin = z.object({
  pid: z.int(),
  /** `stdio`, `serve`, or `command` for one such as `manifold doctor`. */
  mode: z.string().optional(),
  /** With its links followed. */
  config: z.string().optional(),
  client: z.string().optional(),
  project: z.string().optional(),
});
/** An `event` is the gateway's own remark, such as that the server has exited. */
const line = z.object({
  time: z.number().min(0).max(8e15),
  kind: z.enum(["stderr", "event"]),
  text: z.string(),
  /** The same in each window's copy of a shared process's line. */
  id: z.string().optional(),
});
/** One line of a file. */
export const logRecord = z.object({ version: z.literal(1), server: z.string(), origin, lines: z.array(line) });

/** The gateway process that ran the server. */
export type LogOrigin = z.output<typeof origin>;
export type LogLine = z.output<typeof line>;
export type LogRecord = z.output<typeof logRecord>;

export interface LogFile {
  path: string;
  serverId: string;
}

export function logsDir(stateDir: string): string {
  return join(stateDir, "logs");
}

/** Stands for a server's name in file names. As JSON, since UTF-8 would give every lone surrogate the same bytes. */
export function serverId(server: string): string {
  return hash("sha256", JSON.stringify(server)).slice(0, 16);
}

/** Each server's files are in the order in which they were begun. */
export async function listLogs(dir: string): Promise<LogFile[]> {
  return ((await readdir(dir).catch(unlessMissing)) ?? []).sort().flatMap((name) => {
    const serverId = NAME.exec(name)?.[1];
    return serverId ? { path: join(dir, name), serverId } : [];
  });
}

/** Deletes the files that are too old, and past the limits those that were last written longest ago. */
export async function pruneLogs(dir: string): Promise<void> {
  const dated = (await listLogs(dir)).map(async (file) => ({
    ...file,
    modified: (await stat(file.path).catch(unlessMissing))?.mtimeMs ?? 0,
  }));
  const keptOf = new Map<string, number>();
  let kept = 0;
  for (const { path, serverId, modified } of (await Promise.all(dated)).sort((a, b) => b.modified - a.modified)) {
    const own = keptOf.get(serverId) ?? 0;
    if (kept < MAX_FILES && own < MAX_FILES_OF_SERVER && modified > Date.now() - KEEP_MS) {
      keptOf.set(serverId, own + 1);
      kept++;
    } else await rm(path, { force: true });
  }
}
