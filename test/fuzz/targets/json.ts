// The frame scanner and what reads and splices its spans, against `JSON.parse`.

import assert from "node:assert/strict";
import { JsonError } from "../../../src/json/error.ts";
import { withItems } from "../../../src/json/items.ts";
import { Json } from "../../../src/json/json.ts";
import { scannedInSlices } from "../../../src/json/pieces.ts";
import { Scanner, type ScanRules } from "../../../src/json/scanner.ts";
import { amend, arrayOf, objectOf, toJson } from "../../../src/json/splice.ts";
import { endOfString, isKey } from "../../../src/json/walk.ts";
import { attempt, padded, seed, splitInput } from "../target.ts";

/** Enough for the scanner to read by words, and for a span to be spliced in as bytes. */
const PADDING = 2100;
/** Deeper values are scanned, but not compared: both sides would recurse. */
const COMPARED_DEPTH = 200;
const STRINGS_AND_BRACKETS = /("(?:[^"\\]|\\.)*")(\s*:)?|[{}[\]]/gs;

export function fuzz(input: Buffer): void {
  const { knobs, text } = splitInput(input);
  const [mode, nesting, slice, offset] = knobs;
  const bytes = padded(text, PADDING, 3);
  const rules = { uniqueKeys: (mode & 1) === 1, batchLength: mode >> 2 || undefined, nesting: nesting || 512 };
  // The scanner changes line breaks in place, and a frame may lie anywhere in its memory.
  const copy = (): Buffer => Buffer.concat([Buffer.alloc(offset & 7), bytes]).subarray(offset & 7);
  const results = [
    outcome(() => Json.scan(copy(), rules)),
    outcome(() => (mode & 2 ? drained(copy(), rules) : advanced(copy(), rules, slice + 1))),
  ];
  const value: unknown = attempt(() => JSON.parse(bytes.toString()));
  if (value === undefined) {
    for (const result of results) assert.ok(result instanceof JsonError, "JSON.parse refuses this.");
    return;
  }
  const { depth, repeatsKey } = shapeOf(bytes.toString());
  const longBatch = Array.isArray(value) && value.length > (rules.batchLength ?? value.length);
  const breaksRule = depth > rules.nesting || (rules.uniqueKeys && repeatsKey) || longBatch;
  for (const result of results) {
    assert.equal(result instanceof JsonError ? result.kind : "accepted", breaksRule ? "rule" : "accepted");
    if (result instanceof JsonError || depth > COMPARED_DEPTH) continue;
    assert.doesNotMatch(result.text, /[\r\n]/);
    checkValue(result, value);
    if (!repeatsKey) checkCanonical(result, value);
    checkSplices(result, value);
    checkWalk(result);
  }
}

function outcome(scan: () => Json): Json | JsonError {
  try {
    return scan();
  } catch (error) {
    if (error instanceof JsonError) return error;
    throw error;
  }
}

function drained(bytes: Buffer, rules: ScanRules): Json {
  const work = scannedInSlices(bytes, rules);
  for (let step = work.next(); ; step = work.next()) if (step.done) return step.value;
}

function advanced(bytes: Buffer, rules: ScanRules, slice: number): Json {
  const root = Json.trusted(bytes);
  const scanner = new Scanner(root, rules);
  for (let slices = 0; !scanner.advance(slice); slices++) assert.ok(slices <= bytes.length, "The scan does not end.");
  return root;
}

/** What `JSON.parse` does not tell of text that it accepts. */
function shapeOf(text: string): { depth: number; repeatsKey: boolean } {
  const open: Set<string>[] = [];
  let depth = 0;
  let repeatsKey = false;
  for (const [token, string, colon] of text.matchAll(STRINGS_AND_BRACKETS)) {
    if (token === "{" || token === "[") depth = Math.max(depth, open.push(new Set()));
    else if (!string) open.pop();
    else if (colon) {
      const keys = open.at(-1) as Set<string>;
      repeatsKey ||= keys.has(JSON.parse(string));
      keys.add(JSON.parse(string));
    }
  }
  return { depth, repeatsKey };
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function checkValue(json: Json | undefined, value: unknown): void {
  assert.ok(json);
  assert.equal(json.string, typeof value === "string" ? value : undefined);
  assert.equal(json.number, typeof value === "number" ? value : undefined);
  assert.deepEqual(
    [json.isObject, json.isArray, json.isNull, json.isTrue],
    [isObject(value), Array.isArray(value), value === null, value === true],
  );
  assert.equal(json.text, json.text.trim());
  assert.deepEqual(json.parse(), value);
  const entries = isObject(value) ? Object.entries(value) : [];
  // `get` comes first, since it may take another path once the members have been listed.
  for (const [key, member] of entries) checkValue(json.get(key), member);
  assert.equal(json.get("absent") !== undefined, isObject(value) && Object.hasOwn(value, "absent"));
  const members = Array.from(json.members, (member) => [member.key, member.parse()]);
  assert.deepEqual(Object.fromEntries(members), Object.fromEntries(entries));
  const items: unknown[] = Array.isArray(value) ? value : [];
  const spans = [...json.items];
  assert.equal(spans.length, items.length);
  for (const [index, item] of items.entries()) checkValue(spans[index], item);
}

function checkCanonical(json: Json, value: unknown): void {
  assert.deepEqual(JSON.parse(json.canonical), value);
  assert.equal(Json.scan(Buffer.from(json.canonical)).canonical, json.canonical);
  const reversed = (_: string, each: unknown): unknown =>
    isObject(each) ? Object.fromEntries(Object.entries(each).reverse()) : each;
  assert.equal(Json.scan(Buffer.from(JSON.stringify(value, reversed, 1))).canonical, Json.of(value).canonical);
}

function checkSplices(json: Json, value: unknown): void {
  assert.deepEqual(json.detach().parse(), value);
  const wrapped = toJson(objectOf([["list", arrayOf([json, "0"])]]));
  assert.deepEqual(withItems(wrapped, "list", (item) => arrayOf([item])).parse(), { list: [[value], [0]] });
  if (!isObject(value)) return;
  const { a: _, ...others } = value;
  assert.deepEqual(amend(json, { a: undefined, id: json }).parse(), { ...others, id: value });
}

function checkWalk(json: Json): void {
  const bytes = Buffer.from(`[${json.text}]`);
  for (const { 1: string, 2: colon, index } of bytes.toString("latin1").matchAll(STRINGS_AND_BRACKETS)) {
    if (!string) continue;
    assert.equal(endOfString(bytes, index), index + string.length);
    assert.equal(isKey(bytes, index + string.length), colon !== undefined);
  }
}

const WIDE = Array.from({ length: 40 }, (_, index) => `"k${index}":${index}`).join(",");
const TEXTS = [
  '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":{"a":[true,false,null]}}}',
  ' [ -0, 1.5e+300, 12345678901234567890, 1E-2 ,\r\n\t{ "a" : { } , "b" : [ ] } ] ',
  '{"a":"\\u00e9\\ud83d\\ude00\\n\\\\","\\u0061":"\xc3\xa9\xff","__proto__":"\v\\"\v\v"}',
  `{"id":{${WIDE},"k3":0},${WIDE}}`,
  '[[[[[[{"a":[[{"b":"\v"}]]}]]]]]]',
  '{"a":1,}',
  '"\v',
  "",
];

export const seeds = TEXTS.flatMap((text) => [seed(text), seed(text, [1, 0, 6, 1]), seed(text, [14, 4, 0, 3])]);

export const dictionary = [
  "true",
  "false",
  "null",
  '"a":',
  '"id":',
  "\\u0061",
  "\\ud800",
  '\\"',
  "\\\\",
  "e+",
  "\v",
  WIDE,
];
