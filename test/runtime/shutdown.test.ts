import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { asksForever, caller } from "../support/approvals.ts";
import {
  answering,
  Child,
  callText,
  defer,
  RawStdioClient,
  round,
  rpc,
  Sandbox,
  scripted,
  scriptedProcess,
  serveProcess,
  stdioProcess,
  temporaryFolder,
  textOf,
} from "../support/index.ts";
import { freePort } from "../support/ports.ts";
import { eventually, isRunning } from "../support/processes.ts";
import { unruly } from "../support/unruly.ts";

/** A launcher that ignores SIGTERM, with a server and a helper that ignores both that and its stdin. */
function stubbornTree() {
  const file = join(temporaryFolder(), "pids");
  const { command, args } = scriptedProcess({ tools: ["work"] }).entry;
  const script = `trap '' TERM; sleep 60 & echo $PPID $! > "$0"; "$@"; wait`;
  return {
    sandbox: new Sandbox({ servers: { a: { command: "sh", args: ["-c", script, file, command, ...args] } } }),
    /** The gateway and the helper. */
    pids: () => readFileSync(file, "utf8").trim().split(" ").map(Number),
  };
}

async function working(child: Child) {
  const client = await new RawStdioClient(child).initialize();
  expect((await client.request("tools/call", { name: "a__work" })).result).not.toHaveProperty("isError");
}

function childrenOf(pid: number) {
  const { stdout } = spawnSync("ps", ["-A", "-o", "ppid=", "-o", "comm="], { encoding: "utf8" });
  return [...stdout.matchAll(new RegExp(`^ *${pid} +(\\S+)`, "gm"))].map(([, command]) => command);
}

describe("no process is left after", () => {
  test.each([
    ["SIGTERM", ({ process }: Child) => process.kill("SIGTERM")],
    ["the end of stdin", ({ process }: Child) => process.stdin.end()],
    ["kill -9", ({ process }: Child) => process.kill("SIGKILL")],
  ])("%s", async (_, stop) => {
    const { sandbox, pids } = stubbornTree();
    const child = sandbox.spawn("stdio");
    await working(child);
    expect(pids().filter(isRunning)).toHaveLength(2);
    stop(child);
    await eventually(() => pids().filter(isRunning)).toEqual([]);
  });

  test.each([
    ["directly", []],
    ["through a launcher", ["sh", "-c", '"$@"; true', "sh"]],
  ])("the death of a client that started the gateway %s, with stdin held open", async (_, launcher) => {
    const { sandbox, pids } = stubbornTree();
    const entry = sandbox.entry("stdio");
    // The pipe's other end is held by `sleep`, which outlives the client.
    const client = sandbox.write(
      "client.cjs",
      `const { spawn } = require("node:child_process");
       const [command, ...args] = process.argv.slice(2);
       const { stdin } = spawn(command, args, { stdio: ["pipe", 1, 2] });
       console.error(spawn("sleep", ["30"], { stdio: ["ignore", stdin, "ignore"] }).pid);
       process.stdin.on("data", (data) => require("node:fs").writeSync(stdin._handle.fd, data));`,
    );
    const child = new Child({ ...entry, args: [client, ...launcher, entry.command, ...entry.args] });
    await working(child);
    // The gateway asks `ps` who is behind its launcher, which can be told only while the client lives.
    await eventually(() => childrenOf(pids()[0])).not.toContain("ps");
    child.process.kill("SIGKILL");
    await eventually(() => pids().filter(isRunning)).toEqual([]);
    process.kill(Number.parseInt(child.stderr, 10));
  });
});

test("the gateway exits if its client dies while it starts, with stdin held open", async () => {
  const sandbox = new Sandbox({ servers: {} });
  const [started, gate] = [join(sandbox.dir, "started"), join(sandbox.dir, "gate")];
  const plugin = sandbox.write(
    "slow.mjs",
    `import { existsSync, writeFileSync } from "node:fs";
     writeFileSync(${JSON.stringify(started)}, String(process.pid));
     while (!existsSync(${JSON.stringify(gate)})) await new Promise((resolve) => setTimeout(resolve, 10));
     export default { name: "slow", beforeCall() {} };`,
  );
  sandbox.configure({ servers: {}, plugins: [plugin] });
  const entry = sandbox.entry("stdio");
  const client = sandbox.write(
    "client.cjs",
    `const { spawn } = require("node:child_process");
     const { stdin } = spawn(process.argv[2], process.argv.slice(3), { stdio: ["pipe", 1, 2] });
     console.log(spawn("sleep", ["60"], { stdio: ["ignore", stdin, "ignore"] }).pid);`,
  );
  const child = new Child({ ...entry, args: [client, entry.command, ...entry.args] });
  const holder = Number(await child.firstLine());
  defer(() => process.kill(holder));
  await eventually(() => readFileSync(started, "utf8")).toMatch(/\d/);
  child.process.kill("SIGKILL");
  await once(child.process, "exit");
  writeFileSync(gate, "");
  await eventually(() => isRunning(Number(readFileSync(started, "utf8")))).toBe(false);
  expect(child.stderr).not.toContain("slow.mjs");
});

describe("on SIGTERM", () => {
  async function stopDuringCall(drain: string) {
    const gate = join(temporaryFolder(), "gate");
    const server = scripted({ tools: [{ name: "wait", does: { until: gate } }] });
    const gateway = await serveProcess({ servers: { a: server.entry }, limits: { drain } });
    const answer = callText(await gateway.connect(), "a__wait");
    await eventually(() => server.received("tools/call")).toHaveLength(1);
    gateway.child.process.kill("SIGTERM");
    return { gate, gateway, answer };
  }

  test("open calls finish and are audited, while readiness is withdrawn", async () => {
    const { gate, gateway, answer } = await stopDuringCall("30s");
    await eventually(async () => (await gateway.get("/readyz")).status).toBe(503);
    writeFileSync(gate, "");
    expect(await answer).toBe("scripted:wait");
    expect(await gateway.child.exited).toBe(0);
    expect(gateway.sandbox.auditedCalls()).toMatchObject([{ result: { type: "result" } }]);
  });

  test("calls that outlast limits.drain are answered and audited too", async () => {
    const { gateway, answer } = await stopDuringCall("50ms");
    expect(await answer).toContain("outcome is unknown");
    expect(await gateway.child.exited).toBe(0);
    expect(gateway.sandbox.auditedCalls()).toMatchObject([{ result: { type: "result" } }]);
  });

  test("answers and later rounds are taken during the drain, and new requests are not", async () => {
    const rules = [{ name: "ask", effect: "confirm", tools: ["a/*"] }];
    const servers = { a: scripted({ tools: ["work"] }).entry };
    const gateway = await serveProcess({ servers, policy: { rules }, limits: { drain: "1h" } });
    const work = (more = {}) => round(gateway, "tools/call", { name: "a__work", ...more });
    const parked = await work();
    const answer = async () => {
      gateway.child.process.kill("SIGTERM");
      await eventually(async () => (await gateway.get("/readyz")).status).toBe(503);
      return "accept" as const;
    };
    expect(await (await caller("legacy", gateway, { answer }))("a__work")).toBe("scripted:work");
    expect((await work()).status).toBe(503);
    expect(textOf((await work(answering(parked))).result)).toBe("scripted:work");
    expect(await gateway.child.exited).toBe(0);
  });

  test("a round that a modern server asked for is awaited and let in, though the gateway holds nothing for it", async () => {
    const server = scripted({ modern: true, tools: [asksForever] });
    const gateway = await serveProcess({ servers: { a: server.entry }, limits: { drain: "1h" } });
    const ask = (more = {}) => round(gateway, "tools/call", { name: "a__asks", ...more });
    const asked = await ask();
    expect(asked.result).toHaveProperty("requestState", "the server's");
    gateway.child.process.kill("SIGTERM");
    await eventually(async () => (await gateway.get("/readyz")).status).toBe(503);
    expect((await ask()).status).toBe(503);
    expect((await ask({ ...answering(asked), requestState: "another" })).status).toBe(503);
    expect((await ask(answering(asked))).status).toBe(200);
    expect(server.received("tools/call")).toHaveLength(2);
    gateway.child.process.kill("SIGTERM");
    expect(await gateway.child.exited).toBe(0);
  });

  test("a modern client on stdio can still answer", async () => {
    const rules = [{ name: "ask", effect: "confirm", tools: ["a/*"] }];
    const servers = { a: scripted({ tools: ["work"] }).entry };
    const child = new Sandbox({ servers, policy: { rules }, limits: { drain: "1h" } }).spawn("stdio");
    const client = new RawStdioClient(child);
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": { elicitation: {} },
    };
    const parked = await client.request("tools/call", { name: "a__work", _meta });
    child.process.kill("SIGTERM");
    // The signal has been handled by the time that a later request is answered.
    await client.request("tools/list", { _meta });
    const { result } = await client.request("tools/call", { name: "a__work", _meta, ...answering(parked) });
    expect(textOf(result)).toBe("scripted:work");
    expect(await child.exited).toBe(0);
  });

  test("calls that wait for a person are answered and audited, parked ones too", async () => {
    const server = scripted({ modern: true, tools: ["approve", "confirm", asksForever] });
    const rules = ["approve", "confirm"].map((effect) => ({ name: effect, effect, tools: [`a/${effect}`] }));
    const gateway = await serveProcess({ servers: { a: server.entry }, policy: { rules }, limits: { drain: "1h" } });
    let questions = 0;
    const use = await caller("legacy", gateway, { answer: () => new Promise(() => questions++) });
    const [approve, confirm, asks] = ["a__approve", "a__confirm", "a__asks"].map((name) => use(name));
    expect((await round(gateway, "tools/call", { name: "a__confirm" })).result).toHaveProperty("requestState");
    await eventually(() => questions).toBe(2);
    await eventually(() => gateway.stderr).toContain("waits for approval");
    gateway.child.process.kill("SIGTERM");
    await eventually(async () => (await gateway.get("/readyz")).status).toBe(503);
    gateway.child.process.kill("SIGTERM");
    for (const answer of [approve, confirm]) expect(await answer).toMatch(/shutting down.*not made/);
    expect(await asks).toContain("outcome is unknown");
    expect(await gateway.child.exited).toBe(0);
    const [allowed, ...denied] = gateway.sandbox.auditedCalls();
    expect(allowed).toMatchObject({ tool: "asks", result: { type: "result" } });
    expect(denied.map(({ reason }) => reason).sort()).toEqual(
      ["approve", "confirm", "confirm"].map((rule) => `${rule} (shutdown)`),
    );
  });
});

test("a large result that is still being read gets the drain to finish", async () => {
  const gateway = await serveProcess({ servers: { odd: await unruly() }, limits: { drain: "30s" } });
  const { url, headers } = await gateway.raw();
  const body = JSON.stringify(rpc(1, "tools/call", { name: "odd__big", arguments: { size: 3e7 } }));
  const response = await fetch(url, {
    method: "POST",
    headers: { ...headers, "content-type": "application/json" },
    body,
  });
  gateway.child.process.kill("SIGTERM");
  await eventually(async () => (await gateway.get("/readyz")).status).toBe(503);
  expect(textOf((await response.json()).result).length).toBe(3e7);
  expect(await gateway.child.exited).toBe(0);
});

test.runIf(process.platform === "linux")("serve stops cleanly when its terminal is closed", async () => {
  const sandbox = new Sandbox({ servers: {} });
  const { command, args, ...rest } = sandbox.entry("serve", "--port", "0");
  const status = sandbox.write("status", "");
  // Like an interactive shell, it passes the hang-up on to its job.
  const shell = `"${command}" "${args.join('" "')}" & trap "kill -HUP $!" HUP; wait; wait $!; echo $? > status`;
  const terminal = new Child({ ...rest, command: "script", args: ["-qc", shell, "/dev/null"] });
  await terminal.until(() => /is serving/.exec(terminal.stdout)?.[0]);
  terminal.process.kill("SIGKILL");
  await eventually(() => readFileSync(status, "utf8")).toBe("0\n");
});

describe("a gateway among its own servers stops", () => {
  test("when it is launched by itself", async () => {
    const sandbox = new Sandbox({ servers: {} });
    sandbox.configure({ servers: { self: sandbox.entry("stdio") } });
    expect(await callText(await stdioProcess(sandbox).connect(), "self__x")).toContain("among its own servers");
  });

  test("when it lists its own URL", async () => {
    const port = String(await freePort());
    const sandbox = new Sandbox({ servers: { self: { url: `http://localhost:${port}/mcp` } } });
    expect(await sandbox.run("serve", "--port", port)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('among its own servers, as "self"'),
    });
  });
});

test("servers start and stop while the system refuses to launch the reaper", async () => {
  const { sandbox, pids } = stubbornTree();
  const refusal = sandbox.write(
    "refusal.cjs",
    `const processes = require("node:child_process");
     const { spawn } = processes;
     // The system's own refusal, of the kind that Node throws: a working folder that is a file.
     processes.spawn = (file, args, options) => spawn(file, args, file === "/bin/sh" ? { cwd: __filename } : options);
     require("node:module").syncBuiltinESMExports();`,
  );
  sandbox.env.NODE_OPTIONS = `--require ${JSON.stringify(refusal)}`;
  const child = sandbox.spawn("stdio");
  await working(child);
  child.process.stdin.end();
  expect(await child.exited).toBe(0);
  await eventually(() => pids().filter(isRunning)).toEqual([]);
});
