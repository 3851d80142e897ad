import { expect, test } from "vitest";
import { LazyResult } from "../../../src/features/plugins/values.ts";
import { Json } from "../../../src/json/json.ts";
import { callText, eventually, Sandbox, scripted, serve } from "../../support/index.ts";

const rows = Array(500_001).fill(0);

test("a hook that reads too many values denies the call, and one that reads none does not", async () => {
  const server = scripted({ tools: ["read", "unread"] });
  const sandbox = new Sandbox({ servers: { s: server.entry }, plugins: ["./guard.mjs"] });
  sandbox.write(
    "guard.mjs",
    'export default { name: "g", beforeCall(call) { if (call.tool === "read") call.args; } };',
  );
  const gateway = await serve(sandbox);
  const client = await gateway.connect();
  expect(await callText(client, "s__read", { rows })).toContain("so the call was not made");
  await eventually(() => gateway.stderr).toContain("over 500000 values");
  await callText(client, "s__unread", { rows });
  expect(server.received("tools/call")).toHaveLength(1);
});

test("only the member of a result that is too large cannot be read", () => {
  const { value } = new LazyResult(Json.of({ content: [], structuredContent: { rows } }));
  expect(value.content).toEqual([]);
  expect(() => value.structuredContent).toThrow("over 500000 values");
});

test("a result with too many members is not shown", () => {
  expect(() => new LazyResult(Json.of({ ...rows.slice(0, 10_001) }))).toThrow("over 10000 members");
});
