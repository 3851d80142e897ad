import type { Readable } from "node:stream";
import { type LineSink, LineSplitter } from "../../../protocol/lines.ts";

/** Node reads a busy pipe 32 times in one turn of the event loop, which can be a million short lines. */
const LINES_IN_A_TURN = 512;
const FULL_READ = 64 * 1024;

interface LineReader {
  /** Hands over the whole lines that wait. */
  drain(): void;
  /** Hands over all the rest, a last line without its line break included. */
  flush(): void;
}

/** Splits a stream into lines, and lets other work run amid a flood of them. */
export function readLines(stream: Readable, limit: () => number, sink: LineSink): LineReader {
  /** Lines that are split off and wait for a later turn, from `next` on. They are of one chunk at most. */
  let held: (() => void)[] = [];
  let next = 0;
  let passed = 0;
  const pass = (deliver: () => void): void => {
    if (held.length === 0 && ++passed <= LINES_IN_A_TURN) return void deliver();
    if (held.push(deliver) > 1) return;
    stream.pause();
    setImmediate(passHeld);
  };
  const passHeld = (most = LINES_IN_A_TURN): void => {
    for (let left = most; left > 0 && next < held.length; left--) held[next++]?.();
    if (next < held.length) return void setImmediate(passHeld);
    [held, next, passed] = [[], 0, 0];
    stream.resume();
  };
  const splitter = new LineSplitter(limit, {
    line: (pieces) => pass(() => sink.line(pieces)),
    oversized: (edges) => pass(() => sink.oversized(edges)),
  });
  stream.on("data", (chunk: Buffer) => {
    splitter.push(chunk);
    // The pipe is empty, so the next chunk comes in a later turn.
    if (chunk.length < FULL_READ && held.length === 0) passed = 0;
  });
  return {
    drain: () => passHeld(Number.POSITIVE_INFINITY),
    flush() {
      splitter.flush();
      passHeld(Number.POSITIVE_INFINITY);
    },
  };
}
