import { randomBytes } from "node:crypto";
import { closeSync, fstatSync, ftruncateSync, mkdirSync, openSync, statSync, unlinkSync, writeSync } from "node:fs";
import { DAY_MS } from "../util/duration.ts";
import { Chain, GENESIS, type Hashing, type HmacKeys, hashingsFor } from "./chain.ts";
import { FORMAT_VERSION, partPath } from "./parts.ts";
import { eventRecord } from "./records.ts";
import { restoreDeleted } from "./restore.ts";

export const CHECK_INTERVAL_MS = 1000;
/** A smaller step back is a correction, which is not worth parting open calls from their results. */
const CLOCK_SET_BACK_MS = 5000;

export interface SeriesOptions {
  dir: string;
  hmacKey?: HmacKeys;
  /** Gets a copy of the lines that have been written. */
  copy?: (lines: string) => void;
}

/** What may change while a series is being written. */
export interface PartSettings {
  rotateSize?: number;
  config?: { path: string; hash: string };
}

interface OpenFile {
  path: string;
  fd: number;
  bytes: number;
  records: number;
  checkedAt: number;
  /** How many of its records it had at the last check. */
  checkedRecords: number;
  opened: number;
  /** The end of its UTC day. Retention and the reader rely on no file being written after that. */
  expires: number;
}

let writes = 0;

/** How many batches this process has appended, to any series. */
export function writesSoFar(): number {
  return writes;
}

/** One process's numbered files, with one chain running through them. */
export class Series {
  settings: PartSettings = {};
  readonly #options: SeriesOptions;
  readonly #hashing: Hashing;
  #name = newName();
  #latestTime = Date.now();
  readonly #chain: Chain;
  #parts = 0;
  #file: OpenFile | undefined;
  /** When the latest part with records was opened. */
  #lastOpened: number | undefined;

  constructor(options: SeriesOptions) {
    this.#options = options;
    [this.#hashing] = hashingsFor(options.hmacKey);
    this.#chain = new Chain(GENESIS, this.#hashing.digest);
  }

  /** Writes all of the records, or throws and leaves the chain as it was. */
  append(records: readonly { body: string }[]): void {
    const file = this.#file ?? this.#open();
    const previous = this.#chain.head;
    writes++;
    let text = file.bytes === 0 ? `${this.#chain.seal(this.#header())}\n` : "";
    for (const record of records) text += `${this.#chain.seal(record.body)}\n`;
    try {
      file.bytes += writeAll(file.fd, text);
      file.records += records.length;
    } catch (error) {
      this.#chain.head = previous;
      this.#rollBack(file);
      throw error;
    }
    this.#lastOpened = file.opened;
    this.#options.copy?.(text);
  }

  /**
   * Leaves a file that is full or from an earlier day, or that has been moved, replaced or resized. For the last kind,
   * returns how many records it held. Writes to a deleted file succeed, so only a look at its path shows that they go
   * nowhere: once a second, or now if `check` is set. Throws while a deleted file cannot be put back.
   */
  rotateIfDue(check = false): number {
    const now = Date.now();
    const setBack = now < this.#latestTime - CLOCK_SET_BACK_MS;
    const file = this.#file;
    let lost = 0;
    if (file) {
      const due =
        setBack || now >= file.expires || file.bytes >= (this.settings.rotateSize ?? Number.POSITIVE_INFINITY);
      if (due || check || Math.abs(now - file.checkedAt) >= CHECK_INTERVAL_MS) lost = this.#check(file, now);
      if (due || lost > 0) this.close();
    }
    if (setBack) this.#startOver();
    if (setBack || now > this.#latestTime) this.#latestTime = now;
    return lost;
  }

  /** Ends the current file. A later record starts the next. */
  close(): void {
    const file = this.#file;
    this.#file = undefined;
    if (file) closeSync(file.fd);
  }

  /** Returns how many of the file's records are no longer at its path. */
  #check(file: OpenFile, now: number): number {
    const expired = now >= file.expires;
    // Another process's retention may rightly have deleted a file from an earlier day.
    if (expired && file.checkedRecords === file.records) return 0;
    // If the next step throws, no write may pass unchecked.
    file.checkedAt = 0;
    const kept = isIntact(file) || restoreDeleted(file);
    file.checkedAt = now;
    file.checkedRecords = file.records;
    return kept || expired ? 0 : file.records;
  }

  /** Retention and the reader rely on the times of a series not going back. */
  #startOver(): void {
    this.#name = newName();
    this.#chain.head = GENESIS;
    this.#parts = 0;
    this.#lastOpened = undefined;
  }

  #open(): OpenFile {
    const { dir } = this.#options;
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    const path = partPath(dir, this.#name, this.#parts + 1);
    const opened = Date.now();
    const expires = opened - (opened % DAY_MS) + DAY_MS;
    const fd = openSync(path, "wx+", 0o600);
    this.#file = { path, fd, bytes: 0, records: 0, checkedAt: opened, checkedRecords: 0, opened, expires };
    this.#parts++;
    return this.#file;
  }

  #header(): string {
    return eventRecord(0, "header", {
      version: FORMAT_VERSION,
      series: this.#name,
      part: this.#parts,
      pid: process.pid,
      configPath: this.settings.config?.path,
      config: this.settings.config?.hash,
      algorithm: this.#hashing.algorithm,
      keyId: this.#hashing.keyId,
      previousOpened: this.#lastOpened && new Date(this.#lastOpened),
      previous: this.#chain.head,
    });
  }

  /** Takes back what a failed write left: it may hold whole records of calls that are about to be refused. */
  #rollBack(file: OpenFile): void {
    try {
      try {
        ftruncateSync(file.fd, file.bytes);
      } finally {
        this.close();
      }
      if (file.bytes > 0) return;
      unlinkSync(file.path);
      this.#parts--;
    } catch {
      // The write's own error is the one to report. The next header's `previous` marks where the good records end.
    }
  }
}

function newName(): string {
  return `${new Date().toISOString().replace(/[-:]|\.\d+/g, "")}-${randomBytes(4).toString("hex")}`;
}

/** Returns the size in bytes. A short write is continued, which either finishes it or throws the reason. */
function writeAll(fd: number, text: string): number {
  const size = Buffer.byteLength(text);
  let done = writeSync(fd, text);
  while (done < size) done += writeSync(fd, Buffer.from(text), done);
  return size;
}

function isIntact(file: OpenFile): boolean {
  try {
    const found = statSync(file.path);
    return found.ino === fstatSync(file.fd).ino && found.size === file.bytes;
  } catch {
    return false;
  }
}
