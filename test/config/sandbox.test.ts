import { expect, test } from "vitest";
import { sandboxKind } from "../../src/platform/sandbox.ts";
import { Sandbox } from "../support/index.ts";

test.each([
  [{ url: "http://127.0.0.1:1/", sandbox: {} }, "applies only to a server with a command"],
  [{ command: "node", sandbox: { network: ["https://example.com/"] } }, "is not a host"],
  [{ command: "node", sandbox: { network: ["*"] } }, "is not a host"],
  [{ command: "node", sandbox: { network: ["localhost:70000"] } }, "is not a host"],
  [{ command: "node", sandbox: { reed: ["."] } }, '"read"'],
  [{ command: "node", sandbox: null }, "sandbox"],
  [{ command: "node", sandbox: true }, "sandbox"],
])("%j is refused, and never runs unconfined", async (s, message) => {
  const { status, stdout, stderr } = await new Sandbox({ servers: { s } }).run("check");
  expect(status).not.toBe(0);
  expect(stdout + stderr).toContain(message);
});

test("Windows has no sandbox", () => {
  expect(sandboxKind("win32")).toBeUndefined();
});
