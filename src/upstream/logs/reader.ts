import { realpath, stat } from "node:fs/promises";
import { linesForward, unlessMissing } from "../../util/line-files.ts";
import { type LogLine, type LogOrigin, type LogRecord, listLogs, logRecord, logsDir, serverId } from "./files.ts";

/** More lines than one server's files can hold. */
const MAX_SEEN = 200_000;

export type LogEntry = Omit<LogLine, "id"> & LogOrigin;

/** Reads one server's log, as all processes have written it, or those of one config. */
export class LogReader {
  private offsets = new Map<string, number>();
  private readonly seen = new Set<string>();
  private readonly dir: string;
  private readonly id: string;
  private readonly config: Promise<string> | undefined;

  constructor(stateDir: string, server: string, config?: string) {
    this.dir = logsDir(stateDir);
    this.id = serverId(server);
    // A config that is not a file is stored as "".
    this.config = config === undefined ? undefined : realpath(config).catch(() => "");
  }

  /** The lines that no earlier call has returned, in time order. */
  async read(): Promise<LogEntry[]> {
    const config = await this.config;
    const entries: LogEntry[] = [];
    const offsets = new Map<string, number>();
    for (const { path, serverId } of await listLogs(this.dir)) {
      if (serverId !== this.id) continue;
      const from = this.offsets.get(path) ?? 0;
      offsets.set(path, from);
      if (((await stat(path).catch(unlessMissing))?.size ?? 0) <= from) continue;
      for await (const { lines: records, end } of linesForward(path, from)) {
        offsets.set(path, end);
        for (const { origin, lines } of records.flatMap(parsed)) {
          if (config === undefined || origin.config === config)
            for (const { id, ...line } of lines) if (!id || this.isNew(id)) entries.push({ ...line, ...origin });
        }
      }
    }
    this.offsets = offsets;
    return entries.sort((a, b) => a.time - b.time);
  }

  private isNew(id: string): boolean {
    const { seen } = this;
    if (seen.has(id)) return false;
    if (seen.add(id).size > MAX_SEEN) for (const old of [...seen].slice(0, MAX_SEEN / 2)) seen.delete(old);
    return true;
  }
}

/** The servers that have a log. */
export async function loggedServers(stateDir: string): Promise<string[]> {
  const names = new Map<string, string>();
  for (const { path, serverId } of await listLogs(logsDir(stateDir))) {
    if (names.has(serverId)) continue;
    const [record] = parsed((await linesForward(path).next()).value?.lines[0] ?? "");
    if (record) names.set(serverId, record.server);
  }
  return [...names.values()];
}

/** Nothing for a line that is damaged, or has another version. */
function parsed(text: string): LogRecord[] {
  try {
    return [logRecord.parse(JSON.parse(text))];
  } catch {
    return [];
  }
}
