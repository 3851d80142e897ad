import * as Byte from "../json/bytes.ts";
import type { Json } from "../json/json.ts";
import { SLICE_BYTES, type Sliced, SMALL_BYTES } from "../json/pieces.ts";

const SLASH = 0x2f;
const LETTER_U = 0x75;
/** A surrogate pair, or else one escape. */
const ESCAPED = /^\\ud[89ab]..\\ud[c-f]..|^.{6}/i;
const IN_ARRAY = -1;

/** Strings compare by UTF-16 units, in which U+E000 to U+FFFF come after the characters of four bytes. */
const rankOf = (byte: number): number => (byte === 0xee || byte === 0xef ? byte + 0x10 : byte);

/** Stands in for an object that is too large to sort in one slice, whatever the order of its members. */
export type Summarize = (members: Iterable<Buffer>) => Sliced<string>;

/**
 * `Json.canonical` for a large value: it works on bytes and in slices, and makes no string or object for a member.
 * For a small value it is the slower of the two.
 */
export class SortedText {
  private readonly bytes: Buffer;
  private readonly end: number;
  private at: number;
  private readonly text: Buffer;
  private filled: number;
  private inString = false;
  /** Where in `text` each member of each open object begins. */
  private readonly starts: number[] = [];
  /** For each open container, the index in `starts` of its first member. */
  private readonly open: number[] = [];

  constructor(prefix: Buffer, { bytes, start, end, size }: Json) {
    this.bytes = bytes;
    this.at = start;
    this.end = end;
    // The text is never longer than the value. The rest is room for sorting one object.
    this.text = Buffer.allocUnsafe(prefix.length + size + Math.min(size, SMALL_BYTES));
    this.text.set(prefix);
    this.filled = prefix.length;
  }

  /** The prefix and then the text. */
  *read(summarize: Summarize): Sliced<Buffer> {
    for (let pause = this.at + SLICE_BYTES; this.at < this.end;) {
      if (this.at >= pause) {
        yield;
        pause = this.at + SLICE_BYTES;
      }
      if (!this.copyToEndOfObject(Math.min(pause, this.end))) continue;
      const starts = this.starts.splice(this.open.pop() as number);
      const first = starts[0] as number;
      // Nested objects are sorted again at each level.
      pause -= Math.min(this.filled - first, SMALL_BYTES);
      starts.push(this.filled);
      if (this.filled - first > SMALL_BYTES)
        this.filled = first + this.text.write(`#${yield* summarize(this.membersAt(starts))}}`, first);
      else if (starts.length > 2) this.sort(starts);
    }
    return this.text.subarray(0, this.filled);
  }

  /** Returns whether it has stopped after an object's closing brace. */
  private copyToEndOfObject(pause: number): boolean {
    const { bytes, text, open, starts } = this;
    while (this.at < pause) {
      if (this.inString) {
        this.copyCharacters(pause);
        continue;
      }
      const byte = bytes[this.at++] as number;
      if (byte > Byte.Space) text[this.filled++] = byte;
      if (byte === Byte.Quote) this.inString = true;
      else if (byte === Byte.Comma && open[open.length - 1] !== IN_ARRAY) starts.push(this.filled);
      else if (byte === Byte.OpenObject) open.push(starts.push(this.filled) - 1);
      else if (byte === Byte.OpenArray) open.push(IN_ARRAY);
      else if (byte === Byte.CloseArray) open.pop();
      else if (byte === Byte.CloseObject) return true;
    }
    return false;
  }

  /** Up to a string's end or its next escape, and past that. */
  private copyCharacters(pause: number): void {
    const { bytes, text } = this;
    let { at, filled } = this;
    let byte: number;
    do {
      byte = bytes[at++] as number;
      text[filled++] = byte;
    } while (byte !== Byte.Quote && byte !== Byte.Backslash && at < pause);
    this.at = at;
    this.filled = filled;
    if (byte === Byte.Quote) this.inString = false;
    else if (byte === Byte.Backslash) this.copyEscape();
  }

  /** Its backslash has been copied. */
  private copyEscape(): void {
    const { bytes, text, at } = this;
    const letter = bytes[this.at++] as number;
    if (letter === LETTER_U) {
      const [escaped] = ESCAPED.exec(bytes.toString("latin1", at - 1, at + 11)) as RegExpExecArray;
      this.filled += text.write(JSON.stringify(JSON.parse(`"${escaped}"`)).slice(1, -1), this.filled - 1) - 1;
      this.at += escaped.length - 2;
    } else text[letter === SLASH ? this.filled - 1 : this.filled++] = letter;
  }

  /** `starts` ends with the position after the closing brace. */
  private *membersAt(starts: readonly number[]): Generator<Buffer> {
    for (let at = 1; at < starts.length; at++) yield this.text.subarray(starts[at - 1], (starts[at] as number) - 1);
  }

  private sort(starts: readonly number[]): void {
    const { text, filled } = this;
    const first = starts[0] as number;
    const startOf = (member: number): number => starts[member] as number;
    const order = starts.slice(1).map((_, member) => member);
    order.sort((one, other) => {
      let at = startOf(one);
      let otherAt = startOf(other);
      for (const last = startOf(one + 1) - 1; at < last && text[at] === text[otherAt]; at++) otherAt++;
      return rankOf(text[at] as number) - rankOf(text[otherAt] as number);
    });
    let to = filled;
    for (const member of order) {
      for (let at = startOf(member); at < startOf(member + 1); at++) text[to++] = text[at] as number;
      text[to - 1] = Byte.Comma;
    }
    text.copyWithin(first, filled, to - 1);
  }
}
