import { stat } from "node:fs/promises";
import { basename } from "node:path";
import { listSeries, type Part, readHeader } from "../../audit/parts.ts";
import { MAX_REMEMBERED } from "../../audit/reader.ts";
import { bounded } from "../../audit/records.ts";
import { log } from "../../telemetry/log.ts";
import { DAY_MS } from "../../util/duration.ts";
import { linesBackward, linesForward, unlessMissing } from "../../util/line-files.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { cursorPath, type Offsets, type Owner, readCursor } from "./cursor.ts";

/** A batch ends with the line that passes this. */
const BATCH_CHARACTERS = 256 * 1024;

export interface AuditFile extends Part {
  name: string;
  /** The offset after its last whole line. */
  end: number;
}

export interface Line {
  file: AuditFile;
  text: string;
  /** Where to go on once this line has been accepted. */
  next: number;
}

/** One config's audit files, and how much of each has been shipped. */
export class Backlog {
  readonly cursor: string;
  private readonly dir: string;
  private readonly owner: Owner;
  /** By series: whether this config wrote it. */
  private readonly owned = new RecentMap<boolean>(MAX_REMEMBERED);
  /** By path, for the files whose day is over, so that a poll need not look at them. */
  private readonly finalEnds = new RecentMap<number>(MAX_REMEMBERED);

  constructor(dir: string, owner: Owner) {
    this.dir = dir;
    this.owner = owner;
    this.cursor = cursorPath(dir, owner);
  }

  /** `pending` is oldest first. `offsets` leaves out the files that have been deleted. */
  async scan(): Promise<{ pending: AuditFile[]; offsets: Offsets; bytes: number }> {
    const stored = await readCursor(this.cursor);
    const found = { pending: [] as AuditFile[], offsets: {} as Offsets, bytes: 0 };
    for (const [series, parts] of await listSeries(this.dir)) {
      if (!(await this.isOwn(series, parts))) continue;
      for (const part of parts) {
        const name = basename(part.path);
        const shipped = stored[name] ?? 0;
        const end = await this.endOf(part, shipped);
        found.offsets[name] = shipped;
        if (end <= shipped) continue;
        found.pending.push({ ...part, name, end });
        found.bytes += end - shipped;
      }
    }
    return found;
  }

  async shippedAmong(expired: string[]): Promise<string[]> {
    const pending = new Set((await this.scan()).pending.map(({ path }) => path));
    const shipped = expired.filter((path) => !pending.has(path));
    const files = expired.length - shipped.length;
    if (files > 0) log.warn("Expired audit files are kept until they have been shipped to audit.otlp.", { files });
    return shipped;
  }

  private async isOwn(series: string, parts: Part[]): Promise<boolean> {
    for (const part of parts) {
      if (this.owned.has(series)) break;
      // The header may not be written yet, or be another user's to read.
      const header = await readHeader(part).catch((error) => {
        if (error.code !== "EACCES") throw error;
      });
      if (!header) continue;
      const { path, hash = header.config } = this.owner;
      this.owned.set(series, header.configPath === bounded(path) && header.config === hash);
    }
    return this.owned.get(series) ?? false;
  }

  private async endOf({ path }: Part, shipped: number): Promise<number> {
    const known = this.finalEnds.get(path);
    if (known !== undefined) return known;
    const file = await stat(path).catch(unlessMissing);
    if (!file) return 0;
    // A process that was killed may have left half a line, which would count as a backlog for ever.
    const end = file.size <= shipped ? file.size : ((await linesBackward(path, file.size).next()).value?.end ?? 0);
    if (file.mtimeMs < Date.now() - DAY_MS) this.finalEnds.set(path, end);
    return end;
  }
}

/** The next lines that have not been shipped, at most `most` of them. */
export async function readBatch(pending: AuditFile[], offsets: Offsets, most: number): Promise<Line[]> {
  const batch: Line[] = [];
  let characters = 0;
  for (const file of pending) {
    let next = offsets[file.name] ?? 0;
    if (next >= file.end) continue;
    for await (const { lines, end, notUtf8 } of linesForward(file.path, next)) {
      // Decoding changed the length of a damaged line, so such a slice cannot be divided.
      const divisible = notUtf8 === undefined || notUtf8 >= lines.length;
      for (const [index, text] of lines.entries()) {
        const last = index === lines.length - 1;
        next = last ? end : next + Buffer.byteLength(text) + 1;
        batch.push({ file, text, next });
        characters += text.length;
        if ((divisible || last) && (batch.length >= most || characters >= BATCH_CHARACTERS)) return batch;
      }
      if (next >= file.end) break;
    }
  }
  return batch;
}
