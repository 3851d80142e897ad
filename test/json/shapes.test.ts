import * as fc from "fast-check";
import { expect, test } from "vitest";
import { withItems } from "../../src/json/items.ts";
import { Json } from "../../src/json/json.ts";
import { excerptOf, prefixOf } from "../../src/json/prefix.ts";
import { readable } from "../../src/json/readable.ts";
import { amend, toJson, withMembers } from "../../src/json/splice.ts";
import { excerpt } from "../../src/json/strings.ts";

const SEEDED = { seed: 16, numRuns: 200 };
const UNIQUE = { nesting: 512, uniqueKeys: true };
const indent = fc.constantFrom("", " ", "\r\n");
const small = fc.jsonValue({ maxDepth: 2, stringUnit: "binary" });
const key = fc.string({ unit: "binary", maxLength: 4 }).filter((each) => each !== "__proto__");
/** On both sides of the width at which members stop being noted. */
const object = fc.dictionary(key, small, { maxKeys: 80, size: "max" });
const scan = (value, spacing = "", rules?) => Json.scan(Buffer.from(JSON.stringify(value, null, spacing)), rules);
const plain = (value) => JSON.parse(JSON.stringify(value));
const escaped = (text) =>
  `"${text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)}"`;

function countNotes({ noted = [] }) {
  return noted.reduce((count, child) => count + countNotes(child), noted.length);
}

test("any member of an object of any width is found, and no other", () =>
  fc.assert(
    fc.property(object, indent, key, (value, spacing, other) => {
      const json = scan({ value }, spacing, UNIQUE).get("value");
      expect(json.width).toBe(Object.keys(value).length);
      for (const name of [...Object.keys(value), other]) {
        expect(json.get(name)?.parse()).toEqual(Object.hasOwn(value, name) ? plain(value[name]) : undefined);
      }
      expect([...json.each().map((member) => member.key)]).toEqual(Object.keys(value));
    }),
    SEEDED,
  ));

test("a repeated key is refused at any width and depth, however it is spelled, and siblings may share keys", () =>
  fc.assert(
    fc.property(object, fc.nat(), fc.nat(8), (value, pick, depth) => {
      const keys = Object.keys(value);
      fc.pre(keys.length > 0);
      const within = (text) => Buffer.from(`${"[".repeat(depth + 1)}${text}${"]".repeat(depth + 1)}`);
      const text = JSON.stringify(value);
      Json.scan(within(`${text},${text}`), UNIQUE);
      const repeated = keys[pick % keys.length];
      const twice = `${text.slice(0, -1)},${escaped(repeated)}:"last"}`;
      expect(() => Json.scan(within(`${text},${twice}`), UNIQUE)).toThrow("repeats the key");
      expect(Json.scan(Buffer.from(twice)).get(repeated).string).toBe("last");
    }),
    SEEDED,
  ));

test("changing members of an object of any width and size leaves the others", () =>
  fc.assert(
    fc.property(object, indent, fc.nat(), fc.boolean(), (given, spacing, at, isLarge) => {
      const entries = Object.entries(given);
      entries.splice(at % (entries.length + 1), 0, ["gone", 1], ["changed", [2]]);
      const value = { ...Object.fromEntries(entries), bulk: { in: { side: "é".repeat(isLarge ? 40_000 : 1) } } };
      const changes = { gone: undefined, changed: "3", added: '{"a":4}' };
      const wanted = plain({ ...value, gone: undefined, changed: 3, added: { a: 4 } });
      expect(toJson(withMembers(scan(value, spacing), changes)).parse()).toEqual(wanted);
      const amended = amend(amend(scan(value, spacing), changes), { changed: "3" });
      expect(amended.parse()).toEqual(wanted);
      expect(Object.fromEntries(amended.members.map((member) => [member.key, member.parse()]))).toEqual(wanted);
      expect(amend(amended.get("bulk"), { more: "0" }).get("in").get("side").string).toBe(value.bulk.in.side);
    }),
    SEEDED,
  ));

test("items are changed and dropped in place, across slices", () =>
  fc.assert(
    fc.property(fc.array(fc.nat(2), { maxLength: 80, size: "max" }), indent, fc.nat(3000), (kinds, spacing, size) => {
      const items = kinds.map((kind) => ({ kind, text: "x".repeat(size) }));
      const change = (item) => [item, "null", undefined][item.get("kind").number];
      const wanted = items.flatMap((item) => [[item], [null], []][item.kind]);
      expect(withItems(scan({ items }, spacing), "items", change).parse()).toEqual({ items: wanted });
    }),
    SEEDED,
  ));

test("canonical text sorts keys and drops spacing and needless escapes", () => {
  const canonical = (value) => {
    if (Array.isArray(value)) return `[${value.map(canonical)}]`;
    if (typeof value !== "object" || value === null) return JSON.stringify(value);
    return `{${Object.entries(value)
      .map(([name, member]) => `${JSON.stringify(name)}:${canonical(member)}`)
      .sort()}}`;
  };
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: "binary" }), indent, (value, spacing) => {
      expect(scan(value, spacing).canonical).toBe(canonical(value));
    }),
    SEEDED,
  );
  expect(Json.scan(Buffer.from('{"b":[1.0, 2,3],"\\u0061":"\\/"}')).canonical).toBe('{"a":"/","b":[1.0,2,3]}');
});

test("the start of a value is JSON, wherever it is cut", () =>
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: "binary" }), indent, (value, spacing) => {
      const json = Json.scan(Buffer.from(JSON.stringify(value, null, spacing).replace(/(?<!\\)": /g, '"  : ')));
      for (let most = 1; most < Math.min(json.size, 300); most++) {
        const { text } = prefixOf(json, most);
        JSON.parse(text);
        expect(text === "null" || json.text.startsWith(text.replace(/"?[\]}]*$/, ""))).toBe(true);
      }
    }),
    SEEDED,
  ));

test("an excerpt of a string is the same without decoding the rest", () =>
  fc.assert(
    fc.property(fc.string({ unit: "binary", maxLength: 90, size: "max" }), fc.nat(12), (text, most) => {
      for (const spelled of [JSON.stringify(text), escaped(text)]) {
        expect(excerptOf(Json.scan(Buffer.from(spelled)), most)).toBe(excerpt(text, most));
      }
    }),
    SEEDED,
  ));

test("no shape makes the scan keep an object for each member", () => {
  const fanOut = (depth) => (depth === 0 ? 0 : Array(30).fill(fanOut(depth - 1)));
  const wide = Object.fromEntries(Array.from({ length: 200_000 }, (_, index) => [`k${index}`, 0]));
  for (const value of [fanOut(4), wide, { result: wide }, { content: Array(500_000).fill(0) }]) {
    const json = scan(value);
    json.get("result")?.get("k7");
    expect(countNotes(json)).toBeLessThan(4000);
  }
  expect(() => scan(wide).members).toThrow("more than 100000 members");
});

test("a deep value is not indented to its depth times its size", () => {
  const text = `${"[".repeat(500)}${"0,".repeat(10_000)}0${"]".repeat(500)}`;
  expect(readable(text).length).toBeLessThan(25 * text.length);
});

test("a large value that is not valid UTF-8 is amended like any other", () => {
  const text = `{"note":"caf\xe9","content":["${"x".repeat(40_000)}"],"scope":"public"}`;
  const amended = amend(Json.scan(Buffer.from(text, "latin1")), { scope: '"private"' });
  expect(toJson(withMembers(amended, { content: undefined })).parse()).toEqual({ note: "caf\ufffd", scope: "private" });
});

test("every copy of a repeated key is changed, however wide its object", () => {
  const text = `{"a":1,${Array.from({ length: 100_001 }, (_, index) => `"k${index}":0`)},"a":2}`;
  expect(toJson(withMembers(Json.scan(Buffer.from(text)), { a: undefined })).text).not.toContain('"a"');
});
