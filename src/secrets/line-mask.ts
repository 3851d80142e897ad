import { findFormats } from "./formats.ts";
import { findLabelled } from "./labelled.ts";
import { type Span, scrubber } from "./spans.ts";

/** A secret's name may stand a few lines above its value. */
const CONTEXT_LINES = 3;
const LONGEST_KEY_LINES = 200;
/** Such as its headers. */
const OTHER_LINES_IN_KEY = 8;
const KEY_MARKS = /-----(BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY/g;
/** A key's line, which may follow a logger's prefix. The last one can be short. */
const KEY_PART = /[A-Za-z0-9+/]{16}[A-Za-z0-9+/]*=*|(?<![^\s\]])[A-Za-z0-9+/]+={0,2}$/g;
/** What is left of a word where a long line was cut, which is too little to tell whether it was a secret. */
const CUT_WORD = /[^\s"']{1,200}(?=…$)/;
const LEAST_CUT_LENGTH = 1000;

/** Masks the credentials that the detector knows in a stream of lines, also those that span lines and batches. */
export class LineMask {
  private context: string[] = [];
  /** How many more lines may belong to a private key that has begun. */
  private keyLines = 0;

  /** Returns as many lines as it is given. */
  mask(lines: readonly string[]): string[] {
    const all = [...this.context, ...lines];
    const text = all.join("\n");
    const found: Span[] = [];
    findFormats(text, found);
    findLabelled(text, found);
    const hidden = new Uint8Array(text.length);
    for (const [start, end] of found) hidden.fill(1, start, end);

    let offset = this.context.reduce((sum, line) => sum + line.length + 1, 0);
    this.context = all.slice(-CONTEXT_LINES);
    const scrub = scrubber(
      [(line, spans) => runsOf(hidden.subarray(offset, offset + line.length), spans), this.findParts],
      "[secret]",
    );
    return lines.map((line) => {
      const clean = scrub(line);
      offset += line.length + 1;
      return clean;
    });
  }

  /** Finds the parts of secrets that the detector knows only whole. */
  private readonly findParts = (line: string, spans: Span[]): void => {
    const cut = line.length > LEAST_CUT_LENGTH && CUT_WORD.exec(line.slice(-201));
    if (cut) spans.push([line.length - 1 - cut[0].length, line.length - 1]);
    const mark = line.includes("-----") ? [...line.matchAll(KEY_MARKS)].at(-1)?.[1] : undefined;
    if (mark) this.keyLines = mark === "BEGIN" ? LONGEST_KEY_LINES : 0;
    else if (this.keyLines > 0) {
      const parts = [...line.matchAll(KEY_PART)];
      for (const { 0: part, index } of parts) spans.push([index, index + part.length]);
      // A key's first line may be quoted with no key after it.
      this.keyLines -= parts.some(([part]) => part.length >= 16) ? 1 : LONGEST_KEY_LINES / OTHER_LINES_IN_KEY;
    }
  };
}

function runsOf(marks: Uint8Array, spans: Span[]): void {
  for (let start = marks.indexOf(1); start >= 0;) {
    const next = marks.indexOf(0, start);
    const end = next < 0 ? marks.length : next;
    spans.push([start, end]);
    start = marks.indexOf(1, end);
  }
}
