import { rm } from "node:fs/promises";
import { log } from "../telemetry/log.ts";
import { atTurnEnd } from "../util/turn.ts";
import {
  type CallEntry,
  callRecord,
  type Disclosure,
  eventRecord,
  FILE_CHANGED,
  type ResultEntry,
  resultRecord,
} from "./records.ts";
import { cutoff, expiredFiles } from "./retention.ts";
import { CHECK_INTERVAL_MS, type PartSettings, Series, type SeriesOptions } from "./series.ts";

export type { CallEntry };

/** The settings that a reload may change. */
export interface AuditSettings extends PartSettings {
  disclosure?: Disclosure;
  retain?: number;
}

const RESULT_DELAY_MS = 10;
const RETRY_MS = 1000;
const RETENTION_INTERVAL_MS = 3_600_000;
/** How much record text is held while writing fails. */
const MAX_KEPT_CHARACTERS = 4 * 1024 * 1024;
/** Each attempt hashes all that is held. With more than this, attempts wait for the timer instead of the next record. */
const MAX_EAGER_CHARACTERS = 64 * 1024;

interface Queued {
  seq: number;
  /** The seq of the call that this record is about: its own for a call record, 0 for an event. */
  call: number;
  body: string;
}

/** What the log is missing, until a `gap` record has said so. */
interface Gap {
  since: string;
  cause: string;
  refusedCalls: number;
  lostRecords: number;
}

/** Queues records and writes them once for each turn of the event loop. See docs/internals/formats.md. */
export class AuditLog {
  /** Narrows the expired files to those that retention may delete now. */
  deletable: ((expired: string[]) => Promise<string[]>) | undefined;
  readonly #dir: string;
  readonly #series: Series;
  #settings: AuditSettings = {};
  #retention: NodeJS.Timeout | undefined;
  #deleting = Promise.resolve();
  #seq = 0;
  #queue: Queued[] = [];
  /** Results and events that a failed write held back. */
  #kept: Queued[] = [];
  #keptCharacters = 0;
  #gap: Gap | undefined;
  /** The seqs of the calls refused in the latest outage. Their results are dropped with them. */
  #refused = { first: 0, last: -1 };
  #nextWrite: PromiseWithResolvers<Error | undefined> | undefined;
  #resultTimer: NodeJS.Timeout | undefined;
  #checkTimer: NodeJS.Timeout | undefined;
  #retry: { timer: NodeJS.Timeout; error: Error } | undefined;

  constructor(options: SeriesOptions) {
    this.#dir = options.dir;
    this.#series = new Series(options);
  }

  /** Why the latest write failed, if it did. */
  get failure(): string | undefined {
    return this.#gap && (this.#retry?.error.message ?? this.#gap.cause);
  }

  configure(settings: AuditSettings): void {
    this.#settings = this.#series.settings = settings;
    clearInterval(this.#retention);
    if (settings.retain === undefined) return;
    this.#retention = setInterval(() => this.deleteExpired(), RETENTION_INTERVAL_MS).unref();
    void this.deleteExpired();
  }

  /** One pass at a time, since a slow one would overwrite the clock file with an older reading. Never rejects. */
  deleteExpired(): Promise<void> {
    this.#deleting = this.#deleting.then(() => this.#deleteExpired());
    return this.#deleting;
  }

  /** The deletion is recorded first, and does not happen if that fails. */
  async #deleteExpired(): Promise<void> {
    const settings = this.#settings;
    if (settings.retain === undefined) return;
    try {
      const before = await cutoff(this.#dir, settings.retain);
      const expired = await expiredFiles(this.#dir, before, settings.config?.path);
      const files = expired.length > 0 && this.deletable ? await this.deletable(expired) : expired;
      if (files.length === 0 || settings !== this.#settings) return;
      this.event("retention", { before, files: files.length });
      if (await this.written()) return;
      // Another process may be deleting the same files.
      for (const path of files) await rm(path, { force: true });
    } catch (error) {
      log.warn("Expired audit files could not be deleted.", { dir: this.#dir, error });
    }
  }

  /** Returns the record's seq. Forward the call only if `written()`, asked for in the same tick, gives no error. */
  call(entry: CallEntry): number {
    const body = callRecord(this.#seq + 1, entry, this.#settings.disclosure);
    const seq = ++this.#seq;
    this.#add({ seq, call: seq, body });
    return seq;
  }

  result(entry: ResultEntry): void {
    if (this.#wasRefused(entry.call)) return;
    const seq = ++this.#seq;
    this.#queue.push({ seq, call: entry.call, body: resultRecord(seq, entry) });
    // Nothing waits on a result record, so it can share the next call's write.
    this.#resultTimer ??= setTimeout(() => {
      this.#resultTimer = undefined;
      void this.written();
    }, RESULT_DELAY_MS);
  }

  /** Queues a rare record. `fields` must be JSON values; `seq`, `time`, `type` and `hash` among them are left out. */
  event(type: string, fields: Record<string, unknown>): void {
    const seq = ++this.#seq;
    this.#add({ seq, call: 0, body: eventRecord(seq, type, fields) });
  }

  /** Resolves once what is queued has been handed to the operating system, with the error if it could not be. */
  written(): Promise<Error | undefined> {
    if (!this.#nextWrite) {
      this.#nextWrite = Promise.withResolvers();
      atTurnEnd(() => this.#flush());
    }
    return this.#nextWrite.promise;
  }

  close(): void {
    clearTimeout(this.#resultTimer);
    this.#resultTimer = undefined;
    this.configure({ ...this.#settings, retain: undefined });
    this.#flushNow();
    clearTimeout(this.#checkTimer);
    this.#checkTimer = undefined;
    this.#series.close();
  }

  #add(record: Queued): void {
    this.#queue.push(record);
    void this.written();
  }

  /** With `check`, it first makes sure that the file is still there, even if nothing is queued. */
  #flush(check = false): void {
    const queue = this.#queue;
    const settle = this.#nextWrite?.resolve;
    this.#queue = [];
    this.#nextWrite = undefined;
    try {
      if (queue.length > 0 || this.#gap || check) this.#write(queue, check);
      settle?.(undefined);
    } catch (error) {
      this.#holdBack(queue, error as Error);
      settle?.(error as Error);
    }
  }

  #write(queue: Queued[], check: boolean): void {
    if (this.#retry && this.#keptCharacters > MAX_EAGER_CHARACTERS) throw this.#retry.error;
    const lost = this.#series.rotateIfDue(check);
    if (lost > 0) this.#openGap(FILE_CHANGED).lostRecords += lost;
    if (this.#gap) this.#resume(queue, this.#gap);
    else if (queue.length > 0) this.#series.append(queue);
    // The last records before a lull would otherwise stay in a deleted file.
    if (queue.length > 0) this.#checkTimer ??= setTimeout(() => this.#checkFile(), CHECK_INTERVAL_MS).unref();
  }

  #checkFile(): void {
    this.#checkTimer = undefined;
    this.#flush(true);
  }

  #resume(queue: Queued[], gap: Gap): void {
    this.#series.append([...this.#kept, ...queue, { body: eventRecord(this.#seq + 1, "gap", { ...gap }) }]);
    this.#seq++;
    this.#kept = [];
    this.#keptCharacters = 0;
    this.#gap = undefined;
    log.warn("The audit log is being written again.", { dir: this.#dir, ...gap });
  }

  #holdBack(queue: Queued[], error: Error): void {
    const gap = this.#openGap(error.message);
    for (const record of queue) {
      if (record.call === record.seq) {
        if (gap.refusedCalls++ === 0) this.#refused.first = record.seq;
        this.#refused.last = record.seq;
      } else if (!this.#wasRefused(record.call)) {
        this.#keep(record, gap);
      }
    }
    this.#retry ??= { timer: setTimeout(() => this.#flushNow(), RETRY_MS).unref(), error };
  }

  #flushNow(): void {
    clearTimeout(this.#retry?.timer);
    this.#retry = undefined;
    this.#flush(true);
  }

  #keep(record: Queued, gap: Gap): void {
    if (this.#keptCharacters + record.body.length > MAX_KEPT_CHARACTERS) {
      gap.lostRecords++;
      return;
    }
    this.#keptCharacters += record.body.length;
    this.#kept.push(record);
  }

  #wasRefused(call: number): boolean {
    return call >= this.#refused.first && call <= this.#refused.last;
  }

  #openGap(cause: string): Gap {
    if (!this.#gap) log.error("The audit log cannot be written.", { dir: this.#dir, cause });
    this.#gap ??= { since: new Date().toISOString(), cause, refusedCalls: 0, lostRecords: 0 };
    return this.#gap;
  }
}
