import { expect, test } from "vitest";
import { OwnFilesGuard } from "../../../src/features/own-files/guard.ts";
import { Json } from "../../../src/json/json.ts";
import { loadConfig } from "../../../src/runtime/config.ts";
import { callText, Sandbox, scriptedProcess, serve } from "../../support/index.ts";

const paths = (count: number) => Array.from({ length: count }, (_, at) => `notes/${at}`);

function slicesFor(args: object) {
  const sandbox = new Sandbox({ servers: { s: { command: "x" } } });
  const config = loadConfig(sandbox.env.MANIFOLD_CONFIG);
  const route = { server: config.servers[0], primitive: "tools", name: "go" };
  return [...new OwnFilesGuard(config, sandbox.stateDir).checkInSlices(route, Json.of(args))].length + 1;
}

test("an ordinary call is checked at once, even with a long text", () => {
  expect(slicesFor({ paths: paths(20), content: "some text\n".repeat(500_000) })).toBe(1);
});

test.each([
  ["paths", () => paths(5000)],
  ["short strings", () => Array(200_000).fill("a")],
  ["numbers", () => Array(3_000_000).fill(0)],
  ["keys", () => Object.fromEntries(Array.from({ length: 50_000 }, (_, at) => [`k${at}`, 0]))],
  ["texts of escapes", () => Array(100).fill('"'.repeat(5000))],
])("a call with many %s is checked in slices", (_, rows) => {
  expect(slicesFor({ rows: rows() })).toBeGreaterThan(2);
});

test("a string of too many slashes is refused, as a value or as a key", () => {
  const text = "a/".repeat(400_000);
  for (const args of [{ path: text }, { rows: { [text]: 0 } }]) expect(() => slicesFor(args)).toThrow("300000 slashes");
});

test("a call that is checked in slices is sent only if its last string passes too", async () => {
  const server = scriptedProcess({ tools: ["go"] });
  const gateway = await serve({ servers: { s: server.entry } });
  const client = await gateway.connect();
  const refused = await callText(client, "s__go", { paths: [...paths(3000), gateway.sandbox.env.MANIFOLD_CONFIG] });
  expect(refused).toContain("names the gateway's own config or state");
  await callText(client, "s__go", { paths: paths(3000) });
  expect(server.received("tools/call")).toHaveLength(1);
  await expect
    .poll(() => gateway.sandbox.auditedCalls())
    .toMatchObject([{ decision: "deny", reason: "allowOwnFiles" }, { decision: "allow" }]);
});
