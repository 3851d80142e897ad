import type { Readable } from "node:stream";
import { type LineSink, LineSplitter } from "../../../protocol/lines.ts";

/** Node reads a busy pipe 32 times in one turn of the event loop, which can be a million short lines. */
const LINES_IN_A_TURN = 512;
const FULL_READ = 64 * 1024;

/** Splits a child's output into lines, and lets other work run amid a flood of them. `flush` hands over all the rest. */
export function readLines(stream: Readable, limit: () => number, sink: LineSink): { flush(): void } {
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
    flush() {
      splitter.flush();
      passHeld(Number.POSITIVE_INFINITY);
    },
  };
}
