import { expect } from "vitest";
import { callText, Sandbox, scripted, serve } from "../support/index.ts";
import { posixTest } from "../support/posix.ts";

const NODE_OPTIONS = `--import=${new URL("../fixtures/slow-prototypes.js", import.meta.url)}`;

posixTest.each([
  [{}, "scripted:go"],
  [{ redactResults: [{ pattern: "script" }] }, "[REDACTED][by-gateway]ed:go"],
])("with the policy %j, V8 knows our flags and no built-in prototype is slowed down", async (policy, text) => {
  const servers = { s: scripted({ tools: ["go"] }).entry };
  const gateway = await serve(new Sandbox({ servers, policy }, { NODE_OPTIONS }));
  expect(await callText(await gateway.connect(), "s__go")).toBe(text);
  gateway.child.process.kill("SIGTERM");
  await expect.poll(() => gateway.child.stderr).toContain("Slow prototypes: []");
  expect(gateway.child.stderr).not.toMatch(/illegal value|unrecognized flag/i);
});
