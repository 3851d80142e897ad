// The host and its processes: who shares one, and when they start and end.
import { cpSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { delimiter, join } from "node:path";
import { text } from "node:stream/consumers";
import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect, test } from "vitest";
import { AdminClient } from "../../../src/admin/client.ts";
import { makePrivateFolder } from "../../../src/platform/sockets.ts";
import { IDENTITY } from "../../../src/protocol/eras.ts";
import {
  Child,
  call,
  callText,
  packageDir,
  RawStdioClient,
  rpc,
  scripted,
  scriptedProcess,
  stdio,
  stdioProcess,
  temporaryFolder,
  textOf,
} from "../../support/index.ts";
import { posixTest } from "../../support/posix.ts";
import { isRunning, pidsOf } from "../../support/processes.ts";
import { hostsOf, sharing } from "./windows.ts";

const tools = [
  { name: "count", does: { count: true } },
  { name: "hang", does: { hang: true } },
];
const count = async (window: Pick<RawStdioClient, "request">) =>
  textOf((await window.request("tools/call", { name: "s__count" })).result);

test("twenty windows that start at once get one host and one process", async () => {
  const server = scriptedProcess({ tools });
  const sandbox = sharing(server.entry);
  const windows = await Promise.all(Array.from({ length: 20 }, () => stdio(sandbox).raw()));
  const counts = await Promise.all(windows.map(count));
  expect(counts.map(Number).sort((a, b) => a - b)).toEqual(windows.map((_, at) => at + 1));
  expect(new Set(server.received().map(({ pid }) => pid)).size).toBe(1);
  expect(server.received("initialize")).toHaveLength(1);
  expect(readdirSync(join(sandbox.stateDir, "host")).filter((name) => name.endsWith(".sock")).length).toBeLessThan(2);
  expect(hostsOf(sandbox)).toHaveLength(1);
  await expect
    .poll(() => sandbox.auditFiles().filter((file) => file.some(({ type }) => type === "call")).length)
    .toBe(20);
});

posixTest("the host outlives the window that started it, cancels its calls, and ends after the last", async () => {
  const server = scriptedProcess({ tools });
  const sandbox = sharing(server.entry);
  const first = await new RawStdioClient(new Child({ ...sandbox.entry("stdio"), detached: true })).initialize();
  expect(await count(first)).toBe("1");
  const second = await stdioProcess(sandbox).raw();
  expect(await count(second)).toBe("2");
  await first.send(rpc(99, "tools/call", { name: "s__hang" }), 0);
  await expect.poll(() => server.received("tools/call")).toHaveLength(3);

  process.kill(-(first.child.process.pid as number), "SIGKILL");
  await expect.poll(() => server.received("notifications/cancelled")).toHaveLength(1);
  expect(server.received("notifications/cancelled")[0].params?.requestId).toBe(server.received("tools/call")[2].id);
  expect(await count(second)).toBe("3");

  const pids = [hostsOf(sandbox)[0].pid, ...pidsOf(server)];
  second.child.process.kill("SIGKILL");
  await expect.poll(() => pids.filter(isRunning)).toEqual([]);
  expect(readdirSync(join(sandbox.stateDir, "host"))).toEqual([]);
});

test("a killed host leaves no process, and comes back without running a call again", async () => {
  const server = scriptedProcess({ tools });
  const sandbox = sharing(server.entry);
  const windows = [await stdio(sandbox).connect(), await stdio(sandbox).connect()];
  for (const window of windows) await call(window, "s__count");
  const open = call(windows[0], "s__hang");
  await expect.poll(() => server.received("tools/call")).toHaveLength(3);
  process.kill(hostsOf(sandbox)[0].pid, "SIGKILL");
  expect(await open).toMatchObject({ isError: true });
  await expect.poll(() => isRunning(pidsOf(server)[0])).toBe(false);
  expect([await callText(windows[0], "s__count"), await callText(windows[1], "s__count")]).toEqual(["1", "2"]);
  expect(server.received("tools/call").filter(({ params }) => params?.name === "hang")).toHaveLength(1);
});

test("a window of another release gets a host of its own", async () => {
  const sandbox = sharing(scripted({ tools }).entry);
  const copy = temporaryFolder();
  for (const name of ["package.json", "dist"]) cpSync(join(packageDir(), name), join(copy, name), { recursive: true });
  for (const name of readdirSync(join(copy, "dist")).filter((each) => each.endsWith(".js"))) {
    const file = join(copy, "dist", name);
    writeFileSync(file, readFileSync(file, "utf8").replaceAll(`"${IDENTITY.version}"`, '"99.0.0"'));
  }
  const old = await stdio(sandbox).raw();
  expect(await count(old)).toBe("1");
  const launch = { ...sandbox.entry(), args: [join(copy, "dist/manifold.js"), "stdio"] };
  expect(await count(await new RawStdioClient(new Child(launch)).initialize())).toBe("1");
  expect(await count(old)).toBe("2");
  expect(hostsOf(sandbox)).toHaveLength(2);
});

test("a restart in every window restarts the process once, and so does one in a single window", async () => {
  const server = scripted({ tools });
  const sandbox = sharing(server.entry);
  const windows = await Promise.all([1, 2, 3].map(() => stdio(sandbox).raw()));
  const counts = async () => (await Promise.all(windows.map(count))).sort();
  const admins = () => AdminClient.local(sandbox.stateDir);
  const restart = async (at: number) => (await admins())[at].send("POST", "/api/servers/restart?server=s");
  await counts();
  await expect.poll(admins).toHaveLength(3);
  await restart(0);
  await expect.poll(() => server.received("initialize")).toHaveLength(2);
  expect(await counts()).toEqual(["1", "2", "3"]);
  for (const at of [1, 2]) await restart(at);
  expect(await counts()).toEqual(["4", "5", "6"]);
  await Promise.all([0, 1, 2].map(restart));
  expect(await counts()).toEqual(["1", "2", "3"]);
  expect(server.received("initialize")).toHaveLength(3);
});

test("every window hears of a crash, with secrets masked, and no secret is stored", async () => {
  const secret = "hunter2-hunter2-hunter2";
  const server = scriptedProcess({ tools: [...tools, { name: "crash", does: { logVariable: "TOKEN", exit: 3 } }] });
  const sandbox = sharing({ ...server.entry, env: { TOKEN: "${API_TOKEN}" } });
  sandbox.env.API_TOKEN = secret;
  const gateway = stdio(sandbox);
  const windows = [await gateway.connect(), await stdio(sandbox).connect()];
  const hanging = callText(windows[1], "s__hang");
  await expect.poll(() => server.received("tools/call")).toHaveLength(1);
  expect(await callText(windows[0], "s__crash")).toContain("exited with code 3");
  expect(await hanging).toContain("exited with code 3");
  await expect.poll(() => gateway.stderr.split("TOKEN is [secret]").length - 1).toBe(2);
  expect([await callText(windows[0], "s__count"), await callText(windows[1], "s__count")]).toEqual(["1", "2"]);
  expect(gateway.stderr + sandbox.storedText()).not.toContain(secret);
});

test("a command that is missing is reported as it is without the host", async () => {
  const gateway = stdio(sharing({ command: "no-such-program" }));
  await (await gateway.connect()).listTools();
  await expect.poll(() => gateway.stderr).toMatch(/no-such-program.* was not found/);
});

posixTest("windows share unless their settings, programs or capabilities differ", async () => {
  const { entry } = scriptedProcess({ tools });
  const sandbox = sharing({ command: "runner", args: entry.args, env: { WHO: "${WHO}" }, roots: "client" });
  const [one, other] = ["one", "other"].map((name) => join(sandbox.dir, name));
  for (const folder of [one, other]) mkdirSync(folder);
  symlinkSync(process.execPath, join(one, "runner"));
  writeFileSync(join(other, "runner"), `#!/bin/sh\nexec "${process.execPath}" "$@"\n`, { mode: 0o755 });
  const countWith = async (env: object, capabilities = {}) => {
    Object.assign(sandbox.env, { PATH: one, WHO: "ada" }, env);
    const prepare = (client: Client) => {
      if ("roots" in capabilities) client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [] }));
    };
    return callText(await stdio(sandbox).connect({ capabilities, prepare }), "s__count");
  };
  expect(await countWith({})).toBe("1");
  expect(await countWith({ PATH: [one, other].join(delimiter), TERM: "dumb", UNRELATED: "1" })).toBe("2");
  expect(await countWith({ PATH: other })).toBe("1");
  expect(await countWith({ WHO: "bob" })).toBe("1");
  expect(await countWith({}, { sampling: {} })).toBe("1");
  expect([await countWith({}, { roots: {} }), await countWith({}, { roots: {} })]).toEqual(["1", "2"]);
});

posixTest("the host is this user's alone", async () => {
  const sandbox = sharing(scripted({ tools }).entry);
  await count(await stdio(sandbox).raw());
  const folder = join(sandbox.stateDir, "host");
  expect(statSync(folder).mode & 0o777).toBe(0o700);
  expect(await text(connect(hostsOf(sandbox)[0].socket).end("not the secret\n"))).toBe("");
  await expect(makePrivateFolder(folder, statSync(folder).uid + 1)).rejects.toThrow("belongs to another user");
});

test("the host's program is small, and loads no library for settings or logs", () => {
  const program = readFileSync(join(packageDir(), "dist/shared-host.js"), "utf8");
  expect(program.length).toBeLessThan(100_000);
  expect(program).not.toMatch(/ZodError|YAMLError|pino\.|from"\.\//);
});
