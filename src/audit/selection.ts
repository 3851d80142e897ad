// What a reading of the log asks for, and what it gives.
import { type AuditRecord, FORMAT_VERSION, fieldText, type Part, parseRecord } from "./parts.ts";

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
  /** Global patterns that occur in the line of every record that `matches`. Other lines need not be parsed. */
  hints?: readonly RegExp[];
  /** With `newestFirst`, a hint too: calls with other outcomes may be left out. A denied call's is `denied`. */
  outcome?: (outcome: string) => boolean;
  /** With `newestFirst`: only what was written, or got its result, since this ISO time. */
  changedSince?: string;
  /** Called for each whole line that is read and is not a record. */
  onDamage?: (path: string) => void;
  /** Reads a file whatever format its header claims, for a reader that also shows the state of the chain. */
  anyFormat?: boolean;
  /** Awaited after each large read. */
  afterRead?(bytes: number): Promise<void> | undefined;
}

export interface Range extends Omit<Selection, "since" | "until"> {
  since: string;
  until: string;
}

/** The next entries of one series. With none, `reached` may give the time that the reading has come to. */
export interface Batch {
  entries: Entry[];
  reached?: string;
}

export function entriesOf(part: Part, lines: string[], { onDamage, anyFormat }: Selection | Range): Entry[] {
  const entries: Entry[] = [];
  for (const line of lines) {
    const record = parseRecord(line);
    if (!record) onDamage?.(part.path);
    else if (record.type !== "header") entries.push({ series: part.series, record, line });
    else if (record.version !== FORMAT_VERSION && !anyFormat)
      throw new Error(
        `${part.path} has format ${fieldText(record.version)}, and this Manifold reads format ${FORMAT_VERSION}.`,
      );
  }
  return entries;
}

export function wanted(record: AuditRecord, { since, until, matches }: Range): boolean {
  return record.type !== "result" && record.time >= since && record.time < until && (matches?.(record) ?? true);
}
