// Reads one series in either direction, and parses only the lines that a byte search leaves, and their results.
import { type Block, blocksOf, lineAt, linesWith, readBlock, readBlocks, startOfLine } from "./blocks.ts";
import { type AuditRecord, type Part, parseRecord } from "./parts.ts";
import { type Batch, type Entry, entriesOf, type Range, wanted } from "./selection.ts";

/** How many lines are parsed at once. A reader that wants one page pays for little more. */
const BATCH_LINES = 256;
/** Anchored at a line's start, because a call's values may hold the same text. */
const OPENING = /\{"seq":(\d+),"time":"(\d{4}-[\d:.T-]{18}Z)","type":"(\w+)"(?:,"call":(\d+),"outcome":"([^"]*)")?/y;
const RESULT = /"type":"result"/g;
const NOT_OK = /"outcome":"(?!ok")|"decision":"deny"/g;

interface Opening {
  seq: number;
  time: string;
  type: string;
  /** Of a result. */
  call: number;
  outcome: string | undefined;
}

function openingAt(text: string, start: number): Opening | undefined {
  OPENING.lastIndex = start;
  const [, seq, time, type = "", call, outcome] = OPENING.exec(text) ?? [];
  return time === undefined ? undefined : { seq: Number(seq), time, type, call: Number(call), outcome };
}

/** Past a header, whose seq is 0. */
function firstRecord(text: string): Opening | undefined {
  for (let start = 0; start < text.length; start = text.indexOf("\n", start) + 1) {
    const opening = openingAt(text, start);
    if (opening && opening.type !== "header") return opening;
  }
  return undefined;
}

export async function* search(parts: Part[], range: Range): AsyncGenerator<Batch> {
  const { newestFirst, since, until, changedSince, hints = [] } = range;
  const results = new Results(parts, range);
  /** Calls further back that are wanted for their results, which a backward reading meets first. */
  const awaited = new Set<number>();
  const byOutcome = newestFirst && !changedSince && range.outcome?.("ok") === false;
  for (const part of newestFirst ? parts.toReversed() : parts) {
    const blocks = await blocksOf(part);
    for await (const [block, text] of readBlocks(newestFirst ? blocks.toReversed() : blocks)) {
      await range.afterRead?.(text.length);
      if (block.start === 0 && text) entriesOf(part, [lineAt(text, 0)], { ...range, onDamage: undefined });
      const first = firstRecord(text);
      const last = openingAt(text, startOfLine(text, Math.max(0, text.length - 1)));
      const isOld = changedSince !== undefined && last !== undefined && last.time < changedSince;
      if (byOutcome) awaitOutcomes(text, range, awaited);
      else if (changedSince && !isOld) awaitResultsSince(text, changedSince, awaited);

      const inRange = !(first && first.time >= until) && !(last && last.time < since);
      const mayHold = !(byOutcome || isOld) || awaited.values().some((seq) => seq >= (first?.seq ?? 0));
      const starts = (inRange && mayHold ? linesWith(text, hints) : []).filter((start) => {
        const opening = openingAt(text, start);
        if (!opening) return true;
        if (opening.type === "result") return false;
        return awaited.has(opening.seq) || (!byOutcome && opening.time >= (changedSince ?? ""));
      });
      for (const seq of awaited) if (first && seq >= first.seq) awaited.delete(seq);

      if (newestFirst) starts.reverse();
      while (starts.length > 0) {
        const some = starts.splice(0, BATCH_LINES);
        const lines = some.map((start) => lineAt(text, start));
        const entries = entriesOf(part, lines, range).filter(({ record }) => wanted(record, range));
        await results.attach(entries, block, text, Math.min(...some));
        yield { entries };
      }
      // A copy: the time is a slice of the block.
      const reached = (newestFirst ? first : last)?.time.split("").join("");
      if (reached === undefined) continue;
      if (newestFirst ? reached < since : reached >= until) return;
      if (changedSince && reached < changedSince && awaited.size === 0) return;
      yield { entries: [], reached };
    }
  }
}

function awaitOutcomes(text: string, { outcome }: Range, awaited: Set<number>): void {
  for (const start of linesWith(text, [NOT_OK])) {
    const opening = openingAt(text, start);
    if (opening && outcome?.(opening.outcome ?? "denied")) awaited.add(opening.call || opening.seq);
  }
}

function awaitResultsSince(text: string, since: string, awaited: Set<number>): void {
  for (const start of linesWith(text, [RESULT])) {
    const opening = openingAt(text, start);
    if (opening?.call && opening.time >= since) awaited.add(opening.call);
  }
}

/** Finds calls' results, however much later they were written. */
class Results {
  /** For each block looked ahead at, its results of earlier blocks' calls, so that long calls do not have it read again. */
  private readonly carried = new Map<string, AuditRecord[]>();
  private readonly parts: Part[];
  private readonly range: Range;

  constructor(parts: Part[], range: Range) {
    this.parts = parts;
    this.range = range;
  }

  /** The entries are from `block`, whose text has none of them before `from`. */
  async attach(entries: Entry[], block: Block, text: string, from: number): Promise<void> {
    const calls = entries.filter(({ record }) => record.type === "call" && record.decision !== "deny");
    const running = new Map<unknown, Entry>(calls.map((entry) => [entry.record.seq, entry]));
    const areAllFound = (results: Iterable<AuditRecord>): boolean => {
      for (const result of results) {
        const entry = running.get(result.call);
        if (entry) entry.result = result;
        running.delete(result.call);
        if (running.size === 0) return true;
      }
      return false;
    };
    if (running.size === 0 || areAllFound(this.within(block, text, from, (call) => running.has(call)))) return;
    for (const part of this.parts.slice(this.parts.indexOf(block.part))) {
      for (const later of await blocksOf(part)) {
        if ((part !== block.part || later.start > block.start) && areAllFound(await this.carriedBy(later))) return;
      }
    }
  }

  private async carriedBy(block: Block): Promise<AuditRecord[]> {
    const key = `${block.part.number} ${block.start}`;
    const known = this.carried.get(key);
    if (known) return known;
    const text = await readBlock(block);
    await this.range.afterRead?.(text.length);
    const firstSeq = firstRecord(text)?.seq ?? 0;
    return this.carried.getOrInsert(key, [...this.within(block, text, 0, (call) => call < firstSeq)]);
  }

  private *within({ part }: Block, text: string, from: number, isWanted: (call: number) => boolean) {
    for (let start = from; start < text.length; start = text.indexOf("\n", start) + 1) {
      const opening = openingAt(text, start);
      if (opening?.type !== "result" || !isWanted(opening.call)) continue;
      const record = parseRecord(lineAt(text, start));
      if (record) yield record;
      else this.range.onDamage?.(part.path);
    }
  }
}
