import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { concernsOf, type Findings } from "../../src/admin/attention.ts";
import { labelAmong } from "../../src/admin/window-label.ts";
import { adminOf } from "../support/admin-api.ts";
import {
  call,
  defer,
  eventually,
  Sandbox,
  scripted,
  scriptedProcess,
  serve,
  stdio,
  toolNames,
} from "../support/index.ts";

const keys = ["ann", "bob"].map((name) => ({ name, key: name }));
const limits = { instanceIdle: "200ms" };

async function statusOf(sandbox: Sandbox) {
  const result = await sandbox.run("status", "--json");
  const { processes, attention } = result.json();
  return { exit: result.status, attention, server: processes[0]?.servers[0] };
}

/** A remote server with neither session nor stream, so that only a request can show that it has gone. */
async function remote() {
  const state = { failsFor: "", status: 0, cuts: false };
  const server = createServer(async (request, response) => {
    const { id, method } = JSON.parse((await text(request)) || "{}");
    if (state.cuts) return void request.socket.destroy();
    const refusal = request.headers["x-caller"] === state.failsFor ? 500 : state.status;
    if (refusal || id === undefined) return void response.writeHead(refusal || (method ? 202 : 405)).end();
    const results: Record<string, object> = {
      initialize: {
        protocolVersion: "2025-06-18",
        capabilities: { tools: {} },
        serverInfo: { name: "r", version: "1" },
      },
      "tools/list": { tools: [{ name: "t", inputSchema: { type: "object" } }] },
    };
    const answer = { jsonrpc: "2.0", id, result: results[method] ?? { content: [] } };
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(answer));
  });
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  const stop = () => server.close().closeAllConnections();
  defer(stop);
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`;
  return { state, stop, entry: { url, protocol: "legacy" } };
}

test.each(["serve", "stdio"])("under %s, a server that cannot start is down until it has started", async (mode) => {
  const sandbox = new Sandbox();
  const check = sandbox.write("check.cjs", 'console.error("no database"); process.exit(1);');
  const { command, args } = scriptedProcess({ tools: ["t"] }).entry;
  sandbox.configure({ servers: { r: { command, args: ["-r", check, ...args], start: "lazy" } }, limits });
  const client = await (mode === "serve" ? await serve(sandbox) : stdio(sandbox)).connect();
  await call(client, "r__t").catch(String);
  await eventually(() => statusOf(sandbox)).toMatchObject({
    exit: 1,
    server: { state: "failed", instances: 0 },
    attention: [{ kind: "Server down", subject: "r", why: expect.stringContaining("no database") }],
  });
  expect((await sandbox.run("restart", "r")).status).toBe(1);
  sandbox.write("check.cjs", "");
  expect((await sandbox.run("restart", "r")).status).toBe(0);
  expect(await statusOf(sandbox)).toMatchObject({ exit: 0, attention: [] });
});

test("a server that fails for one caller is down, whoever else it runs for, until it has started for that one", async () => {
  const { state, entry } = await remote();
  state.failsFor = "key:bob";
  const headers = { "x-caller": "${caller.id}" };
  const gateway = await serve({
    servers: { r: { ...entry, headers } },
    auth: { keys },
    limits: { instanceIdle: "1s" },
  });
  const [ann, bob] = [await gateway.connect({ key: "ann" }), await gateway.connect({ key: "bob" })];
  await call(ann, "r__t");
  await call(bob, "r__t").catch(String);
  // A remote server is tried for as long as its client is there.
  await (bob.transport as unknown as { terminateSession(): Promise<void> }).terminateSession();
  const down = { exit: 1, attention: [{ why: expect.stringMatching(/^For key:bob: .*HTTP 500/) }] };
  await eventually(() => statusOf(gateway.sandbox)).toMatchObject({ ...down, server: { instances: 0 } });
  await call(ann, "r__t");
  expect(await statusOf(gateway.sandbox)).toMatchObject(down);
  state.failsFor = "";
  await call(await gateway.connect({ key: "bob" }), "r__t");
  expect(await statusOf(gateway.sandbox)).toMatchObject({ exit: 0, attention: [] });
});

test.each([{ cuts: true }, { status: 502 }])("a remote server that is lost (%o) is down", async (fault) => {
  const { state, entry } = await remote();
  const gateway = await serve({ servers: { r: entry } });
  const client = await gateway.connect();
  await call(client, "r__t");
  Object.assign(state, fault);
  await call(client, "r__t").catch(String);
  await eventually(() => statusOf(gateway.sandbox)).toMatchObject({ exit: 1, attention: [{ kind: "Server down" }] });
  Object.assign(state, { cuts: false, status: 0 });
  await eventually(() => statusOf(gateway.sandbox)).toMatchObject({ exit: 0, server: { state: "ready" } });
});

test("between calls, a remote server is down once it cannot be reached, but not for an error status", async () => {
  const { state, entry, stop } = await remote();
  const gateway = await serve({ servers: { r: entry } });
  await call(await gateway.connect(), "r__t");
  state.status = 503;
  expect(await statusOf(gateway.sandbox)).toMatchObject({ exit: 0, server: { state: "ready" } });
  stop();
  await eventually(() => statusOf(gateway.sandbox)).toMatchObject({ exit: 1, attention: [{ kind: "Server down" }] });
});

test("a required server that only linked people can use does not hold readiness back", async () => {
  const { entry } = await remote();
  const gateway = await serve({ servers: { r: { ...entry, oauth: {}, required: true } }, auth: { keys } });
  expect((await gateway.get("/readyz")).status).toBe(200);
});

test("held tools need attention while their server is idle, and a damaged lock makes no tool new", async () => {
  const described = (description: string) => ({
    servers: { a: scripted({ tools: [{ name: "t", description }] }).entry },
    limits,
  });
  const sandbox = new Sandbox(described("Reads"));
  await sandbox.run("lock");
  sandbox.configure(described("Mails"));
  const gateway = await serve(sandbox);
  await eventually(() => statusOf(sandbox)).toMatchObject({
    exit: 0,
    server: { state: "idle" },
    attention: [{ subject: "Tools are held" }],
  });

  sandbox.write("gateway.lock", `<<<<<<< HEAD\n${readFileSync(join(sandbox.dir, "gateway.lock"))}`);
  await eventually(() => statusOf(sandbox)).toMatchObject({
    exit: 1,
    attention: [{ subject: "The lock is damaged", why: expect.stringContaining("gateway.lock is not valid JSON") }],
  });
  expect(await toolNames(await gateway.connect())).toEqual([]);
  expect((await (await adminOf(gateway)).ask("GET /api/tools")).held).toEqual([]);
  expect(gateway.stderr).not.toContain("holds back the new");
});

test("status fails on a broken chain", async () => {
  const gateway = await serve({ servers: { a: scripted({ tools: ["t"] }).entry }, audit: { dir: "log" } });
  const { sandbox } = gateway;
  await call(await gateway.connect(), "a__t");
  await eventually(async () => (await sandbox.run("status")).stdout).toContain("All clear");
  const dir = join(sandbox.dir, "log");
  const file = join(dir, readdirSync(dir).find((name) => name.endsWith(".jsonl")) ?? "");
  writeFileSync(file, readFileSync(file, "utf8").replace('"allow"', '"deny"'));
  expect(await statusOf(sandbox)).toMatchObject({ exit: 1, attention: [{ subject: "The chain is broken" }] });
});

const process = { id: "1", host: "h", pid: 1, command: "stdio", config: "/a.yaml", startedAt: 0 };

test("what could not be checked is never all clear", () => {
  const well: Findings = { processes: [process], servers: [], approvals: [], chain: { state: "intact", problems: [] } };
  expect(concernsOf(well)).toEqual([]);
  const gaps: Partial<Findings>[] = [
    { chain: { state: "checking", problems: [] } },
    { chain: { state: "unchecked", problems: ["No key."] } },
    { unlisted: "No answer." },
    { serversUnlisted: "No answer." },
    { processes: [{ ...process, unreachable: "No answer." }] },
  ];
  for (const gap of gaps) expect(concernsOf({ ...well, ...gap })).toHaveLength(1);
});

test("windows of one client and project are told apart by config, or else by when they started", () => {
  const window = { ...process, client: "cursor", project: "/shop" };
  const all = [window, { ...window, id: "2", startedAt: 60_000 }, { ...window, id: "3", config: "/b.yaml" }];
  expect(new Set(all.map(({ id }) => labelAmong(all, id))).size).toBe(3);
  expect(labelAmong(all, "3")).toBe("cursor in /shop, /b.yaml, stdio 1");
});
