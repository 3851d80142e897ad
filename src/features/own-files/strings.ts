import { basename } from "node:path";
import * as Byte from "../../json/bytes.ts";
import type { Json } from "../../json/json.ts";
import type { Sliced } from "../../json/pieces.ts";
import { decodeString } from "../../json/strings.ts";
import { endOfString, isKey } from "../../json/walk.ts";
import { type ArgumentKind, isPlainText, kindOf } from "../../policy/paths/argument-kinds.ts";
import { IS_WINDOWS, MAX_NAME, MAX_PATH, split, withoutParents } from "../../policy/paths/spelling.ts";

/** How much of the end of a long text is read to find that it is no path. */
const TAIL_BYTES = 2 * MAX_PATH;
// Work is counted in bytes passed over. A slice takes a few milliseconds.
const SLICE_WORK = 2_000_000;
const STRING_WORK = 200;
const VISIT_WORK = 10_000;
const CHARACTER_WORK = 20;
const SLASH = 0x2f;
const PERCENT = 0x25;

export type Visit = (text: string, key: string, kind: ArgumentKind) => void;

/** Picks out the strings of a call that could name one of some paths. It clears most of them without decoding. */
export class PathFilter {
  /** A last name, or `.` or `~`, perhaps in quotes. */
  private readonly bareName: RegExp;
  /** Marks the bytes with which such a name can begin. */
  private readonly firstBytes: boolean[];

  constructor(paths: readonly string[]) {
    const names = [...new Set(paths.flatMap((path) => ["NFC", "NFD"].map((form) => basename(path).normalize(form))))];
    this.bareName = new RegExp(String.raw`^\W{0,9}(?:[.~]|${names.map(RegExp.escape).join("|")})\W{0,9}$`, "i");
    const initials = new Set(names.map((name) => name.charAt(0).toLowerCase()));
    const characters = Array.from({ length: 256 }, (_, byte) => String.fromCharCode(byte));
    this.firstBytes = characters.map((character) => /\W/.test(character) || initials.has(character.toLowerCase()));
  }

  /** Visits those among the arguments' strings and keys, each with the nearest key before it. */
  *scan(members: Iterable<Json>, visit: Visit): Sliced<void> {
    let work = 0;
    for (const { bytes, start, end, isString, key: name } of members) {
      let key = name;
      work += STRING_WORK + visitKey(key, visit);
      // One pass over the bytes, so that neither depth nor width costs objects.
      for (let at = start; at < end;) {
        if (work > SLICE_WORK) {
          work = 0;
          yield;
        }
        const open = nextQuote(bytes, at, Math.min(end, at + SLICE_WORK));
        work += open - at;
        at = open;
        if (open === end || bytes[open] !== Byte.Quote) continue;
        at = isString ? end : endOfString(bytes, open);
        work += STRING_WORK + Math.min(at - open, TAIL_BYTES);
        if (!isString && isKey(bytes, at)) {
          key = decodeString(bytes, open, at);
          work += visitKey(key, visit);
        } else work += this.string(bytes, open, at, key, visit);
      }
    }
  }

  /** Returns the work that it took. */
  private string(bytes: Buffer, start: number, end: number, key: string, visit: Visit): number {
    const kind = kindOf(key);
    if (kind !== "path") {
      const isLong = end - start > TAIL_BYTES;
      if (isLong ? !couldBePath(tailOf(bytes, end), kind) : !this.isSuspect(bytes, start, end, kind))
        return isLong ? TAIL_BYTES * CHARACTER_WORK : Math.min(key.length, MAX_PATH) * CHARACTER_WORK;
    }
    const text = decodeString(bytes, start, end);
    if (!isPlainText(text, kind)) visit(text, key.slice(0, MAX_PATH), kind);
    return workToVisit(text);
  }

  private isSuspect(bytes: Buffer, start: number, end: number, kind: ArgumentKind): boolean {
    for (let at = start + 1; at < end - 1; at++) {
      const byte = bytes[at];
      // Any escape might stand for a slash or a letter.
      if (byte === SLASH || byte === Byte.Backslash || byte === PERCENT) return true;
    }
    // Under `content`, a bare `gateway.yaml` is only a word.
    if (kind === "text" || !this.firstBytes[bytes[start + 1] as number]) return false;
    return this.bareName.test(decodeString(bytes, start, end));
  }
}

const workToVisit = (text: string): number => VISIT_WORK + text.length * CHARACTER_WORK;

/** Some tools take a map of paths to contents. Returns the work that it took. */
function visitKey(key: string, visit: Visit): number {
  if (!key.includes("/")) return 0;
  visit(key, "", "other");
  return workToVisit(key);
}

/** Unlike `nextString`, it stops at `end`, so that a long run of numbers is read in slices. */
function nextQuote(bytes: Buffer, from: number, end: number): number {
  let at = from;
  while (at < end && bytes[at] !== Byte.Quote) at++;
  return at;
}

/** The end of a long text tells, since nothing comes after it that could cancel it, as `..` does. */
function couldBePath(tail: string, kind: ArgumentKind): boolean {
  if (kind === "text" && isPlainText(tail, kind)) return false;
  const names = withoutParents(split(tail, IS_WINDOWS)).names.filter((name) => name !== "..");
  return names.every((name) => name.length <= MAX_NAME) && names.join("/").length <= MAX_PATH;
}

function tailOf(bytes: Buffer, end: number): string {
  let from = end - TAIL_BYTES;
  // It must not begin inside an escape.
  for (let at = from - 6; at < from; at++)
    if (bytes[at] === Byte.Backslash) from = Math.min(end - 1, Math.max(from, at + 7));
  return JSON.parse(`"${bytes.toString("utf8", from, end)}`);
}
