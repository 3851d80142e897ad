import { expect, test } from "vitest";
import { LineSplitter } from "../../src/protocol/lines.ts";

function splitter(limit = () => Number.POSITIVE_INFINITY) {
  const lines = [];
  const dropped = [];
  const split = new LineSplitter(limit, {
    line: (pieces) => lines.push(pieces),
    oversized: ({ head, tail }) => dropped.push([head.toString(), tail.toString()]),
  });
  return { lines, dropped, push: (chunk) => split.push(typeof chunk === "string" ? Buffer.from(chunk) : chunk) };
}

test("a line that comes a byte at a time is held in few pieces", () => {
  const { lines, push } = splitter();
  const text = "0123456789".repeat(10_000);
  for (const character of `${text}\n`) push(character);
  expect(lines[0].length).toBeLessThan(25);
  expect(Buffer.concat(lines[0]).toString()).toBe(text);
});

test("the long chunks of a line are not copied, but a short leftover does not keep its chunk in memory", () => {
  const { lines, push } = splitter();
  const first = Buffer.from(`${"\n".repeat(1_000_000)}${"x".repeat(5000)}`);
  const middle = Buffer.alloc(65_536, "y");
  for (const chunk of [first, middle, "z\n"]) push(chunk);
  expect(lines).toHaveLength(1);
  expect(lines[0][0].buffer.byteLength).toBeLessThan(100_000);
  expect(lines[0][1]).toBe(middle);
});

test("a line that has passed the limit stays dropped when a reload raises it", () => {
  let limit = 4;
  const { lines, dropped, push } = splitter(() => limit);
  push("abcde");
  limit = 100;
  for (const chunk of ["f", "g\nnext line\n"]) push(chunk);
  expect(dropped).toEqual([["abcdefg", "abcdefg"]]);
  expect(lines.join()).toBe("next line");
});
