import { randomBytes } from "node:crypto";
import { appendFile, constants, mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { DAY_MS } from "../../util/duration.ts";
import { unlessMissing } from "../../util/line-files.ts";
import { type LogLine, type LogOrigin, type LogRecord, logsDir, MAX_FILE_BYTES, pruneLogs, serverId } from "./files.ts";

/** A flood in one window must not push out the logs of the others. */
const MAX_OWN_FILES = 4;
/** So many of the longest lines fit in a file, even with every character escaped. */
const LINES_IN_A_RECORD = 32;
/** Creates no file: one that has been pruned must not come back, since a follower knows its former length. */
const APPEND = constants.O_WRONLY | constants.O_APPEND;

/** Appends one process's log of one server. Calls of `append` must not overlap. */
export class LogWriter {
  /** Oldest first. */
  private readonly paths: string[] = [];
  private room = 0;
  private begunAt = 0;
  private readonly dir: string;
  private readonly server: string;

  constructor(stateDir: string, server: string) {
    this.dir = logsDir(stateDir);
    this.server = server;
  }

  async append(origin: LogOrigin, lines: readonly LogLine[]): Promise<void> {
    let [text, bytes] = ["", 0];
    for (let at = 0; at < lines.length; at += LINES_IN_A_RECORD) {
      const some = lines.slice(at, at + LINES_IN_A_RECORD);
      const record = `${JSON.stringify({ version: 1, server: this.server, origin, lines: some } satisfies LogRecord)}\n`;
      const size = Buffer.byteLength(record);
      if (bytes > 0 && bytes + size > MAX_FILE_BYTES) {
        await this.write(text, bytes);
        [text, bytes] = ["", 0];
      }
      text += record;
      bytes += size;
    }
    await this.write(text, bytes);
  }

  private async write(text: string, bytes: number): Promise<void> {
    const path = this.paths.at(-1);
    const room = this.room - bytes;
    // A write that fails may leave half a line, so the next one begins a file.
    this.room = 0;
    // Files expire whole, so none is kept young for ever by a trickle of lines.
    const fits = path && room >= 0 && Date.now() - this.begunAt < DAY_MS;
    if (fits && (await appendFile(path, text, { flag: APPEND }).then(() => true, unlessMissing))) this.room = room;
    else await this.begin(text, bytes);
  }

  private async begin(text: string, bytes: number): Promise<void> {
    // Readers order a writer's files by name.
    this.begunAt = Math.max(Date.now(), this.begunAt + 1);
    const path = join(this.dir, `${serverId(this.server)}-${this.begunAt}-${randomBytes(4).toString("hex")}.jsonl`);
    this.paths.push(path);
    for (const old of this.paths.splice(0, this.paths.length - MAX_OWN_FILES)) await rm(old, { force: true });
    await mkdir(this.dir, { recursive: true, mode: 0o700 });
    await writeFile(path, text, { mode: 0o600, flag: "wx" });
    this.room = MAX_FILE_BYTES - bytes;
    await pruneLogs(this.dir);
  }
}
