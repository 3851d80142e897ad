import * as Byte from "./bytes.ts";
import { JsonError } from "./error.ts";
import { KeyTable } from "./key-table.ts";
import { decodeString, excerpt } from "./strings.ts";
import { endOfString } from "./walk.ts";

export interface ScanRules {
  nesting: number;
  /** Refuse an object that repeats a key, so that no two readers can understand it differently. */
  uniqueKeys: boolean;
  /** The most items that an outermost array may have. */
  batchLength?: number;
  /** The most bytes in a key. */
  nameSize?: number;
  notesDeeply?: boolean;
  /** For a reader that has asked about the outermost value alone: no wide object inside it gets a `KeyTable`. */
  isShallow?: boolean;
}

/** Where a value lies in a frame. */
export interface Span {
  readonly bytes: Buffer;
  start: number;
  end: number;
  readonly size: number;
  readonly key: string;
  readonly keyStart: number;
  /** The members or items that the scanner has noted. */
  noted: Span[] | undefined;
  /** In their place, for an object that is too wide to note. */
  keys: KeyTable | undefined;
  child(key: string, keyStart: number, start: number): Span;
}

/** Spans are noted this deep (envelope, result, content, item) and this wide; the rest is scanned again if asked for. */
const NOTED_DEPTH = 4;
export const NOTED_WIDTH = 32;
/** In text this long a second scan costs more than notes do, so they go to any depth. */
const NOTED_DEEPLY_FROM = 64 * 1024;
/** With this many notes, only the envelope and its members get more. */
const MAX_NOTES = 2048;
/** Nothing looks up a longer key, so it is decoded only to check that it is unique. */
const LONGEST_KNOWN_KEY = 64 * 1024;
/** Below this size, making a view to read four bytes at once costs more than it saves. */
const WORDWISE_FROM = 512;

const TRUE = Buffer.from("true");
const FALSE = Buffer.from("false");
const NULL = Buffer.from("null");
const ESCAPES = new Uint8Array(256);
for (const byte of Buffer.from('"\\/bfnrt')) ESCAPES[byte] = 1;
const HEX = new Uint8Array(256);
for (const byte of Buffer.from("0123456789abcdefABCDEF")) HEX[byte] = 1;

/** A container that the scanner is inside. One object serves all the containers at its depth in turn. */
class Level {
  close = 0;
  /** Its members so far, while they are being noted. The last is the one being read. */
  noted: Span[] | undefined = undefined;
  /** An object's keys so far, if it is not being noted and they matter. */
  keys: KeyTable | undefined = undefined;
  /** Whether it is an object that was being noted, so that its span is to keep `keys`. */
  keepsKeys = false;
  inner: Level | undefined = undefined;
  readonly outer: Level | undefined;
  readonly depth: number;

  constructor(outer: Level | undefined, depth: number) {
    this.outer = outer;
    this.depth = depth;
  }

  get current(): Span | undefined {
    return this.noted?.[this.noted.length - 1];
  }

  giveKeysTo(span: Span): void {
    span.keys = this.keys;
    this.keys = undefined;
    this.keepsKeys = false;
  }
}

/**
 * Checks JSON text in one linear pass and notes where its members lie, decoding nothing but keys. It accepts exactly
 * what `JSON.parse` accepts. Line breaks between tokens become spaces, so any span can be spliced into a line.
 * Each private method takes the position of a token and returns the position after it.
 */
export class Scanner {
  private readonly bytes: Buffer;
  private readonly words: DataView | undefined;
  /** The last position at which `words` is read before the scan pauses or ends. */
  private lastWord = -1;
  private readonly end: number;
  /** Where the scan goes on: at a value, or within a string. */
  private at: number;
  private inString = false;
  private notes = 0;
  private level = new Level(undefined, -1);
  private readonly root: Span;
  private readonly rules: ScanRules;

  /** `root` spans the text to scan, and is narrowed to the value in it. */
  constructor(root: Span, rules: ScanRules) {
    this.root = root;
    this.rules = rules;
    const { bytes } = root;
    this.bytes = bytes;
    this.words = root.size >= WORDWISE_FROM ? new DataView(bytes.buffer, bytes.byteOffset, bytes.length) : undefined;
    this.end = root.end;
    this.at = root.start = this.space(root.start);
    this.level.noted = [root];
  }

  /** Scans about this many bytes more, or else all. Returns whether the value is complete. */
  advance(most = this.end + 1): boolean {
    const { bytes } = this;
    let { at, level, inString } = this;
    const pause = at + most;
    if (this.words) this.lastWord = Math.min(pause, this.end - 4);
    while (at < pause) {
      const byte = bytes[at];
      if (byte === Byte.Quote || inString === true) {
        at = this.characters(inString === true ? at : at + 1, pause);
        inString = at >= pause && bytes[at] !== Byte.Quote;
        if (inString) break;
        at++;
      } else if (byte === Byte.OpenObject || byte === Byte.OpenArray) {
        level = this.enter(level, at, byte === Byte.OpenObject ? Byte.CloseObject : Byte.CloseArray);
        at = this.space(at + 1);
        if (bytes[at] !== level.close) {
          at = this.member(at, level);
          continue;
        }
      } else at = this.scalar(at);

      // A value has ended here, and so may the containers around it.
      for (;;) {
        const { outer, noted } = level;
        if (noted !== undefined && noted.length > 0) (noted[noted.length - 1] as Span).end = at;
        if (outer === undefined) {
          at = this.space(at);
          if (at < this.end) throw this.unexpected(at);
          return true;
        }
        if ((bytes[at] as number) <= Byte.Space) at = this.space(at);
        if (bytes[at] === Byte.Comma) break;
        if (bytes[at] !== level.close) throw this.unexpected(at);
        if (noted !== undefined) (outer.current as Span).noted = noted;
        else if (level.keepsKeys === true) level.giveKeysTo(outer.current as Span);
        level = outer;
        at++;
      }
      if ((bytes[++at] as number) <= Byte.Space) at = this.space(at);
      at = this.member(at, level);
    }
    this.at = at;
    this.level = level;
    this.inString = inString;
    return false;
  }

  private enter(outer: Level, start: number, close: number): Level {
    if (outer.inner === undefined) {
      const { nesting } = this.rules;
      if (outer.depth + 1 >= nesting) {
        throw new JsonError("rule", `The message is nested deeper than limits.nesting (${nesting}).`);
      }
      outer.inner = new Level(outer, outer.depth + 1);
    }
    const level = outer.inner;
    level.close = close;
    level.noted = outer.noted !== undefined && this.notesAt(level.depth) ? [] : undefined;
    level.keys?.reset(start);
    return level;
  }

  private notesAt(depth: number): boolean {
    return (
      depth < 2 ||
      (this.notes < MAX_NOTES &&
        (depth < NOTED_DEPTH || this.root.size >= NOTED_DEEPLY_FROM || this.rules.notesDeeply === true))
    );
  }

  /** Reads what comes before a member's value: in an object, its key. */
  private member(start: number, level: Level): number {
    const { bytes } = this;
    if (level.close === Byte.CloseArray) {
      if (level.noted !== undefined) this.noteItem(level, level.noted, start);
      return start;
    }
    if (bytes[start] !== Byte.Quote) throw this.unexpected(start);
    const { nameSize = this.end + 1, uniqueKeys } = this.rules;
    const afterKey = this.characters(start + 1, start + nameSize + 2) + 1;
    if (afterKey - start - 2 > nameSize) {
      throw new JsonError("rule", `The message has a key longer than limits.nameSize (${nameSize} bytes).`);
    }
    let at = afterKey;
    if (bytes[at] !== Byte.Colon) at = this.space(at);
    if (bytes[at] !== Byte.Colon) throw this.unexpected(at);
    if ((bytes[++at] as number) <= Byte.Space) at = this.space(at);
    const { noted } = level;
    if (noted !== undefined && noted.length < NOTED_WIDTH && afterKey - start <= LONGEST_KNOWN_KEY) {
      const key = decodeString(bytes, start, afterKey);
      if (uniqueKeys === true) for (const other of noted) if (other.key === key) throw repeated(key);
      this.notes++;
      noted.push(this.root.child(key, start, at));
    } else if (noted !== undefined || uniqueKeys === true || level.keepsKeys === true) {
      this.addKey(level, start, afterKey);
    }
    return at;
  }

  /** A batch's items are all noted. */
  private noteItem(level: Level, noted: Span[], start: number): void {
    const batchLength = level.depth === 0 ? this.rules.batchLength : undefined;
    if (noted.length === batchLength) {
      throw new JsonError("rule", `The batch is longer than limits.batchLength (${batchLength}).`);
    }
    this.notes++;
    if (batchLength === undefined && noted.length === NOTED_WIDTH) level.noted = undefined;
    else noted.push(this.root.child("", start, start));
  }

  private addKey(level: Level, start: number, end: number): void {
    const { bytes } = this;
    const { uniqueKeys } = this.rules;
    if (level.depth > 0 && this.rules.isShallow === true) {
      level.noted = undefined;
      return;
    }
    level.keys ??= new KeyTable(bytes);
    const { keys, noted } = level;
    if (noted !== undefined) {
      for (const { keyStart } of noted) keys.add(keyStart, endOfString(bytes, keyStart));
      level.noted = undefined;
      level.keepsKeys = true;
    }
    if (uniqueKeys || end - start <= LONGEST_KNOWN_KEY) keys.add(start, end);
    if (uniqueKeys && keys.hasRepeats) throw repeated(decodeString(bytes, start, end));
  }

  /** Runs through a string up to its closing quote, or until `pause`. */
  private characters(start: number, pause: number): number {
    const { bytes, words, lastWord } = this;
    let at = start;
    while (at < pause) {
      while (at <= lastWord) {
        const word = (words as DataView).getInt32(at, true);
        // Sets the top bit of the first byte that is a control character, a quote or a backslash.
        const borrows = (word - 0x20202020) | ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101);
        const special = borrows & ~word & 0x80808080;
        if (special !== 0) {
          at += (31 - Math.clz32(special & -special)) >> 3;
          break;
        }
        at += 4;
      }
      const byte = bytes[at] ?? 0;
      if (byte === Byte.Quote) break;
      if (byte < Byte.Space) throw this.unexpected(at);
      at = byte === Byte.Backslash ? this.escape(at) : at + 1;
    }
    return at;
  }

  private scalar(at: number): number {
    const byte = this.bytes[at];
    if (byte === 0x74) return this.literal(at, TRUE);
    if (byte === 0x66) return this.literal(at, FALSE);
    return byte === 0x6e ? this.literal(at, NULL) : this.number(at);
  }

  private escape(at: number): number {
    const { bytes } = this;
    const letter = bytes[at + 1] ?? 0;
    if (ESCAPES[letter]) return at + 2;
    if (letter !== 0x75) throw this.unexpected(at + 1);
    for (let digit = at + 2; digit < at + 6; digit++) if (!HEX[bytes[digit] ?? 0]) throw this.unexpected(digit);
    return at + 6;
  }

  private number(start: number): number {
    const { bytes } = this;
    let at = bytes[start] === 0x2d ? start + 1 : start;
    at = bytes[at] === Byte.Zero ? at + 1 : this.digits(at);
    if (at < this.end && bytes[at] === 0x2e) at = this.digits(at + 1);
    if (at < this.end && ((bytes[at] as number) | 0x20) === 0x65) {
      const signed = bytes[at + 1] === 0x2b || bytes[at + 1] === 0x2d;
      at = this.digits(at + (signed ? 2 : 1));
    }
    return at;
  }

  private digits(start: number): number {
    const { bytes } = this;
    let at = start;
    while (at < this.end && ((bytes[at] as number) ^ Byte.Zero) < 10) at++;
    if (at === start) throw this.unexpected(at);
    return at;
  }

  private literal(at: number, word: Buffer): number {
    for (let index = 1; index < word.length; index++) {
      if (this.bytes[at + index] !== word[index]) throw this.unexpected(at + index);
    }
    return at + word.length;
  }

  private space(start: number): number {
    const { bytes } = this;
    let at = start;
    for (; at < this.end; at++) {
      const byte = bytes[at] as number;
      if (byte > Byte.Space) break;
      if (byte === 0x0a || byte === 0x0d) bytes[at] = Byte.Space;
      else if (byte !== Byte.Space && byte !== 0x09) break;
    }
    return at;
  }

  private unexpected(at: number): JsonError {
    const problem = at < this.end ? `has an unexpected character at byte ${at}` : "ends too early";
    return new JsonError("syntax", `The message is not valid JSON: it ${problem}.`);
  }
}

function repeated(key: string): JsonError {
  return new JsonError("rule", `The message repeats the key ${JSON.stringify(excerpt(key))}.`);
}
