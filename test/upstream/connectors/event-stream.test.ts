import * as fc from "fast-check";
import { expect, test } from "vitest";
import { hintsFromEdges } from "../../../src/protocol/edges.ts";
import { eventStream } from "../../../src/upstream/connectors/http/bodies.ts";

const SEEDED = { seed: 20241105, numRuns: 400 };
const lineBreak = fc.constantFrom("\n", "\r\n", "\r");
const chunkSizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
const line = fc.string({ unit: "binary", minLength: 1, size: "medium" }).filter((text) => !/^ |[\r\n]/.test(text));
const event = fc.record({
  name: fc.constantFrom("message", "endpoint"),
  id: fc.stringMatching(/^\w{1,60}$/),
  comment: line,
  lines: fc.array(line, { minLength: 1, maxLength: 3 }),
  field: fc.constantFrom("data:", "data: "),
});

function read(text, sizes, limit = 1e6) {
  const heard = [];
  const position = {};
  const stream = eventStream(limit, position, {
    event: (name, pieces) => heard.push({ name, id: position.lastEventId, data: Buffer.concat(pieces).toString() }),
    oversized: (edges) => heard.push({ oversized: hintsFromEdges(edges).id?.number }),
    end() {},
  });
  const bytes = Buffer.from(text);
  for (let at = 0, turn = 0; at < bytes.length; turn++) {
    const size = sizes[turn % sizes.length];
    stream.push(bytes.subarray(at, at + size));
    at += size;
  }
  return heard;
}

test("events keep their exact data, wherever the stream is cut and however its lines end", async () => {
  await fc.assert(
    fc.property(fc.array(event), lineBreak, chunkSizes, (events, end, sizes) => {
      const lines = events.flatMap(({ name, id, comment, lines, field }) => [
        `:data: ${comment}`,
        `event: ${name}`,
        ...lines.map((each) => field + each),
        `id: ${id}`,
        "",
      ]);
      const expected = events.map(({ name, id, lines }) => ({ name, id, data: lines.join("\n") }));
      expect(read([...lines, ":", ""].join(end), sizes)).toEqual(expected);
    }),
    SEEDED,
  );
});

test("an oversized event shows its id at either end, and the next one is read", async () => {
  await fc.assert(
    fc.property(fc.integer({ min: 100, max: 3000 }), fc.boolean(), chunkSizes, (size, idFirst, sizes) => {
      const result = { text: "x".repeat(size) };
      const frame = JSON.stringify(idFirst ? { id: 7, result } : { result, id: 7 });
      const heard = read(`data: ${frame}\n\ndata: next\n\n`, sizes, 100);
      expect(heard).toContainEqual({ oversized: 7 });
      expect(heard.filter(({ data }) => data)).toEqual([{ name: "message", data: "next" }]);
    }),
    SEEDED,
  );
});

test("the long chunks within a data line are handed on without being copied", () => {
  const middle = Buffer.from("x".repeat(10_000));
  let pieces = [];
  const stream = eventStream(100_000, {}, { event: (_, data) => (pieces = data), oversized() {}, end() {} });
  for (const chunk of [Buffer.from('data: "'), middle, Buffer.from('"\n\n')]) stream.push(chunk);
  expect(pieces[1]).toBe(middle);
});

test.each([
  ["a byte at a time", `data: ${"x".repeat(100_000)}\n\n`, 1, "x".repeat(100_000)],
  ["as many short lines", `${"data:x\n".repeat(50_000)}\n`, 65_536, "x\n".repeat(50_000).trim()],
])("an event that comes %s is held in few pieces", (_, text, size, data) => {
  let pieces = [];
  const stream = eventStream(1e6, {}, { event: (_, data) => (pieces = data), oversized() {}, end() {} });
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += size) stream.push(bytes.subarray(at, at + size));
  expect(pieces.length).toBeLessThan(25);
  expect(Buffer.concat(pieces).toString()).toBe(data);
});
