// Arguments of any shape are judged, or refused by name of a limit.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Json } from "../../src/json/json.ts";
import { compileCondition } from "../../src/policy/condition.ts";
import { countValues } from "../../src/policy/value-count.ts";
import { temporaryFolder } from "../support/index.ts";

async function holds(source: string, args: string) {
  const launch = { kind: "stdio", command: "x", args: [], env: {}, cwd: temporaryFolder() };
  const target = {
    server: { name: "s", launch },
    primitive: "tools",
    name: "go",
    definition: Json.trusted(Buffer.from(args)),
  };
  const subject = { caller: { id: "local", groups: [] }, target, args: Json.trusted(Buffer.from(args)) };
  return (await compileCondition(source)).holds(subject);
}

const list = (count: number, item: (index: number) => string) => Array.from({ length: count }, (_, at) => item(at));
const zeros = (count: number) => `[${"0,".repeat(count - 1)}0]`;

test("values are counted as a parser would build them", () => {
  const count = (value: unknown): number =>
    typeof value === "object" && value ? Object.values(value).reduce((sum, each) => sum + count(each), 1) : 1;
  const awkward = fc.string({ unit: fc.constantFrom(...'"\\,[{}]:a', "b".repeat(70)), size: "medium" });
  const values = fc.array(fc.oneof(fc.jsonValue(), awkward, fc.dictionary(awkward, awkward)));
  fc.assert(
    fc.property(values, fc.nat(2), (value, indent) => {
      const json = Json.trusted(Buffer.from(JSON.stringify(value, null, indent)));
      expect(countValues(json, Number.POSITIVE_INFINITY)).toBe(count(value));
    }),
  );
});

test.each([
  ["an array that it does not read", "args.a == 1", () => `{"a":1,"b":${zeros(2e6)}}`],
  ["a long key that it does not read", "args.a == 1", () => `{"a":1,"${"k".repeat(4e6)}":0}`],
  [
    "a long text, 500 deep",
    "size(args.a) == 1",
    () => `{"a":${"[".repeat(500)}"${"x".repeat(8e6)}"${"]".repeat(500)}}`,
  ],
  ["a text of escapes", "args.a[0] != ''", () => `{"a":["${'\\"'.repeat(2e6)}"]}`],
  ["5,000 paths", 'args.a.all(p, within(p, "/srv"))', () => `{"a":[${list(5000, (at) => `"/srv/${at}"`)}]}`],
])("a condition holds for %s", async (_, source, args) => {
  expect(await holds(source, args())).toBe(true);
});

test.each([
  ["over 100000 values", "size(args.a) > 0", () => `{"a":${zeros(2e6)}}`],
  ["over 100000 values", "size(args.a) > 0", () => `{"a":{${list(200_000, (at) => `"${at}":0`)}}}`],
  ["a key is over 16000 bytes", "size(args.a) > 0", () => `{"a":{"${"k".repeat(20_000)}":0}}`],
  ["a key is over 16000 bytes", "size(args) > 0", () => `{"${"k".repeat(20_000)}":0}`],
  ["over 2000000 characters", 'regex(args.a, "b+c")', () => `{"a":"${"b".repeat(3e6)}"}`],
  ["over 1048576 bytes", 'size(args.a.split("")) > 0', () => `{"a":"${"b".repeat(2e6)}"}`],
  ["over 300000 slashes", 'touches(args, "/srv")', () => `{"a":"${"a/".repeat(2e6)}"}`],
  ["the limit is 25000", 'touches(args, "/srv")', () => `{"a":[${list(90_000, (at) => `"a/${at}"`)}]}`],
  ["too many paths", 'args.a.exists(p, within(p, "/srv"))', () => `{"a":[${list(90_000, (at) => `"/a${at}"`)}]}`],
  ["over 10000 values", "tool.annotations.readOnlyHint", () => `{"annotations":{"a":${zeros(20_000)}}}`],
])("%s: %s fails closed", async (limit, source, args) => {
  await expect(holds(source, args())).rejects.toThrow(limit);
});
