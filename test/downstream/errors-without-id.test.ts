import { expect, test } from "vitest";
import { serve } from "../support/index.ts";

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
