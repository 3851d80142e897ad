import { createHash, type Hash } from "node:crypto";
import { stat } from "node:fs/promises";
import { basename } from "node:path";
import type { Hashing } from "../audit/chain.ts";
import type { Part } from "../audit/parts.ts";
import { type Report, verifyAudit } from "../audit/verify.ts";
import { type CheckedPart, checkPart } from "../audit/verify-part.ts";
import { messageOf } from "../protocol/errors.ts";
import { readBytes, unlessMissing } from "../util/line-files.ts";
import { withTimeout } from "../util/timeout.ts";
import type { AuditSource } from "./audit-scope.ts";
import type { Chain } from "./model.ts";
import { yieldToCalls } from "./pace.ts";

/** How long a request waits for a pass that it starts. That is enough for all but a large log. */
const WAIT_MS = 300;
/** A pass is followed by a rest this many times as long, up to `LONGEST_REST_MS`. */
const REST = 10;
const LONGEST_REST_MS = 10_000;
/** A slice takes about a millisecond, so this keeps the check under a hundredth of a busy process. */
const BUSY_PAUSE_MS = 150;
const SLICE_BYTES = 512 * 1024;
const MAX_PROBLEMS = 5;
const WORST_FIRST = ["broken", "unchecked", "checking", "empty"] as const;

export const NO_VERDICT: Chain = { state: "checking", records: 0, files: 0, checkedAt: null, problems: [], limits: [] };

interface FileState {
  inode: number;
  size: number;
  changed: number;
}

interface Remembered extends FileState {
  checked: CheckedPart;
  /** Of the bytes before `checked.end`. */
  hash: Hash;
}

/** Runs `audit verify` on whole folders while a dashboard asks for it: in small slices, and each record once. */
export class ChainWatch {
  private chain = NO_VERDICT;
  private files = new Map<string, Remembered>();
  private running = false;
  private startOver = false;
  private restUntil = 0;
  private progress = 0;
  private readonly source: AuditSource;
  private readonly signal: AbortSignal | undefined;

  constructor(source: AuditSource, signal?: AbortSignal) {
    this.signal = signal;
    this.source = source;
  }

  /** Starts a pass if one is due, and answers with the latest verdict. `afresh` has every record checked again. */
  async status(afresh = false): Promise<Chain> {
    if (this.chain.state === "intact" && (await this.isOutdated())) {
      this.chain = NO_VERDICT;
      this.restUntil = 0;
    }
    this.startOver ||= afresh;
    if (!this.running && (this.startOver || performance.now() >= this.restUntil)) {
      // The pass's own pauses do not keep a command such as `status` alive, so this timer has to.
      await withTimeout(this.run(), { milliseconds: WAIT_MS, message: false });
    }
    return this.chain.state === "checking" ? { ...this.chain, records: this.progress } : this.chain;
  }

  /** Whether a checked file is gone, or has changed other than by growing. It reads no content, so it need not rest. */
  private async isOutdated(): Promise<boolean> {
    const outdated = [...this.files].map(async ([path, { inode, size, changed }]) => {
      const now = await stateOf(path);
      return now.inode !== inode || now.size < size || (now.size === size && now.changed !== changed);
    });
    return (await Promise.all(outdated).catch(() => [true])).includes(true);
  }

  private async run(): Promise<void> {
    this.running = true;
    this.progress = 0;
    if (this.startOver) {
      this.files.clear();
      // A known fault stays on show until a pass has cleared it.
      if (this.chain.state !== "broken") this.chain = NO_VERDICT;
    }
    this.startOver = false;
    // A pass covers only what was written before it began.
    const [checkedAt, began] = [Date.now(), performance.now()];
    const found = await this.pass().catch(
      (error): Chain => ({ ...NO_VERDICT, state: "unchecked", problems: [messageOf(error)] }),
    );
    this.chain = { ...found, checkedAt };
    this.restUntil = performance.now() + Math.min(REST * (performance.now() - began), LONGEST_REST_MS);
    this.running = false;
  }

  private async pass(): Promise<Chain> {
    const seen = new Map<string, Remembered>();
    const check = async (part: Part, hashings: readonly Hashing[]): Promise<CheckedPart> =>
      seen.getOrInsert(part.path, await this.check(part, hashings)).checked;
    const reports: Report[] = [];
    for (const dir of new Set(await this.source.dirs()))
      reports.push(await verifyAudit(dir, { hmacKey: this.source.keysOf?.(dir) ?? this.source.hmacKey, check }));
    this.files = seen;
    // Of several folders, one may never have been used.
    const used = reports.filter(({ ok, records }) => !ok || records > 0);
    return used.length > 0 ? joinChains(used.map(verdictOf)) : { ...NO_VERDICT, state: "empty" };
  }

  private async check(part: Part, hashings: readonly Hashing[]): Promise<Remembered> {
    const { inode, size, changed } = await stateOf(part.path);
    const before = this.files.get(part.path);
    if (before?.inode === inode && before.size === size && before.changed === changed) return before;
    const from = before && (await this.onlyGrew(part, before)) ? before : undefined;
    const hash = from?.hash.copy() ?? createHash("sha256");
    const afterSlice = (lines: number): Promise<void> => this.pause(lines);
    const checked = await checkPart(part, hashings, { from: from?.checked, until: size, hash, afterSlice });
    return { checked, inode, size, changed, hash };
  }

  /** Whether the bytes that were checked are still there. One hash of them costs far less than one for each line. */
  private async onlyGrew({ path }: Part, { checked: { end }, hash }: Remembered): Promise<boolean> {
    if (!end) return false;
    const now = createHash("sha256");
    for (let at = 0; at < end; at += SLICE_BYTES) {
      if (at > 0) await this.pause(0);
      now.update(await readBytes(path, at, Math.min(SLICE_BYTES, end - at)));
    }
    return now.digest("hex") === hash.copy().digest("hex");
  }

  private pause(lines: number): Promise<void> {
    this.progress += lines;
    return yieldToCalls(BUSY_PAUSE_MS, this.signal);
  }
}

async function stateOf(path: string): Promise<FileState> {
  const { ino = 0, size = 0, ctimeMs = 0 } = (await stat(path).catch(unlessMissing)) ?? {};
  return { inode: ino, size, changed: ctimeMs };
}

function verdictOf({ ok, records, files, problems, cannotProve }: Report): Chain {
  const faults = problems.filter(({ needsKey }) => !needsKey);
  const texts = [...faults, ...problems.filter(({ needsKey }) => needsKey)]
    .slice(0, MAX_PROBLEMS)
    .map(({ file, line, message }) => `${basename(file)}${line ? `:${line}` : ""} ${message}`);
  if (problems.length > MAX_PROBLEMS)
    texts.push(`And ${problems.length - MAX_PROBLEMS} more. "manifold audit verify" lists them all.`);
  const state = ok ? "intact" : faults.length > 0 ? "broken" : "unchecked";
  return { state, records, files, checkedAt: null, problems: texts, limits: cannotProve };
}

/** One verdict for several folders or replicas: the worst, as of the oldest check. */
export function joinChains(chains: Chain[]): Chain {
  const sum = (key: "records" | "files"): number => chains.reduce((total, chain) => total + chain[key], 0);
  const worst = WORST_FIRST.find((state) => chains.some((chain) => chain.state === state));
  const times = chains.flatMap(({ checkedAt }) => checkedAt ?? []);
  return {
    state: worst ?? (chains.length > 0 ? "intact" : "unchecked"),
    records: sum("records"),
    files: sum("files"),
    checkedAt: times.length > 0 ? Math.min(...times) : null,
    problems: chains.flatMap(({ problems }) => problems),
    limits: [...new Set(chains.flatMap(({ limits }) => limits))],
  };
}
