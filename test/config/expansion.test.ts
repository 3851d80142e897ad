import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { RE2JS } from "re2js";
import { expect, onTestFinished, test } from "vitest";
import { compileCondition } from "../../src/policy/condition.ts";
import { parseConfig } from "../../src/runtime/config.ts";
import { Sandbox } from "../support/index.ts";

const LONG = "x".repeat(100_000);
const times = (count: number, make: (index: number) => string) => Array.from({ length: count }, (_, at) => make(at));
const withArgs = (item: string) => `servers: { s: { command: x, args: [${times(1000, () => item)}] } }`;
const CHARACTERS = "expand to more than 16000000 characters";

test.each([
  ["aliases of a long text", `x-a: &a ${LONG}\n${withArgs("*a")}`, CHARACTERS],
  ["aliases of a long key", `x-a: &a { ? ${LONG} : 1 }\n${withArgs("*a")}`, CHARACTERS],
  ["a long variable", withArgs('"${LONG}"'), CHARACTERS],
  ["a long file", withArgs('"${file:long.env}"'), CHARACTERS],
  ["a long envFile", `servers: { ${times(200, (at) => `s${at}: { command: x, envFile: long.env }`)} }`, CHARACTERS],
  ["aliases that nest", `x-0: &0 []\n${times(100, (at) => `x-${at + 1}: &${at + 1} [*${at}]\n`).join("")}`, "64 deep"],
  ["brackets", `servers: ${"[".repeat(20_000)}${"]".repeat(20_000)}`, "64 deep"],
  ["dashes", `${"- ".repeat(20_000)}x\ny: 1`, "64 deep"],
  [
    "mistakes",
    `x-a: &a { ${times(100, (at) => `k${at}: 1`)} }\nservers: { ${times(100, (at) => `s${at}: *a`)} }`,
    "after 1000 problems",
  ],
])("a config that multiplies %s is refused by name of the limit", (_, text, limit) => {
  const sandbox = new Sandbox(text);
  sandbox.write("long.env", `A=${LONG}`);
  expect(() => parseConfig(text, sandbox.env.MANIFOLD_CONFIG, { LONG })).toThrow(limit);
});

const terms = (count: number) => times(count, (at) => `caller.id == "${at}"`).join(" || ");

test("a condition of many terms works", async () => {
  const condition = await compileCondition(terms(990));
  const holdsFor = (id: string) => condition.holds({ caller: { id, groups: [] }, target: {}, args: undefined });
  expect(["0", "989", "990"].map(holdsFor)).toEqual([true, true, false]);
});

test.each([
  ["terms", terms(3000), "chains over 1000 terms"],
  ["negations", `${"!".repeat(3000)}true`, /chains over 1000 terms|maxDepth/],
  ["loops", `${"[0,1,2,3,4,5,6,7,8,9].all(x, ".repeat(10)}true${")".repeat(10)}`, "over 10000000 steps"],
  ["variables", `cel.bind(a, "x", ${"cel.bind(a, a + a, ".repeat(40)}a == ""${")".repeat(41)}`, "over 10000000 steps"],
])("a condition of too many %s is refused by name of the limit", async (_, source, limit) => {
  await expect(compileCondition(source)).rejects.toThrow(limit);
});

test("a pattern is released with its condition", async () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  setFlagsFromString("--no-expose-gc");
  // A spy would keep what it saw.
  const { compile } = RE2JS;
  const made: WeakRef<object>[] = [];
  RE2JS.compile = (pattern) => {
    const compiled = compile.call(RE2JS, pattern);
    made.push(new WeakRef(compiled));
    return compiled;
  };
  onTestFinished(() => {
    RE2JS.compile = compile;
  });
  for (let at = 0; at < 50; at++) await compileCondition(`regex(args.text, "a${at}")`);
  expect(made).toHaveLength(50);
  const living = () => {
    collect();
    return made.filter((each) => each.deref()).length;
  };
  await expect.poll(living).toBeLessThan(5);
});
