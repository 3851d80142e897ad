import { expect, test } from "vitest";
import { Sandbox } from "../../support/index.ts";

test("an envFile with a value that no process can be given is refused, and not quoted", async () => {
  const sandbox = new Sandbox({ servers: { a: { command: "sh", envFile: "a.env" } } });
  sandbox.write("a.env", "TOKEN=hunter2-and\0more\n");
  const { stdout, stderr } = await sandbox.run("tools");
  expect(stderr).toContain("envFile holds a NUL character");
  expect(stdout + stderr).not.toContain("hunter2");
});
