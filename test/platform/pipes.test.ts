import { expect, test } from "vitest";
import { RawStdioClient, Sandbox, scripted } from "../support/index.ts";
import { POSIX } from "../support/posix.ts";

/** Gives stderr the synchronous writes that it has on Windows. */
const BLOCKING = `
  const { stderr } = process;
  stderr._handle.setBlocking(true);
  stderr._writev = null;
  stderr._write = (chunk, _encoding, done) => (require("node:fs").writeFileSync(2, chunk), done());`;

test("a stderr that nobody reads holds up neither calls nor the exit", async () => {
  const sandbox = new Sandbox({ servers: { a: scripted({ tools: ["work"] }).entry }, plugins: ["./loud.mjs"] });
  sandbox.write("loud.mjs", 'export default { name: "loud", beforeCall: () => console.error("x".repeat(4e6)) };');
  if (POSIX) sandbox.env.NODE_OPTIONS = `--require ${JSON.stringify(sandbox.write("blocking.cjs", BLOCKING))}`;
  const child = sandbox.spawn("stdio");
  child.process.stderr.pause();
  const client = await new RawStdioClient(child).initialize();
  expect(JSON.stringify(await client.request("tools/call", { name: "a__work" }))).toContain("scripted:work");
  expect(child.stderr.length).toBeLessThan(4e6);
  child.stdin.end();
  await expect.poll(() => child.process.exitCode).toBe(0);
});
