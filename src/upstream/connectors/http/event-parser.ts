import { joined, type Pieces } from "../../../json/pieces.ts";
import { PieceList } from "../../../protocol/piece-list.ts";

export interface ServerEvent {
  id: string | undefined;
  name: string;
  data: Pieces;
}

const LF = 0x0a;
const CR = 0x0d;
const SPACE = 0x20;
const COLON = 0x3a;
const LINE_FEED = Buffer.of(LF);
const BYTE_ORDER_MARK = /^\xef\xbb\xbf/;
/** A byte order mark and "retry". */
const LONGEST_FIELD = 8;

/**
 * Returns the function that takes the chunks of a stream of server-sent events. It reads bytes, where
 * `eventsource-parser` reads text: joining a large result as text holds up every other call, and costs heap for each
 * chunk and each `data` line. `test/fuzz/targets/streams.ts` holds the two to the same results.
 */
export function eventParser(
  onEvent: (event: ServerEvent) => void,
  onRetry: (retryMs: number) => void,
): (chunk: Buffer) => void {
  const parser = new EventParser(onEvent, onRetry);
  return (chunk) => parser.push(chunk);
}

class EventParser {
  /** What the next byte may be. `space` is the one that may follow a colon, and `lf` the one that may follow a CR. */
  private expected: "field" | "space" | "value" | "lf" = "field";
  private firstLine = true;
  private field = "";
  /** Where the line's value goes, unless it is a comment or of an unknown field. */
  private value: PieceList | undefined;
  private readonly otherValue = new PieceList();
  private readonly data = new PieceList();
  private hasData = false;
  private id: string | undefined;
  private name = "";
  private readonly onEvent: (event: ServerEvent) => void;
  private readonly onRetry: (retryMs: number) => void;

  constructor(onEvent: (event: ServerEvent) => void, onRetry: (retryMs: number) => void) {
    this.onEvent = onEvent;
    this.onRetry = onRetry;
  }

  push(chunk: Buffer): void {
    // Each is looked for again only once it is passed, so that a chunk without one is searched once, not for each line.
    let nextLf = -1;
    let nextCr = -1;
    for (let at = 0; at < chunk.length;) {
      const byte = chunk[at] as number;
      if (this.expected === "lf") {
        if (byte === LF) at++;
        this.expected = "field";
      } else if (byte === LF || byte === CR) {
        this.endLine(byte);
        at++;
      } else if (this.expected === "field") {
        if (byte === COLON) this.beginValue();
        else if (this.field.length < LONGEST_FIELD) this.field += String.fromCharCode(byte);
        else this.expected = "value";
        at++;
      } else if (this.expected === "space") {
        if (byte === SPACE) at++;
        this.expected = "value";
      } else {
        if (nextLf < at) nextLf = indexOrEnd(chunk, LF, at);
        if (nextCr < at) nextCr = indexOrEnd(chunk, CR, at);
        const end = Math.min(nextLf, nextCr);
        this.value?.add(chunk, at, end);
        at = end;
      }
    }
  }

  private beginValue(): void {
    if (this.firstLine) this.field = this.field.replace(BYTE_ORDER_MARK, "");
    const { field, data } = this;
    this.expected = "space";
    if (field === "data") {
      if (this.hasData) data.add(LINE_FEED, 0, 1);
      this.hasData = true;
      this.value = data;
    } else if (field === "event" || field === "id" || field === "retry") this.value = this.otherValue;
  }

  private endLine(lineBreak: number): void {
    const blank = this.expected === "field" && this.field === "";
    if (this.expected === "field" && !blank) this.beginValue();
    const { field, value } = this;
    this.expected = lineBreak === CR ? "lf" : "field";
    this.firstLine = false;
    this.field = "";
    this.value = undefined;
    if (blank) this.endEvent();
    else if (value === this.otherValue) this.setField(field, joined(value.take()).toString("latin1"));
  }

  private setField(field: string, value: string): void {
    if (field === "event") this.name = value;
    else if (field === "id" && !value.includes("\0")) this.id = value;
    else if (field === "retry" && /^\d+$/.test(value)) this.onRetry(Number(value));
  }

  private endEvent(): void {
    const { id, name, hasData } = this;
    this.id = undefined;
    this.name = "";
    this.hasData = false;
    if (hasData) this.onEvent({ id, name: name || "message", data: this.data.take() });
  }
}

function indexOrEnd(chunk: Buffer, byte: number, from: number): number {
  const index = chunk.indexOf(byte, from);
  return index < 0 ? chunk.length : index;
}
