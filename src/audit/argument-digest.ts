// A keyed digest of a call's arguments, which is the same whatever their spacing, escapes and key order.
// It is SHA-256 of the key and then the text, cut to 128 bits. The cut rules out length extension, which is all that
// an HMAC's second pass would add here.

import { createHash, type Hash, hash } from "node:crypto";
import * as Byte from "../json/bytes.ts";
import type { Json } from "../json/json.ts";
import { atOnce, SLICE_BYTES, type Sliced, SMALL_BYTES, soon } from "../json/pieces.ts";
import { decodeString } from "../json/strings.ts";
import { closes, endOfValue, nextToken } from "../json/walk.ts";
import type { Keyring } from "../state/keyring.ts";

const DIGITS = 32;
/** A member costs a hash, and so about as much as this many bytes of text. */
const MEMBER_BYTES = 128;
const VALUE_BYTES = 16;

export class DigestKey {
  /** Begins each digest, so that a missing key can be told from other arguments. */
  readonly id: string;
  private readonly prefix: string;

  /** One for each of the keyring's secrets, the current one first. */
  static allOf(keyring: Keyring): DigestKey[] {
    return keyring.keys("audit arguments").map((key) => new DigestKey(key));
  }

  private constructor(key: Buffer) {
    this.prefix = key.toString("base64url");
    this.id = `${hash("sha256", `${this.prefix}key id`).slice(0, 8)}.`;
  }

  /** A promise only for arguments that would hold up other calls. */
  digest(value: Json): string | Promise<string> {
    return value.size <= SMALL_BYTES ? this.ofText(value.canonical) : soon(this.ofLarge(value));
  }

  /** Which of the two forms a record has depends on how the client spaced its arguments. */
  possibleDigests(value: Json): string[] {
    return [this.ofText(value.canonical), atOnce(this.ofLarge(value))];
  }

  private ofText(text: string): string {
    return this.id + hash("sha256", this.prefix + text).slice(0, DIGITS);
  }

  private *ofLarge(value: Json): Sliced<string> {
    const whole = new TextHash(`${this.prefix}large`);
    yield* new Walk(value, `${this.prefix}member`).value(whole);
    return this.id + whole.hex().slice(0, DIGITS);
  }
}

/** Hashes short text in one call, and long text as it comes. */
class TextHash {
  private text: string;
  private running: Hash | undefined;

  constructor(start: string) {
    this.text = start;
  }

  add(more: string | Buffer): void {
    if (typeof more === "string" && this.text.length + more.length < SMALL_BYTES) this.text += more;
    else {
      this.running = (this.running ?? createHash("sha256")).update(this.text).update(more);
      this.text = "";
    }
  }

  hex(): string {
    return this.running ? this.running.update(this.text).digest("hex") : hash("sha256", this.text);
  }
}

/** One pass in slices. Sorting keys cannot be sliced, so an object counts as the sum of its members' keyed hashes. */
class Walk {
  private readonly bytes: Buffer;
  private readonly memberPrefix: string;
  private at: number;
  private pauseAt: number;

  constructor({ bytes, start }: Json, memberPrefix: string) {
    this.bytes = bytes;
    this.memberPrefix = memberPrefix;
    this.at = start;
    this.pauseAt = start + SLICE_BYTES;
  }

  *value(into: TextHash): Sliced<void> {
    const { bytes, at } = this;
    this.pauseAt -= VALUE_BYTES;
    if (at >= this.pauseAt) yield this.nextSlice();
    if (bytes[at] === Byte.Quote) yield* this.string(into);
    else if (bytes[at] === Byte.OpenObject) yield* this.object(into);
    else if (bytes[at] === Byte.OpenArray) {
      into.add("[");
      for (this.at++; this.hasNext(); into.add(",")) yield* this.value(into);
      into.add("]");
    } else {
      this.at = endOfValue(bytes, at);
      into.add(bytes.toString("latin1", at, this.at));
    }
  }

  private *object(into: TextHash): Sliced<void> {
    let sum = 0n;
    for (this.at++; this.hasNext(); this.pauseAt -= MEMBER_BYTES) {
      const member = new TextHash(this.memberPrefix);
      yield* this.string(member);
      this.at = nextToken(this.bytes, this.at);
      yield* this.value(member);
      sum += BigInt(`0x${member.hex()}`);
    }
    into.add(`{${sum.toString(16)}}`);
  }

  /** Adds the string as `JSON.stringify` writes it. A long one is cut only between characters. */
  private *string(into: TextHash): Sliced<void> {
    const { bytes } = this;
    let halfPair = "";
    into.add('"');
    for (this.at++; bytes[this.at] !== Byte.Quote;) {
      const from = this.at;
      this.at = endOfRun(bytes, from);
      const run = bytes.subarray(from, this.at);
      if (halfPair || run.includes(Byte.Backslash)) {
        const quoted = Buffer.concat([QUOTE, run, QUOTE]);
        const text: string = halfPair + decodeString(quoted, 0, quoted.length);
        halfPair = bytes[this.at] !== Byte.Quote && /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
        into.add(JSON.stringify(text.slice(0, text.length - halfPair.length)).slice(1, -1));
      } else into.add(run.length < SMALL_BYTES ? run.toString() : run);
      if (this.at >= this.pauseAt) yield this.nextSlice();
    }
    this.at++;
    into.add('"');
  }

  /** Moves to the next member or item, or else past the closing bracket. */
  private hasNext(): boolean {
    this.at = nextToken(this.bytes, this.at);
    if (!closes(this.bytes[this.at])) return true;
    this.at++;
    return false;
  }

  private nextSlice(): undefined {
    this.pauseAt = this.at + SLICE_BYTES;
  }
}

const QUOTE = Buffer.from('"');
const LETTER_U = 0x75;

/** Where a string's text ends, or a slice of it does, outside any escape or UTF-8 sequence. */
function endOfRun(bytes: Buffer, from: number): number {
  const limit = from + SLICE_BYTES;
  let at = from;
  for (let byte = bytes[at] as number; byte !== Byte.Quote; byte = bytes[at] as number) {
    if (at >= limit && (byte & 0xc0) !== 0x80) break;
    at += byte !== Byte.Backslash ? 1 : bytes[at + 1] === LETTER_U ? 6 : 2;
  }
  return at;
}
