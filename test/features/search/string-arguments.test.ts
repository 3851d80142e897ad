import { expect, test } from "vitest";
import { callText, scripted, serve } from "../../support/index.ts";

async function searching() {
  const server = scripted({ tools: ["write"] });
  const rules = [{ name: "etc", effect: "deny", tools: ["s/write"], when: 'has(args.to) && args.to == "etc"' }];
  const client = await (
    await serve({ servers: { s: server.entry }, discovery: "search", policy: { rules } })
  ).connect();
  return { server, call: (given) => callText(client, "call_tool", { name: "s__write", arguments: given }) };
}

test.each([
  ['{"to": "tmp",\n "id": 9007199254740993}', '"arguments":{"to": "tmp",  "id": 9007199254740993}'],
  [" ", '"arguments":{}'],
])("arguments that a model writes as the string %j reach the server as an object", async (given, sent) => {
  const { server, call } = await searching();
  expect(await call(given)).toBe("scripted:write");
  expect(server.received("tools/call")[0].raw).toContain(sent);
});

test.each([
  ['{"to": "etc"}', "Policy does not allow"],
  ['{"to": "tmp", "to": "etc"}', "repeats the key"],
  ['{"to": "tmp"}, "name": "other"', "not valid JSON"],
  ['["tmp"]', "must be an object"],
])("the string %j is refused", async (given, why) => {
  const { server, call } = await searching();
  expect(await call(given)).toContain(why);
  expect(server.received("tools/call")).toEqual([]);
});
