// Line splitting against `String.split`, and event splitting against `eventsource-parser`, wherever the stream is cut.

import assert from "node:assert/strict";
import { createParser } from "eventsource-parser";
import type { Pieces } from "../../../src/json/pieces.ts";
import { edgesOf, hintsFromEdges } from "../../../src/protocol/edges.ts";
import { LineSplitter } from "../../../src/protocol/lines.ts";
import { eventStream } from "../../../src/upstream/connectors/http/bodies.ts";
import { eventParser } from "../../../src/upstream/connectors/http/event-parser.ts";
import { padded, seed, splitInput } from "../target.ts";

/** Long enough for a piece to be handed on without being copied. */
const PADDING = 4500;

export function fuzz(input: Buffer): void {
  const { knobs, text } = splitInput(input);
  const [limit, ...sizes] = knobs;
  // Padding comes after cutting, and only in two chunks: thousands of chunks would make each run slow.
  let padding = 2;
  const chunks = cut(text, sizes).map((chunk) =>
    chunk.includes(0x0b) && padding-- > 0 ? padded(chunk, PADDING, 2) : chunk,
  );
  const bytes = Buffer.concat(chunks);
  checkLines(bytes, chunks, limit ? limit ** 2 : Number.POSITIVE_INFINITY);
  checkEvents(bytes, chunks);
  checkEventLimit(chunks, limit);
}

/** Takes the sizes in turn. A chunk may be empty, and all of 0 is no cut. */
function cut(bytes: Buffer, sizes: number[]): Buffer[] {
  if (!sizes.some(Boolean)) return [bytes];
  const chunks: Buffer[] = [];
  for (let at = 0; at < bytes.length;) {
    const end = at + (sizes[chunks.length % sizes.length] as number);
    chunks.push(bytes.subarray(at, end));
    at = end;
  }
  return chunks;
}

const textOf = (pieces: Pieces): string => Buffer.concat(pieces).toString("latin1");

function checkLines(bytes: Buffer, chunks: Buffer[], limit: number): void {
  const heard: unknown[] = [];
  const splitter = new LineSplitter(() => limit, {
    line: (pieces) => heard.push(pieces),
    oversized: (edges) => heard.push(edges),
  });
  for (const chunk of chunks) splitter.push(chunk);
  splitter.flush();
  const lines = textOf([bytes]).split("\n");
  const expected = lines
    .filter((line) => line !== "" && line !== "\r")
    .map((line) => (line.length > limit ? edgesOf([Buffer.from(line, "latin1")]) : line));
  // Pieces are read only now, so that any that a later line overwrote would show.
  assert.deepEqual(
    heard.map((each) => (Array.isArray(each) ? textOf(each) : each)),
    expected,
  );
}

function checkEvents(bytes: Buffer, chunks: Buffer[]): void {
  const expected: unknown[] = [];
  createParser({
    onEvent: ({ id, event, data }) => expected.push({ id, name: event || "message", data }),
    onRetry: (retryMs) => expected.push(retryMs),
  }).feed(textOf([bytes]));
  const heard: (() => unknown)[] = [];
  const feed = eventParser(
    (event) => heard.push(() => ({ ...event, data: textOf(event.data) })),
    (retryMs) => heard.push(() => retryMs),
  );
  for (const chunk of chunks) feed(chunk);
  assert.deepEqual(
    heard.map((read) => read()),
    expected,
  );
}

/** Under a limit, nothing larger gets through, and the stream is still read afterwards. */
function checkEventLimit(chunks: Buffer[], limit: number): void {
  let last = "";
  const stream = eventStream(
    limit + 1,
    {},
    {
      event(_, data) {
        last = textOf(data);
        assert.ok(last.length <= limit + 1);
      },
      oversized: hintsFromEdges,
      end() {},
    },
  );
  for (const chunk of [...chunks, Buffer.from("\n\n\n"), Buffer.from("data:!\n\n")]) stream.push(chunk);
  assert.equal(last, "!");
}

const STREAMS = [
  '{"jsonrpc":"2.0","id":1,"result":{}}\r\n\r\n\n{"result":{"text":"\v"},"id":2}\nunfinished',
  '\xef\xbb\xbfevent: endpoint\ndata: /messages\n\n: ping\n\nretry: 500\nid: 7\ndata: {"id":1,"result":"\v"}\n\n',
  "data:a\r\ndata\r\ndata:  b\r\nid\r\n\r\nid: \0\rretry: x\runknown-field: y\rdata:\v\v\r\r",
];

export const seeds = [
  ...STREAMS.flatMap((text) => [seed(text), seed(text, [5, 1, 0, 7]), seed(text, [70, 3, 250, 30])]),
  // Finding: the two ends of a short line that is past the limit ran into each other.
  seed("abcdefgh\n", [2, 5, 1, 1]),
];

export const dictionary = ["data:", "data: ", "event:", "id:", "retry:", "\n\n", "\r\n", "\r\r", "\xef\xbb\xbf", "\v"];
