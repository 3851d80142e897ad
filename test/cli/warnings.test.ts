import { expect, test } from "vitest";
import { Sandbox, scriptedProcess } from "../support/index.ts";

const source = String.raw`console.log("junk\njunk"); console.error("\x1b[31moh no"); process.exit(3)`;
const config = { servers: { dies: { command: process.execPath, args: ["-e", source] } } };

test.each([["tools"], ["tools", "--search", "read"]])(
  "%s prints each warning once, as a plain line",
  async (...args) => {
    const { stderr } = await new Sandbox(config).run(...args);
    expect(stderr.match(/^warning: Server "dies": Skipped output that is not/gm)).toHaveLength(1);
    expect(stderr.match(/^warning: Server "dies" exited with code 3.*oh no/gm)).toHaveLength(1);
    expect(stderr).toMatch(/^(warning: \P{Cc}*\n)+$/u);
  },
);

test("call does not warn of what its result says", async () => {
  const { stdout, stderr } = await new Sandbox(config).run("call", "dies__read");
  expect((stdout + stderr).match(/exited with code 3/g)).toHaveLength(1);
  expect(stderr).toContain("warning: ");
});

test("call does not repeat a crash that is logged after the call has failed", async () => {
  const { stdout, stderr } = await new Sandbox({
    servers: { s: scriptedProcess({ tools: [{ name: "crash", does: { stderr: "last words", exit: 3 } }] }).entry },
  }).run("call", "s__crash");
  expect((stdout + stderr).match(/exited with code/g)).toHaveLength(1);
});

test("MANIFOLD_LOG=debug leaves the log as it is", async () => {
  const { stderr } = await new Sandbox(config, { MANIFOLD_LOG: "debug" }).run("tools");
  expect(stderr).toContain('{"level":"warn"');
});
