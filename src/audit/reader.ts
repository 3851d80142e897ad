// Reads the log without checking its chain. Memory depends on how many series overlap in time, not on their length.

import { stat } from "node:fs/promises";
import { DAY_MS } from "../util/duration.ts";
import { linesForward, unlessMissing } from "../util/line-files.ts";
import { RecentMap } from "../util/recent-map.ts";
import { type AuditRecord, listSeries, type Part, parseRecord, readHeader, startOf } from "./parts.ts";
import { search } from "./search.ts";
import { type Batch, type Entry, entriesOf, type Range, type Selection, wanted } from "./selection.ts";

export type { Entry, Selection };

/** One series' place in the merge. Until it has a batch, `time` is only a bound, so that it is not read too early. */
interface Cursor {
  time: string;
  batch: Entry[];
  at: number;
  /** Whether `time` is where a search has come to. */
  isProgress?: boolean;
  batches: AsyncGenerator<Batch>;
}

/** How many records are held back while an earlier call waits for its result. */
const WINDOW = 4096;
const RESULT = /^\{"seq":(\d+),"time":"[^"]*","type":"result","call":(\d+)/;
/** Bounds the per-series caches of a long-running reader. */
export const MAX_REMEMBERED = 100_000;
/** Sorts after every time. */
const NEVER = "~";
/** By path, for the parts whose day is over. A live tail would otherwise look at each of them at every poll. */
const finalTimes = new RecentMap<string>(MAX_REMEMBERED);

/** Calls, each with its result, and events, from every series in time order. Headers are left out. */
export async function* readAudit(dir: string, selection: Selection = {}): AsyncGenerator<Entry> {
  for await (const step of walkSeries(await listSeries(dir), selection)) if (typeof step !== "string") yield step;
}

/** The entries and, between them, the time that every series has been read to, so that a long search can be paused. */
export async function* walkSeries(chosen: Map<string, Part[]>, selection: Selection): AsyncGenerator<Entry | string> {
  const { since, until, newestFirst, hints = [], changedSince = "" } = selection;
  const read = newestFirst || hints.length > 0 ? search : forward;
  const range = { ...selection, since: since?.toISOString() ?? "", until: until?.toISOString() ?? NEVER };
  const precedes = (a: Cursor, b: Cursor): boolean => (newestFirst ? a.time > b.time : a.time < b.time);
  // The cursor whose turn it is comes last.
  const cursors: Cursor[] = [];
  for (const [series, all] of chosen) {
    const parts = startOf(series) < range.until ? await partsSince(all, range.since) : [];
    if (parts.length === 0) continue;
    const time = newestFirst ? await endOf(parts) : startOf(series);
    if (time >= changedSince) cursors.push({ time, batch: [], at: 0, batches: read(parts, range) });
  }
  cursors.sort((a, b) => Number(precedes(a, b)) - Number(precedes(b, a)));
  for (let cursor = cursors.pop(); cursor; cursor = cursors.pop()) {
    const entry = cursor.batch[cursor.at++];
    if (entry) yield entry;
    else if (cursor.isProgress) yield cursor.time;
    if (cursor.at >= cursor.batch.length) {
      const next = await cursor.batches.next();
      if (next.done) continue;
      cursor.batch = next.value.entries;
      cursor.time = next.value.reached ?? cursor.time;
      cursor.isProgress = next.value.reached !== undefined;
      cursor.at = 0;
    }
    cursor.time = cursor.batch[cursor.at]?.record.time ?? cursor.time;
    let place = cursors.push(cursor) - 1;
    for (; place > 0 && precedes(cursors[place - 1] as Cursor, cursor); place--)
      cursors[place] = cursors[place - 1] as Cursor;
    cursors[place] = cursor;
  }
}

/** A part ends before the next is opened, and on the day of its own opening. */
async function partsSince(parts: Part[], since: string): Promise<Part[]> {
  if (!since) return parts;
  for (let at = parts.length - 1; at >= 0; at--) {
    const opened = (await readHeader(parts[at] as Part))?.time ?? NEVER;
    if (opened < since) return parts.slice(Date.parse(opened) + DAY_MS < Date.parse(since) ? at + 1 : at);
  }
  return parts;
}

async function endOf(parts: Part[]): Promise<string> {
  const { path } = parts.at(-1) as Part;
  const known = finalTimes.get(path);
  if (known) return known;
  const file = await stat(path).catch(unlessMissing);
  if (!file) return NEVER;
  // Some file systems round the time down by as much as two seconds.
  const end = new Date(file.mtimeMs + 2000).toISOString();
  if (Date.now() - file.mtimeMs > DAY_MS) finalTimes.set(path, end);
  return end;
}

/** A line is a slice of what was read with it, so a few scattered entries would keep the whole log in memory. */
function detached(entry: Entry): Entry {
  entry.line = Buffer.from(entry.line).toString();
  return entry;
}

/** Parses every line, which is quickest when most are wanted. */
async function* forward(parts: Part[], range: Range): AsyncGenerator<Batch> {
  const held: Entry[] = [];
  const running = new Map<unknown, Entry>();
  let late: Map<unknown, AuditRecord> | undefined;
  for (const [index, part] of parts.entries()) {
    for await (const { lines } of linesForward(part.path)) {
      const entries = entriesOf(part, lines, range);
      for (const entry of entries) {
        const { record } = entry;
        if (record.type === "result") {
          const call = running.get(record.call);
          if (call) call.result = record;
          running.delete(record.call);
        } else if (wanted(record, range)) {
          held.push(detached(entry));
          if (record.type === "call" && record.decision !== "deny") running.set(record.seq, entry);
        }
      }
      const latest = entries.at(-1)?.record;
      if (!latest) continue;
      for (const [seq, call] of running) {
        if (latest.seq - call.record.seq <= WINDOW) break;
        late ??= await lateResults(parts.slice(index));
        call.result = late.get(seq);
        running.delete(seq);
      }
      const [waiting] = running.values();
      yield { entries: held.splice(0, waiting ? held.indexOf(waiting) : held.length) };
      if (latest.time >= range.until && !waiting) return;
    }
  }
  yield { entries: held };
}

/** One look ahead finds every result that is too far from its call to wait for. */
async function lateResults(parts: Part[]): Promise<Map<unknown, AuditRecord>> {
  const late = new Map<unknown, AuditRecord>();
  for (const { path } of parts) {
    for await (const { lines } of linesForward(path)) {
      for (const line of lines) {
        const found = RESULT.exec(line);
        // The pattern only spares parsing: a damaged line may begin as one call's result and be another's.
        const record = found && Number(found[1]) - Number(found[2]) > WINDOW ? parseRecord(line) : undefined;
        if (record?.type === "result") late.set(record.call, record);
      }
    }
  }
  return late;
}
