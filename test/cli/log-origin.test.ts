import { expect, test } from "vitest";
import { adminOf } from "../support/admin-api.ts";
import { call, eventually, Sandbox, scriptedProcess, serve, stdio } from "../support/index.ts";

const crashing = () => scriptedProcess({ tools: [{ name: "die", does: { stderr: "last words", exit: 3 } }] }).entry;

test("a log tells the window, the start and the exit, and -c keeps to one config", async () => {
  const sandbox = new Sandbox({ servers: { a: crashing() } });
  await call(await stdio(sandbox).connect({ name: "editor" }), "a__die");
  await eventually(async () => (await sandbox.run("logs", "a", "-c", "gateway.yaml")).stdout).toMatch(
    /\* Starting\.\n.*\* Ready\.\n.*\[stdio \d+ editor.*\] \| last words\n.*\* Exited with code 3\./,
  );
  const other = sandbox.write("other.yaml", { servers: { a: crashing() } });
  expect(await sandbox.run("logs", "a", "-c", other)).toMatchObject({ status: 0, stdout: "" });
});

test("the admin API gives a server's log, with a failure to launch", async () => {
  const admin = await adminOf(await serve({ servers: { a: { command: "no-such-program" } } }));
  await eventually(async () => (await admin.ask("GET /api/servers/log", { server: "a" })).lines).toMatchObject([
    { text: "Starting." },
    { kind: "event", mode: "serve", text: expect.stringContaining("no-such-program") },
  ]);
});

test("a shared process's line is shown as often as it was written, however many windows kept it", async () => {
  const tools = [{ name: "quiet" }, { name: "say", does: { stderr: "a remark" } }, { name: "die", does: { exit: 3 } }];
  const sandbox = new Sandbox({ servers: { a: { ...scriptedProcess({ tools }).entry, isolation: "shared" } } });
  const [one, two] = [await stdio(sandbox).connect(), await stdio(sandbox).connect()];
  await call(one, "a__quiet");
  for (const name of ["say", "say", "die"]) await call(two, `a__${name}`);
  const log = async () => (await sandbox.run("logs", "a")).stdout;
  await eventually(async () => (await log()).match(/Exited with code 3/g)).toHaveLength(2);
  expect((await log()).match(/a remark/g)).toHaveLength(2);
});
