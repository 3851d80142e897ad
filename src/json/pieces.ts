import { createHash } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Json } from "./json.ts";
import { Scanner, type ScanRules } from "./scanner.ts";

/** A frame as it arrived, not yet joined. */
export type Pieces = readonly Buffer[];

/**
 * Work that yields after each slice, so that whoever drives it may let other calls run. What it yields, if anything,
 * is worth waiting for, but the work can go on without.
 */
export type Sliced<Result> = Generator<Promise<unknown> | undefined, Result, void>;

/** About a millisecond's work, in the densest text. */
export const SLICE_BYTES = 128 * 1024;
/** A message up to this size holds up no other call, whatever is done with it. */
export const SMALL_BYTES = 32 * 1024;
/** A message larger than this would hold up other calls even if it were only scanned in one go. */
export const LARGE_BYTES = 2 * 1024 * 1024;

/** Does one slice in each turn of the event loop. */
export async function inTurns<Result>(work: Sliced<Result>): Promise<Result> {
  return soon(work);
}

/** `inTurns`, but with no promise for work that needs only one slice. */
export function soon<Result>(work: Sliced<Result>): Result | Promise<Result> {
  const first = work.next();
  return first.done ? first.value : rest(work, first);
}

async function rest<Result>(work: Sliced<Result>, first: ReturnType<Sliced<Result>["next"]>): Promise<Result> {
  for (let step = first; ; step = work.next()) {
    if (step.done) return step.value;
    await (step.value ?? nextTurn());
  }
}

export function atOnce<Result>(work: Sliced<Result>): Result {
  for (let step = work.next(); ; step = work.next()) if (step.done) return step.value;
}

const SLICE_MS = 4;

/** `map`, for items whose cost their size does not tell. */
export function* mapInSlices<Item, Mapped>(
  items: Iterable<Item>,
  map: (item: Item, index: number) => Mapped,
): Sliced<Mapped[]> {
  const mapped: Mapped[] = [];
  let pause = performance.now() + SLICE_MS;
  for (const item of items) {
    mapped.push(map(item, mapped.length));
    if (performance.now() < pause) continue;
    yield;
    pause = performance.now() + SLICE_MS;
  }
  return mapped;
}

export function* filterInSlices<Item>(items: readonly Item[], keeps: (item: Item) => boolean): Sliced<Item[]> {
  const kept = yield* mapInSlices(items, keeps);
  return items.filter((_, index) => kept[index]);
}

export function sizeOf(pieces: Pieces): number {
  return pieces.reduce((size, { length }) => size + length, 0);
}

export function joined(pieces: Pieces): Buffer {
  return pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces);
}

export function* joinedInSlices(pieces: Pieces): Sliced<Buffer> {
  if (pieces.length === 1) return joined(pieces);
  const bytes = Buffer.allocUnsafe(sizeOf(pieces));
  let filled = 0;
  let pause = SLICE_BYTES;
  for (const piece of pieces) {
    filled += piece.copy(bytes, filled);
    if (filled < pause) continue;
    pause = filled + SLICE_BYTES;
    yield;
  }
  return bytes;
}

/** SHA-256, in base64url. */
export function* checksum(pieces: Pieces): Sliced<string> {
  const hash = createHash("sha256");
  for (const piece of pieces) {
    for (let at = 0; at < piece.length; at += SLICE_BYTES) {
      if (at > 0) yield;
      hash.update(piece.subarray(at, at + SLICE_BYTES));
    }
  }
  return hash.digest("base64url");
}

/** A copy with memory of its own, which can be handed to another thread. */
export function* copiedInSlices({ bytes, start, size }: Json): Sliced<ArrayBuffer> {
  const copy = Buffer.allocUnsafeSlow(size);
  for (let at = 0; at < size; at += SLICE_BYTES) {
    bytes.copy(copy, at, start + at, start + at + SLICE_BYTES);
    yield;
  }
  return copy.buffer;
}

export function* scannedInSlices(bytes: Buffer, rules: ScanRules): Sliced<Json> {
  const root = Json.trusted(bytes);
  const scanner = new Scanner(root, rules);
  while (!scanner.advance(SLICE_BYTES)) yield;
  return root;
}
