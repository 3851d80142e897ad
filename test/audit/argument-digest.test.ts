import { setImmediate as nextTurn } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { DigestKey } from "../../src/audit/argument-digest.ts";
import { SortedText } from "../../src/audit/sorted-text.ts";
import { Json } from "../../src/json/json.ts";
import { atOnce, SLICE_BYTES, SMALL_BYTES } from "../../src/json/pieces.ts";
import { Keyring } from "../../src/state/keyring.ts";

const [key, other] = DigestKey.allOf(new Keyring(["one secret", "another"]));
const json = (text: string) => Json.scan(Buffer.from(text));
const escaped = (text: string) =>
  text.replace(/[^\n -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
const reversed = (_: string, value: unknown) =>
  value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value;

test("spacing, escapes and key order leave a digest as it is, in small objects and in large ones", async () => {
  await fc.assert(
    fc.asyncProperty(fc.jsonValue({ stringUnit: "binary" }), fc.constantFrom(0, SMALL_BYTES), async (value, size) => {
      const args = { value, pad: ["/\ud800".padEnd(size)], inner: { value, n: 1 } };
      const respelt = json(escaped(JSON.stringify(args, reversed, 2)).replace('"/\\ud800', '"\\/\\uD800'));
      expect(await key.digest(respelt)).toBe(await key.digest(Json.of(args)));
    }),
  );
});

test("the text of a digest is the value's canonical text", () => {
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: "binary" }), (value) => {
      const given = json(JSON.stringify({ "\uffff": value, "😀": 1 }, null, 1));
      const text = atOnce(new SortedText(Buffer.alloc(0), given).read(() => expect.unreachable()));
      expect(text.toString()).toBe(given.canonical);
    }),
  );
});

test("other values, and other keys, give other digests", async () => {
  const members = ['"a":1,"b":2', '"a":2,"b":1', '"a":"1","b":2', '"a":[1,2]', '"a":[2,1]', '"a":[12]', '"a":{}'];
  const texts = members.flatMap((some) => [`{${some}}`, `{${some},"c":"${"x".repeat(SMALL_BYTES)}"}`]);
  const digests = [key, other].flatMap((each) => texts.map((text) => each.digest(json(text))));
  expect(new Set(await Promise.all(digests)).size).toBe(2 * texts.length);
});

test.each([1, 2, 3, 4, 5, 6, 7])("a long string that is cut %i bytes into a character keeps its digest", async (by) => {
  const text = JSON.stringify({ text: `${"x".repeat(SLICE_BYTES - by)}😀é\n${"y".repeat(SLICE_BYTES)}` });
  expect(await key.digest(json(escaped(text)))).toBe(await key.digest(json(text)));
  expect(await key.digest(json(text.replace("é", "e")))).not.toBe(await key.digest(json(text)));
});

test.each([
  ["string", () => "x".repeat(2 ** 21)],
  ["array", () => Array(1_000_000).fill(0)],
  ["object", () => Object.fromEntries(Array.from({ length: 20_000 }, (_, at) => [`k${at}`, 0]))],
])("a large %s lets other work run", async (_, make) => {
  const value = Json.of({ value: make() });
  const digest = key.digest(value);
  let turns = 0;
  while (!(await Promise.race([digest, nextTurn()]))) turns++;
  expect(turns).toBeGreaterThan(8);
});
