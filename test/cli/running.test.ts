import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect, test } from "vitest";
import {
  call,
  callText,
  connectModern,
  eventually,
  Sandbox,
  scripted,
  scriptedProcess,
  serve,
  stdio,
  toolNames,
} from "../support/index.ts";

const TOKEN = `ghp_${"aB3d".repeat(9)}`;

async function windowOf(sandbox: Sandbox, name: string, project = name) {
  const folder = join(sandbox.dir, project);
  mkdirSync(folder, { recursive: true });
  return stdio(sandbox).connect({
    name,
    capabilities: { roots: {} },
    prepare: (client) =>
      client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(folder).href }] })),
  });
}

/** Later windows then start no server until it is called. */
async function fillCache(sandbox: Sandbox) {
  const client = await windowOf(sandbox, "first");
  await toolNames(client);
  await client.close();
  await eventually(async () => (await sandbox.run("status", "--json")).json().processes).toEqual([]);
}

const saying = (line: string) => scriptedProcess({ tools: [{ name: "say", does: { stderr: line } }] }).entry;

test("status names each window's client and project, and an unused server is no fault", async () => {
  const sandbox = new Sandbox({ servers: { a: scripted({ tools: ["t"] }).entry } });
  await fillCache(sandbox);
  await windowOf(sandbox, "odd\u001b[2J\nname", "shop");
  await eventually(async () => (await sandbox.run("status")).stdout).toContain(
    `odd\\u001b[2J\\nname in ${join(sandbox.dir, "shop")}, up`,
  );
  const unused = await sandbox.run("status", "--json");
  expect([unused.status, unused.json().processes]).toMatchObject([
    0,
    [{ project: join(sandbox.dir, "shop"), servers: [{ state: "idle", healthy: true }] }],
  ]);

  await (await connectModern(stdio(sandbox), { name: "modern" })).listTools();
  await eventually(async () => (await sandbox.run("status", "--json")).json().processes[1]?.client).toBe("modern");
});

test("restart restarts a server where it runs, and starts it in no other window", async () => {
  const server = scripted({ tools: [{ name: "count", does: { count: true } }] });
  const sandbox = new Sandbox({ servers: { notes: server.entry } });
  await fillCache(sandbox);
  const [busy] = [await windowOf(sandbox, "busy"), await windowOf(sandbox, "calm")];
  await call(busy, "notes__count");
  await eventually(async () => (await sandbox.run("status", "--json")).json().processes).toHaveLength(2);
  const starts = server.received("initialize").length;

  const { status, stdout } = await sandbox.run("restart", "notes");
  expect([status, stdout]).toEqual([
    0,
    expect.stringMatching(/busy in .*: restarted\.\n.*calm in .*: not running there/),
  ]);
  expect(server.received("initialize")).toHaveLength(starts + 1);
  expect(await callText(busy, "notes__count")).toBe("1");

  const other = sandbox.write("other.yaml", { servers: { notes: server.entry } });
  expect((await sandbox.run("restart", "notes", "-c", other, "--json")).json()).toMatchObject({
    ok: true,
    processes: [],
  });
});

test("restart fails, and says why, when the server does not come up", async () => {
  const { sandbox } = await serve({
    servers: { a: scripted({ onStart: { stderr: `refused ${TOKEN}`, exit: 1 } }).entry },
  });
  expect(await sandbox.run("restart", "a")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^serve .*did not come up.*refused \[secret\]/),
  });
});

test.each(["restart", "logs"])(
  "%s suggests a name for an unknown one, and accepts a server that has never run",
  async (command) => {
    const sandbox = new Sandbox({ servers: { github: { command: "none" } } });
    expect(await sandbox.run(command, "gihtub")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('Did you mean "github"?'),
    });
    expect((await sandbox.run(command, "github")).status).toBe(0);
  },
);

test("logs shows stderr after the gateway has gone: masked, as text, and from files that only the owner can read", async () => {
  const key = "first-line-of-it\nsecond-line-of-it";
  const entry = { ...saying(`\u001b[31mred ${TOKEN}\n${key}`), env: { API_KEY: key } };
  const gateway = await serve({ servers: { a: entry } });
  const { sandbox } = gateway;
  await call(await gateway.connect(), "a__say");
  await eventually(async () => (await sandbox.run("logs", "a")).stdout).toMatch(
    /\| \\u001b\[31mred \[secret\]\n.*\| \[secret\]\n.*\| \[secret\]\n/,
  );
  await gateway.stop();

  expect(sandbox.storedText()).not.toMatch(/ghp_|line-of-it/);
  const lines = (await sandbox.run("logs", "a", "--json")).stdout.trim().split("\n");
  expect(lines.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({ kind: "stderr", text: "\u001b[31mred [secret]", pid: expect.any(Number) }),
  );
  expect((await sandbox.run("logs", "a", "-n", "1")).stdout).toMatch(/^.*\n$/);
  const dir = join(sandbox.stateDir, "logs");
  if (process.platform !== "win32")
    for (const name of ["", ...readdirSync(dir)]) expect(statSync(join(dir, name)).mode & 0o077).toBe(0);
});

test("logs -f follows new windows, also after the folder is deleted", async () => {
  const sandbox = new Sandbox({ servers: { a: saying("hello") } });
  const follower = sandbox.spawn("logs", "-f", "a");
  await follower.until(() => follower.stderr.includes("Nothing is logged") || undefined);
  const heard = () => follower.stdout.match(/hello/g)?.length;
  const first = await windowOf(sandbox, "one");
  await call(first, "a__say");
  await call(await windowOf(sandbox, "two"), "a__say");
  await eventually(heard).toBe(2);
  rmSync(join(sandbox.stateDir, "logs"), { recursive: true });
  await call(first, "a__say");
  await eventually(heard).toBe(3);
});

test("a silent server leaves no log", async () => {
  const gateway = await serve({ servers: { a: scriptedProcess({ tools: ["t"] }).entry } });
  expect(await toolNames(await gateway.connect())).toEqual(["a__t"]);
  await gateway.stop();
  expect(existsSync(join(gateway.sandbox.stateDir, "logs"))).toBe(false);
});
