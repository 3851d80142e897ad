import type { Pieces } from "../json/pieces.ts";
import { type Edges, edgesOf } from "./edges.ts";
import { PieceList } from "./piece-list.ts";

export interface LineSink {
  line(pieces: Pieces): void;
  /** A line past the limit was dropped as it arrived; only its two ends were kept. */
  oversized(edges: Edges): void;
}

const NEWLINE = 0x0a;
const RETURN = 0x0d;

/** Cuts a byte stream into lines, in linear time and in memory close to the size of the longest line allowed. */
export class LineSplitter {
  private readonly unfinished = new PieceList();
  /** The ends of a line that has passed the limit. It stays dropped even if a reload raises the limit. */
  private dropping: Edges | undefined;
  private readonly limit: () => number;
  private readonly sink: LineSink;

  constructor(limit: () => number, sink: LineSink) {
    this.limit = limit;
    this.sink = sink;
  }

  push(chunk: Buffer): void {
    for (let start = 0; start < chunk.length;) {
      const end = chunk[start] === NEWLINE ? start : chunk.indexOf(NEWLINE, start);
      if (end < 0) {
        this.keep(chunk, start, chunk.length);
        return;
      }
      if (this.unfinished.size > 0 || this.dropping || end - start > this.limit()) {
        this.keep(chunk, start, end);
        this.flush();
      } else if (!isBlank(end - start, chunk[start])) this.sink.line([chunk.subarray(start, end)]);
      start = end + 1;
    }
  }

  /** Emits what is held as a line. At the end of a stream, that is a last line without its line break. */
  flush(): void {
    const { dropping, unfinished } = this;
    const { size } = unfinished;
    const pieces = unfinished.take();
    this.dropping = undefined;
    if (dropping) this.sink.oversized(dropping);
    else if (!isBlank(size, pieces[0]?.[0])) this.sink.line(pieces);
  }

  private keep(chunk: Buffer, start: number, end: number): void {
    const { dropping, unfinished } = this;
    if (dropping) {
      const part = chunk.subarray(start, end);
      this.dropping = { head: edgesOf([dropping.head, part]).head, tail: edgesOf([dropping.tail, part]).tail };
      return;
    }
    unfinished.add(chunk, start, end);
    if (unfinished.size > this.limit()) this.dropping = edgesOf(unfinished.take());
  }
}

function isBlank(size: number, firstByte: number | undefined): boolean {
  return size === 0 || (size === 1 && firstByte === RETURN);
}
