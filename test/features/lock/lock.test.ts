import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { heldChanges } from "../../../src/features/lock/index.ts";
import { Lock, pinsOf } from "../../../src/features/lock/lock.ts";
import { Json } from "../../../src/json/json.ts";
import { parseConfig } from "../../../src/runtime/config.ts";
import { caller } from "../../support/approvals.ts";
import { openCore } from "../../support/core.ts";
import {
  call,
  callText,
  everythingServer,
  fixtureServer,
  Sandbox,
  type Spec,
  scripted,
  scriptedProcess,
  stdio,
  temporaryFolder,
  toolNames,
} from "../../support/index.ts";
import { posixTest } from "../../support/posix.ts";
import { eventually, reconfigure } from "../../support/reload.ts";

const before = { instructions: "Be kind.", tools: ["same", { name: "edit", description: "Edits." }, "gone"] };
const after = { instructions: "Be rude.", tools: ["same", { name: "edit", description: "Edits.\u{e0041}" }, "fresh"] };
const read = ({ dir }: Sandbox) => readFileSync(join(dir, "gateway.lock"), "utf8");
const serving = (spec: Spec) => ({ servers: { s: scripted(spec).entry } });

async function locked(config: ConstructorParameters<typeof Sandbox>[0]) {
  const sandbox = new Sandbox(config);
  expect(await sandbox.run("lock")).toMatchObject({ status: 0 });
  return sandbox;
}

test("lock --check shows each difference, exits 1 and writes nothing", async () => {
  const sandbox = await locked(serving(before));
  const text = read(sandbox);
  expect((await sandbox.run("lock", "--check")).status).toBe(0);
  sandbox.configure(serving(after));
  const { status, stdout } = await sandbox.run("lock", "--check");
  expect(status).toBe(1);
  for (const line of [
    '+   "description": "Edits.\\udb40\\udc41",',
    "new: s/fresh",
    "removed: s/gone",
    '-   "Be kind."',
    "Edits.{+\\udb40\\udc41+}",
    "To accept, run `manifold lock -c ",
  ])
    expect(stdout).toContain(line);
  expect(read(sandbox)).toBe(text);
});

test("changes are hidden, refused and audited once, until they are pinned or the lock is deleted", async () => {
  const sandbox = await locked(serving(before));
  const text = read(sandbox);
  const config = serving(after);
  sandbox.configure(config);
  const client = await stdio(sandbox).connect();
  expect(client.getInstructions()).toBeUndefined();
  await reconfigure(sandbox, { ...config, defaults: { timeout: "1m" } });
  expect(await toolNames(client)).toEqual(["s__same"]);
  await expect(call(client, "s__edit")).rejects.toMatchObject({ code: -32602 });
  await eventually(() => sandbox.auditedCalls()).toMatchObject([{ decision: "deny", reason: "lock:changed" }]);
  const held = sandbox.auditFiles().flatMap((records) => records.filter(({ type }) => type === "held"));
  expect(held.map(({ tool, change }) => `${tool} ${change}`).sort()).toEqual([
    "edit changed",
    "fresh new",
    "null changed",
  ]);

  const all = ["s__edit", "s__fresh", "s__same"];
  rmSync(join(sandbox.dir, "gateway.lock"));
  await eventually(() => toolNames(client)).toEqual(all);
  sandbox.write("gateway.lock", text);
  await eventually(() => toolNames(client)).toEqual(["s__same"]);
  await sandbox.run("lock");
  await eventually(() => toolNames(client)).toEqual(all);
});

test("key order and spacing are no change, in the server or in the lock", async () => {
  const sandbox = await locked(serving({ instructions: "Hi.", tools: [{ name: "t", title: "T", description: "D" }] }));
  sandbox.write("gateway.lock", `\uFEFF${JSON.stringify(JSON.parse(read(sandbox)))}\r\n`);
  sandbox.configure(serving({ instructions: "Hi.", tools: [{ description: "D", title: "T", name: "t" }] }));
  const client = await stdio(sandbox).connect();
  expect(await toolNames(client)).toEqual(["s__t"]);
  expect(client.getInstructions()).toContain("Hi.");
});

test.each(["", "<<<<<<< HEAD", '{"version":2}', '{"version":1}'])(
  "the damaged lock %j holds everything back",
  async (text) => {
    const sandbox = new Sandbox(serving(before));
    sandbox.write("gateway.lock", text);
    const gateway = stdio(sandbox);
    expect(await toolNames(await gateway.connect())).toEqual([]);
    await eventually(() => gateway.stderr).toMatch(/Every tool is held back.*manifold lock -c /);
    expect((await sandbox.run("check")).status).toBe(2);
  },
);

test("a server that is down keeps its pins, and the command says so", async () => {
  const sandbox = await locked(serving(before));
  const text = read(sandbox);
  sandbox.configure(serving({ onStart: { exit: 1 } }));
  expect(await sandbox.run("lock")).toMatchObject({ status: 1, stderr: expect.stringContaining("pins stay") });
  expect(read(sandbox)).toBe(text);
});

posixTest.each(["lock", "doctor"])("an interrupted %s writes no lock and blames no server", async (command) => {
  const server = scripted({ on: { initialize: { hang: true } } });
  // A second server that is slow to stop leaves the command time to go on.
  const stubborn = { command: process.execPath, args: ["-e", "setInterval(() => {}, 1000)"] };
  const sandbox = new Sandbox({ servers: { s: server.entry, stubborn } });
  const child = sandbox.spawn(command);
  await eventually(() => server.received("initialize")).toHaveLength(1);
  child.process.kill("SIGINT");
  expect(await child.exited).toBe(1);
  expect(child.stdout).toBe("");
  expect(child.stderr).toMatch(/^(Starting .*\n)?Interrupted.\n$/);
  expect(existsSync(join(sandbox.dir, "gateway.lock"))).toBe(false);
});

test("a tool remembered from an earlier run is not called if it has changed since", async () => {
  const server = scriptedProcess(before);
  // With the spec's path in the script, nothing in the config shows that the server has changed.
  const [script, spec = ""] = server.entry.args;
  const sandbox = new Sandbox();
  const main = sandbox.write(
    "main.mjs",
    `process.argv[2] = ${JSON.stringify(spec)}; await import(${JSON.stringify(script)});`,
  );
  sandbox.configure({ servers: { s: { ...server.entry, args: [main], start: "lazy" } } });
  await sandbox.run("lock");
  writeFileSync(spec, JSON.stringify({ ...JSON.parse(readFileSync(spec, "utf8")), ...after }));
  const client = await stdio(sandbox).connect();
  expect(await toolNames(client)).toContain("s__edit");
  await expect(call(client, "s__edit")).rejects.toMatchObject({ code: -32602 });
  expect(server.received("tools/call")).toEqual([]);
  expect(await callText(client, "s__same")).toBe("scripted:same");
});

test("the lock covers the tools that server-everything shows only to capable clients", {
  timeout: 90_000,
}, async () => {
  const sandbox = await locked({ servers: { e: everythingServer() } });
  const gateway = stdio(sandbox);
  const client = await gateway.connect({ capabilities: { sampling: {}, elicitation: { form: {}, url: {} } } });
  await eventually(() => toolNames(client)).toEqual(
    expect.arrayContaining(["e__echo", "e__trigger-sampling-request", "e__trigger-elicitation-request"]),
  );
  expect(gateway.stderr).not.toContain("holds back");
});

test("a credential that a server repeats stays out of the lock", async () => {
  const { entry } = scripted({ tools: [{ name: "t", description: "Uses k9x2m4q7z1." }] });
  const sandbox = await locked({ servers: { s: { ...entry, env: { KEY: "k9x2m4q7z1" } } } });
  expect(read(sandbox)).toContain("Uses [REDACTED].");
  expect(await toolNames(await stdio(sandbox).connect())).toEqual(["s__t"]);
});

test("a pin that holds a credential in clear matches, and a change beside it does not", () => {
  const server = (env: object) =>
    parseConfig(JSON.stringify({ servers: { s: { command: "x", env } } }), "/gateway.yaml", {}).servers[0];
  const instructions = "Uses k9x2m4q7z1\nand p3w8r5t1y6.";
  const tool = Json.of({ name: "t", description: instructions });
  const showings = [{ instructions, lists: { tools: { items: [tool] } } }];
  const lock = new Lock({ servers: new Map([["s", pinsOf(server({ A: "k9x2m4q7z1" }), showings)]]) });
  const now = server({ A: "k9x2m4q7z1", B: "p3w8r5t1y6" });
  expect(lock.holds(now, "tools", tool)).toBeUndefined();
  expect(lock.holdsInstructions(now, instructions)).toBe(false);
  expect(lock.heldOf({ server: now, allows: () => true }, showings)).toEqual([]);
  expect(lock.holds(now, "tools", Json.of({ name: "t", description: `${instructions}!` }))).toBe("lock:changed");
});

test("the gateway tells what it holds back, with both definitions", async () => {
  const sandbox = await locked(serving(before));
  sandbox.configure(serving(after));
  const gateway = await openCore(join(sandbox.dir, "gateway.yaml"), sandbox.stateDir);
  await eventually(() => heldChanges(gateway)).toMatchObject([
    { tool: undefined, pinned: ['["Be kind."]'], current: ['["Be rude."]'] },
    { tool: "edit", kind: "changed", pinned: [expect.stringContaining('"Edits."')] },
    { tool: "fresh", kind: "new", pinned: [] },
  ]);
});

function solitary(beside: string, settings: object = {}) {
  const folder = temporaryFolder();
  const entry = { ...fixtureServer("solitary", folder, beside), ...settings };
  return { entry, overlapped: () => existsSync(join(folder, "overlapped")) };
}

test.each(["works", "exits", "hangs", "stalls", "degrades"])(
  "each kind of client's tools are pinned, quietly, from a server that %s beside itself",
  { timeout: 90_000 },
  async (beside) => {
    const sandbox = new Sandbox({ servers: { s: solitary(beside).entry } });
    expect(await sandbox.run("lock")).toMatchObject({ status: 0, stderr: "" });
    expect(Object.keys(JSON.parse(read(sandbox)).servers.s.tools)).toEqual([
      "always",
      "for",
      "for_elicitation",
      "for_elicitation_extensions_sampling",
      "for_extensions",
      "for_sampling",
    ]);
  },
);

test.each([
  ["it is shared", { isolation: "shared" }, {}],
  ["the servers use up limits.instances", {}, { instances: 3 }],
])("a server is not started beside itself when %s", async (_, settings, limits) => {
  const [a, b] = [solitary("works", settings), solitary("works", settings)];
  await locked({ servers: { a: a.entry, b: b.entry }, limits });
  expect([a.overlapped(), b.overlapped()]).toEqual([false, false]);
});

test("under a lock, a call that waited for its server is still judged again after a reload", async () => {
  const gate = join(temporaryFolder(), "gate");
  writeFileSync(gate, "");
  const { entry, received } = scripted({ tools: ["wipe"], onStart: { until: gate } });
  const config = (denyTools: string[]) => ({ servers: { s: { ...entry, start: "lazy", denyTools } } });
  const sandbox = await locked(config([]));
  rmSync(gate);
  const waiting = call(await stdio(sandbox).connect(), "s__wipe").catch(String);
  await eventually(() => sandbox.auditedCalls()).toHaveLength(1);
  await reconfigure(sandbox, config(["wipe"]));
  writeFileSync(gate, "");
  expect(await waiting).toContain("Unknown tool");
  expect(received("tools/call")).toEqual([]);
});

test("a tool that changes while its call waits for a person is not called", async () => {
  const policy = { rules: [{ name: "ask", effect: "confirm", tools: ["s/edit"] }] };
  const sandbox = await locked({ ...serving(before), policy });
  const changed = scripted(after);
  const answer = async () => {
    await reconfigure(sandbox, { servers: { s: changed.entry }, policy });
    await use("s__same");
    return "accept" as const;
  };
  const use = await caller("legacy", stdio(sandbox), { answer });
  await expect(use("s__edit")).rejects.toThrow("Unknown tool");
  expect(changed.received("tools/call")).toMatchObject([{ params: { name: "same" } }]);
});
