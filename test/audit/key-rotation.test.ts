import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { callText, Sandbox, scripted, serve } from "../support/index.ts";

const [OLD, NEW] = ["o".repeat(32), "n".repeat(32)];

test("a log verifies as a whole across a change of hmacKey, and an edit under either key shows", async () => {
  const servers = { a: scripted({ tools: ["work"] }).entry };
  const sandbox = new Sandbox();
  const verifyWith = (hmacKey: unknown) => {
    sandbox.configure({ servers, audit: { hmacKey } });
    return sandbox.run("audit", "verify");
  };
  for (const hmacKey of [OLD, [NEW, OLD]]) {
    sandbox.configure({ servers, audit: { hmacKey } });
    const gateway = await serve(sandbox);
    await callText(await gateway.connect(), "a__work");
    await gateway.stop();
  }
  expect(await verifyWith([NEW, OLD])).toMatchObject({ status: 0, stdout: expect.stringContaining("2 series") });
  expect((await verifyWith(NEW)).stdout).toMatch(/list both.*1 problem/s);
  const dir = join(sandbox.stateDir, "audit");
  for (const file of readdirSync(dir).map((name) => join(dir, name)))
    writeFileSync(file, readFileSync(file, "utf8").replace('"work"', '"walk"'));
  expect((await verifyWith([NEW, OLD])).stdout).toContain("2 problems");
});
