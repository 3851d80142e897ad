// Reads the log without checking its chain. Memory depends on how many series overlap in time, not on their length.

import { stat } from "node:fs/promises";
import { RecentMap } from "../util/recent-map.ts";
import {
  type AuditRecord,
  DAY_MS,
  FORMAT_VERSION,
  fieldText,
  linesBackward,
  linesForward,
  listSeries,
  type Part,
  parseRecord,
  readHeader,
  startOf,
  unlessMissing,
} from "./parts.ts";

export interface Entry {
  series: string;
  record: AuditRecord;
  /** The record as written. Parsing rounds the large numbers among a call's values; this has their digits. */
  line: string;
  /** For a call that has ended. */
  result?: AuditRecord;
}

export interface Selection {
  /** Inclusive. */
  since?: Date;
  /** Exclusive. */
  until?: Date;
  newestFirst?: boolean;
  matches?: (record: AuditRecord) => boolean;
  /** Called for each whole line that is not a record. */
  onDamage?: (path: string) => void;
}

interface Range extends Omit<Selection, "since" | "until"> {
  since: string;
  until: string;
}

/** One series' place in the merge. Until it has a batch, `time` is only a bound, so that it is not read too early. */
interface Cursor {
  time: string;
  batch: Entry[];
  at: number;
  batches: AsyncGenerator<Entry[]>;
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
  yield* readSeries(await listSeries(dir), selection);
}

export async function* readSeries(chosen: Map<string, Part[]>, selection: Selection): AsyncGenerator<Entry> {
  const { since, until, newestFirst } = selection;
  const range = { ...selection, since: since?.toISOString() ?? "", until: until?.toISOString() ?? NEVER };
  const precedes = (a: Cursor, b: Cursor): boolean => (newestFirst ? a.time > b.time : a.time < b.time);
  // The cursor whose turn it is comes last.
  const cursors: Cursor[] = [];
  for (const [series, all] of chosen) {
    const parts = startOf(series) < range.until ? await partsSince(all, range.since) : [];
    if (parts.length === 0) continue;
    const time = newestFirst ? await endOf(parts) : startOf(series);
    cursors.push({ time, batch: [], at: 0, batches: (newestFirst ? backward : forward)(parts, range) });
  }
  cursors.sort((a, b) => Number(precedes(a, b)) - Number(precedes(b, a)));
  for (let cursor = cursors.pop(); cursor; cursor = cursors.pop()) {
    const entry = cursor.batch[cursor.at++];
    if (entry) yield entry;
    if (cursor.at >= cursor.batch.length) {
      const next = await cursor.batches.next();
      if (next.done) continue;
      cursor.batch = next.value;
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

export function entriesOf(part: Part, lines: string[], onDamage: Selection["onDamage"]): Entry[] {
  const entries: Entry[] = [];
  for (const line of lines) {
    const record = parseRecord(line);
    if (!record) onDamage?.(part.path);
    else if (record.type !== "header") entries.push({ series: part.series, record, line });
    else if (record.version !== FORMAT_VERSION)
      throw new Error(
        `${part.path} has format ${fieldText(record.version)}, and this Manifold reads format ${FORMAT_VERSION}.`,
      );
  }
  return entries;
}

function wanted(record: AuditRecord, { since, until, matches }: Range): boolean {
  return record.time >= since && record.time < until && (matches?.(record) ?? true);
}

/** A line is a slice of what was read with it, so a few scattered entries would keep the whole log in memory. */
function detached(entry: Entry): Entry {
  entry.line = Buffer.from(entry.line).toString();
  return entry;
}

async function* forward(parts: Part[], range: Range): AsyncGenerator<Entry[]> {
  const held: Entry[] = [];
  const running = new Map<unknown, Entry>();
  let late: Map<unknown, AuditRecord> | undefined;
  for (const [index, part] of parts.entries()) {
    for await (const { lines } of linesForward(part.path)) {
      const entries = entriesOf(part, lines, range.onDamage);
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
      yield held.splice(0, waiting ? held.indexOf(waiting) : held.length);
      if (latest.time >= range.until && !waiting) return;
    }
  }
  yield held;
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

async function* backward(parts: Part[], range: Range): AsyncGenerator<Entry[]> {
  const results = new Map<unknown, AuditRecord>();
  for (const part of parts.toReversed()) {
    const size = (await stat(part.path).catch(unlessMissing))?.size ?? 0;
    for await (const { lines } of linesBackward(part.path, size)) {
      const entries = entriesOf(part, lines, range.onDamage);
      const batch: Entry[] = [];
      for (const entry of entries) {
        const { record } = entry;
        if (record.type === "result") results.set(record.call, record);
        else {
          entry.result = results.get(record.seq);
          results.delete(record.seq);
          if (wanted(record, range)) batch.push(detached(entry));
        }
      }
      yield batch;
      if ((entries.at(-1)?.record.time ?? NEVER) < range.since) return;
    }
  }
}
