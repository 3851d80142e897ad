import { expect, test } from "vitest";
import { rpc, serve, stdio } from "../support/index.ts";

test.each([
  ["is not JSON", {}, "{", 400],
  ["has a null id", {}, '{"jsonrpc":"2.0","id":null,"method":"tools/list"}', 400],
  ["comes from a foreign page", { origin: "http://foreign.invalid" }, "{}", 403],
])("the error for a request that %s has no id", async (_, more, body, status) => {
  const gateway = await serve({ servers: {}, auth: "none" });
  const headers = {
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
    "mcp-protocol-version": "2026-07-28",
    ...more,
  };
  const response = await fetch(gateway.url, { method: "POST", headers, body });
  expect(response.status).toBe(status);
  expect(Object.keys((await response.json()) as object)).toEqual(["jsonrpc", "error"]);
});

test("on stdio, such an error has a null id unless the client is modern", async () => {
  const client = await stdio({ servers: {} }).raw();
  expect((await client.send("{")).replies[0].id).toBeNull();
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  await client.send(rpc(1, "tools/list", { _meta }));
  expect((await client.send("{")).replies[0]).not.toHaveProperty("id");
});
