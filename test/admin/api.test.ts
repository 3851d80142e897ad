import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { adminOf, localDashboard } from "../support/admin-api.ts";
import { waiting } from "../support/approvals.ts";
import {
  call,
  callText,
  Sandbox,
  scripted,
  serve,
  serveProcess,
  stdio,
  stdioProcess,
  toolNames,
} from "../support/index.ts";
import { eventually } from "../support/reload.ts";

const tools = [
  "fine",
  "secret",
  { name: "fails", does: { toolError: "no" } },
  { name: "hangs", does: { hang: true } },
  { name: "dies", does: { exit: 3 } },
];
const deny = { name: "no-secrets", effect: "deny", tools: ["a/secret"] };
const signOff = { policy: { rules: [{ name: "sign-off", effect: "approve", tools: ["a/fine"] }] } };
const troubled = () => ({
  servers: { a: { ...scripted({ tools }).entry, tools: { hangs: { timeout: "300ms" } } } },
  policy: { rules: [deny] },
});

test("the overview tells endings apart, and survives a restart", async () => {
  const gateway = await serve(troubled());
  const client = await gateway.connect();
  for (const name of ["fine", "fine", "secret", "fails", "hangs", "dies"])
    await call(client, `a__${name}`).catch(String);
  const counts = { calls: 6, ok: 2, toolError: 1, timeout: 1, crashed: 1, denied: 1, errors: 3 };
  await gateway.stop();

  const admin = await adminOf(await serve(gateway.sandbox));
  for (const range of [60, 86_400, 30 * 86_400]) {
    const { total, series, callers, slowest, failing } = await admin.ask("GET /api/overview", { range });
    expect(total).toMatchObject(counts);
    expect(series.calls.reduce((sum, calls) => sum + calls)).toBe(6);
    expect(series.p95).toHaveLength(series.time.length);
    expect(callers).toMatchObject([{ caller: "key:client", ...counts }]);
    expect(slowest.find(({ tool }) => tool === "hangs")?.p95).toBeGreaterThan(250);
    expect(failing.map(({ tool }) => tool).sort()).toEqual(["dies", "fails", "hangs"]);
  }
  const { status, body } = await admin.send("GET /api/overview", { range: "soon" });
  expect([status, body]).toEqual([400, expect.stringContaining("range")]);
});

test("looking starts no server and writes no history; a restart starts one afresh", async () => {
  const server = scripted({ tools: ["t"] });
  const gateway = await serve({ servers: { a: { ...server.entry, start: "lazy" } } });
  const admin = await adminOf(gateway);
  for (const view of ["overview", "tools", "activity", "chain"] as const) await admin.ask(`GET /api/${view}`);
  const { servers } = await admin.ask("GET /api/servers");
  expect(servers).toMatchObject([{ name: "a", state: "idle" }]);
  expect(readdirSync(gateway.sandbox.stateDir)).not.toContain("history");

  const client = await gateway.connect();
  await call(client, "a__t");
  const process = servers[0]?.process;
  await admin.ask("POST /api/servers/restart", { process, server: "a" });
  await call(client, "a__t");
  expect(new Set(server.received("tools/call").map(({ pid }) => pid)).size).toBe(2);
  expect((await admin.ask("GET /api/activity", { text: "restart" })).rows[0]?.record).toContain('"admin":"operator"');
  expect(await admin.status("POST /api/servers/restart", { process, server: "b" })).toBe(404);
});

test("a tool comes with its names, cost and rules, and without its server's secrets", async () => {
  const token = "tok-5d1c9e7a40b3";
  const { entry } = scripted({ tools: [{ name: "secret", description: `Uses ${token}.`, _meta: { most: 100_000 } }] });
  const config = {
    servers: { a: { ...entry, env: { TOKEN: "${TOKEN}", MOST: "100000" } } },
    policy: { rules: [deny] },
  };
  const admin = await adminOf(await serve(new Sandbox(config, { TOKEN: token })));
  await eventually(async () => (await admin.ask("GET /api/tools")).tools).toHaveLength(1);
  const { tools: [tool] = [], version } = await admin.ask("GET /api/tools");
  expect(tool).toMatchObject({ server: "a", tool: "secret", hiddenBy: "rule no-secrets", summary: "Uses [secret]." });
  expect(await admin.ask("GET /api/tools", { version })).toEqual({ version });
  const detail = await admin.ask("GET /api/tool", tool);
  expect(detail).toMatchObject({ rules: [{ name: "no-secrets", effect: "deny" }], default: "allow" });
  expect(JSON.parse(detail.definition)).toMatchObject({ name: "a__secret", description: "Uses [secret]." });
});

test("a change that the lock holds back comes with both definitions", async () => {
  const described = (description: string) => ({
    servers: { a: scripted({ tools: [{ name: "t", description }] }).entry },
  });
  const sandbox = new Sandbox(described("Before"));
  await sandbox.run("lock");
  sandbox.configure(described("After"));
  const admin = await adminOf(await serve(sandbox));
  const listed = async () => (await admin.ask("GET /api/tools")).tools;
  await eventually(listed).toMatchObject([{ tool: "t", name: null, held: "changed", summary: "After" }]);
  expect((await admin.ask("GET /api/tool", (await listed())?.[0])).change).toMatchObject({
    pinned: [expect.stringContaining("Before")],
    current: [expect.stringContaining("After")],
  });
});

test("activity pages backwards, filters, and tails a call until it ends", async () => {
  const gateway = await serve({ ...troubled(), servers: { a: scripted({ tools }).entry } });
  const [admin, client] = [await adminOf(gateway), await gateway.connect()];
  for (const name of ["fine", "secret", "fails"]) await call(client, `a__${name}`).catch(String);
  const shown = async (query: object) => (await admin.ask("GET /api/activity", query)).rows.map((row) => row.tool);
  await eventually(() => shown({ ending: "toolError" })).toEqual(["fails"]);
  expect(await shown({ ending: "denied", caller: "*client*" })).toEqual(["secret"]);
  const first = await admin.ask("GET /api/activity", { limit: 2 });
  expect(first.rows.map(({ tool }) => tool)).toEqual(["fails", "secret"]);
  const second = await admin.ask("GET /api/activity", { before: first.older });
  expect(second).toMatchObject({ rows: [{ tool: "fine", ending: "ok" }, { type: "start" }], older: null });
  expect(await admin.ask("GET /api/activity", { before: first.older })).toEqual(second);

  let after = first.newer;
  const tail = async () => {
    const { rows, newer } = await admin.ask("GET /api/activity", { after, tool: "hangs" });
    after = newer;
    return rows.map(({ ending }) => ending ?? "running");
  };
  void call(client, "a__hangs");
  await eventually(tail).toEqual(["running"]);
  await eventually(tail).toEqual([]);
  await call(client, "a__dies");
  await eventually(tail).toEqual(["crashed"]);
});

test("the chain is checked as it grows, and an edit breaks it", async () => {
  const gateway = await serve(troubled());
  const [admin, client] = [await adminOf(gateway), await gateway.connect()];
  const chain = () => admin.ask("GET /api/chain");
  await eventually(chain).toMatchObject({ state: "intact", records: 1 });
  await call(client, "a__fine");
  await eventually(chain).toMatchObject({ state: "intact", records: 3 });
  const dir = join(gateway.sandbox.stateDir, "audit");
  const file = join(dir, readdirSync(dir)[0] as string);
  writeFileSync(file, readFileSync(file, "utf8").replace('"fine"', '"fake"'));
  await eventually(chain).toMatchObject({ state: "broken", problems: [expect.stringContaining(":3 ")] });
});

test("serve shows its own config only; dashboard, status and stats show every process", async () => {
  const { sandbox, ...served } = await serve(troubled());
  const other = sandbox.write("other.yaml", { servers: { b: scripted({ tools: ["t"] }).entry } });
  const client = await stdioProcess(sandbox, ["stdio", "-c", other]).connect();
  await eventually(() => toolNames(client)).toEqual(["b__t"]);
  await call(client, "b__t");
  await sandbox.run("call", "b__t", "-c", other);

  const own = await adminOf(served);
  expect((await own.ask("GET /api/overview")).total.calls).toBe(0);
  expect((await own.ask("GET /api/activity", { server: "b" })).rows).toEqual([]);

  const all = await localDashboard(sandbox);
  expect((await all.ask("GET /api/processes")).processes.map(({ command }) => command)).toEqual(["serve", "stdio"]);
  expect((await all.ask("GET /api/servers")).servers.map(({ name }) => name)).toEqual(["a", "b"]);
  expect((await all.ask("GET /api/tools")).tools?.at(-1)?.name).toBe("b__t");
  expect((await all.ask("GET /api/activity", { server: "b" })).rows).toHaveLength(2);
  expect((await sandbox.run("stats", "--since", "30d", "--json")).json().total.ok).toBe(2);
  expect((await sandbox.run("stats")).stdout).toMatch(/^b\/t +2 +0 +0 +0 +0 /m);
  expect((await sandbox.run("stats", "--since", "31d")).status).toBe(2);
  expect((await sandbox.run("status")).stdout).toMatch(/^serve .*^a +ready.*^stdio .*^b +ready/ms);
});

test("status fails, and says why, when a server cannot start", async () => {
  const { sandbox } = await serve({ servers: { a: scripted({ onStart: { stderr: "no database", exit: 1 } }).entry } });
  await eventually(() => sandbox.run("status")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/failed.*no database/),
  });
});

test("status says why a stdio gateway refuses a reload or every call, until that is mended", async () => {
  const config = { servers: {}, audit: { dir: "blocked/log" } };
  const sandbox = new Sandbox(config);
  const blocked = sandbox.write("blocked", "");
  await stdio(sandbox).connect();
  sandbox.configure({ ...config, nonsense: true });
  await eventually(() => sandbox.run("status")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/audit log cannot be written: ENOTDIR.*\n.*not reloaded.*nonsense/),
  });
  rmSync(blocked);
  await eventually(() => sandbox.run("status", "--json")).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/"reloadRefused":".*nonsense/),
  });
});

test("manifold dashboard approves a call that waits in a stdio gateway", async () => {
  const gateway = stdio({ ...troubled(), ...signOff });
  const answer = callText(await gateway.connect(), "a__fine");
  const [{ id }] = await waiting(gateway.sandbox);
  const admin = await localDashboard(gateway.sandbox);
  expect((await admin.ask("GET /api/approvals")).approvals).toMatchObject([{ id, process: expect.any(String) }]);
  expect(await admin.status(`POST /api/approvals/${id}/approve`)).toBe(200);
  expect(await answer).toMatch(/:fine$/);
});

test("demo --traffic makes calls that succeed, fail, are denied and wait for approval", async () => {
  const admin = await adminOf(await serveProcess(new Sandbox(), ["demo", "--traffic"]));
  await eventually(async () => {
    const { total, callers } = await admin.ask("GET /api/overview");
    const { approvals } = await admin.ask("GET /api/approvals");
    return Math.min(total.ok, total.errors, total.denied, approvals.length, callers.length - 2);
  }).toBeGreaterThan(0);
});
