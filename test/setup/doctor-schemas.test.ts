import { expect, test } from "vitest";
import { Sandbox, scripted } from "../support/index.ts";

const tool = (name: string, schema: object) => ({ name, inputSchema: { type: "object", ...schema } });
const either = [{ required: ["a"] }, { required: ["b"] }];

async function findings(tools: ReturnType<typeof tool>[], server = {}, top = {}) {
  const sandbox = new Sandbox({ servers: { s: { ...scripted({ tools }).entry, ...server } }, ...top });
  return (await sandbox.run("doctor", "--json")).json().findings;
}

test("doctor names each tool whose input schema a model API refuses, and the remedy", async () => {
  const refused: [object, string][] = [
    [{ oneOf: either }, "oneOf at the top, for which Anthropic's and OpenAI's"],
    [{ anyOf: either }, "anyOf at the top"],
    [{ allOf: either }, "allOf at the top"],
    [{ not: either[0] }, "not at the top, for which OpenAI's"],
    [{ enum: [{}] }, "enum at the top"],
    [{ const: {} }, "const at the top"],
    [{ properties: { "filter[name]": {} } }, "an argument whose name"],
  ];
  const accepted = tool("fine", { properties: { oneOf: { oneOf: either }, "a.b-c": {} }, if: either[0] });
  expect(await findings([...refused.map(([schema], at) => tool(`t${at}`, schema)), accepted])).toEqual(
    refused.map(([, form], at) => ({
      level: "warning",
      server: "s",
      message: expect.stringContaining(`"t${at}" has ${form}`),
      fix: expect.stringContaining("servers.s.denyTools"),
    })),
  );
});

test.each([
  [{ denyTools: ["odd"] }, {}, 0],
  [{}, { discovery: "search" }, 0],
  [{}, { discovery: "search", alwaysList: ["s/plain"] }, 0],
  [{}, { discovery: "search", alwaysList: ["s/o*"] }, 1],
  [{}, { discovery: "search", profiles: { all: { discovery: "list" } } }, 1],
])("with %j and %j there are %i such warnings", async (server, top, count) => {
  expect(await findings([tool("odd", { oneOf: either }), tool("plain", {})], server, top)).toHaveLength(count);
});
