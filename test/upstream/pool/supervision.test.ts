import { once } from "node:events";
import { chmodSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { ann, auth, bob } from "../../support/callers.ts";
import { openCore } from "../../support/core.ts";
import {
  callText,
  defer,
  eras,
  Sandbox,
  scripted,
  sdkServer,
  serve,
  stdio,
  stdioProcess,
  temporaryFolder,
  toolNames,
} from "../../support/index.ts";
import { peerOf } from "../../support/peer.ts";
import { posixTest } from "../../support/posix.ts";
import { eventually, isRunning, pidsOf } from "../../support/processes.ts";

const tools = ["work", { name: "die", does: { exit: 3 } }];
const CHANGED = "notifications/tools/list_changed";

/** A server that cannot start while `fault` exists. */
function breakable() {
  const fault = join(temporaryFolder(), "fault");
  const { command, args } = scripted({ tools }).entry;
  const script = 'if [ -e "$0" ]; then echo "Error: no database" >&2; exit 7; fi; exec "$@"';
  return { fault, entry: { command: "sh", args: ["-c", script, fault, command, ...args] } };
}

describe("a server that dies", () => {
  test("fails only the call that it had, which is not sent again", async () => {
    const server = scripted({ tools });
    const client = await stdio({ servers: { a: server.entry } }).connect();
    expect(await callText(client, "a__die")).toMatch(/exited with code 3.*outcome is unknown/);
    expect(await callText(client, "a__work")).toBe("scripted:work");
    expect(server.received("tools/call").map(({ params }) => params?.name)).toEqual(["die", "work"]);
  });

  posixTest("for good keeps its tools, is answered for with the reason, and comes back once mended", async () => {
    const { fault, entry } = breakable();
    const gateway = await serve({ auth: "none", servers: { a: { ...entry, required: true } } });
    const ready = async () => (await gateway.get("/readyz")).status;
    const client = await gateway.connect();
    await eventually(ready).toBe(200);
    writeFileSync(fault, "");
    await callText(client, "a__die");
    await eventually(ready).toBe(503);
    expect(await callText(client, "a__work")).toMatch(/code 7 while starting.*not made.*Error: no database/);
    expect(await toolNames(client)).toEqual(["a__die", "a__work"]);
    rmSync(fault);
    await eventually(ready).toBe(200);
    expect(await callText(client, "a__work")).toBe("scripted:work");
  });
});

describe("a server that cannot start", () => {
  posixTest("shows its stderr and the gateway's PATH to the log, and not to HTTP callers", async () => {
    const { fault, entry } = breakable();
    writeFileSync(fault, "");
    const gateway = await serve({ servers: { a: entry, b: { command: "no-such-program" } } });
    const client = await gateway.connect();
    expect(await callText(client, "a__x")).toBe('Server "a" exited with code 7 while starting. The call was not made.');
    expect(await callText(client, "b__x")).toBe('Server "b" could not be started. The call was not made.');
    await eventually(() => gateway.stderr).toContain("Error: no database");
    await eventually(() => gateway.stderr).toContain(dirname(process.execPath));
  });

  posixTest("has its state, exit code and stderr kept for the operator", async () => {
    const { fault, entry } = breakable();
    writeFileSync(fault, "");
    const { env, stateDir } = new Sandbox({ servers: { a: entry } });
    const gateway = await openCore(env.MANIFOLD_CONFIG, stateDir);
    await eventually(() => gateway.servers).toMatchObject([
      { state: "failed", exit: 7, stderr: expect.arrayContaining(["Error: no database"]) },
    ]);
  });

  posixTest("harms no other, whether it hangs or the system refuses to launch it", async () => {
    const servers = {
      hung: scripted({ onStart: { sleep: 600_000 } }).entry,
      refused: { command: "sh", cwd: process.execPath },
      fine: scripted({ tools: ["work"] }).entry,
    };
    const client = await stdio({ servers, limits: { firstHandshake: "100ms", firstList: "200ms" } }).connect();
    await eventually(() => toolNames(client)).toEqual(["fine__work"]);
    expect(await callText(client, "refused__x")).toMatch(/"refused" could not be started.*ENOTDIR/);
  });

  posixTest("is looked for beside the running Node, and the local user is told where", async () => {
    const servers = { a: { ...scripted({ tools }).entry, command: "node" }, b: { command: "no-such-program" } };
    const client = await stdio(new Sandbox({ servers }, { PATH: "/nowhere" })).connect();
    expect(await callText(client, "a__work")).toBe("scripted:work");
    expect(await callText(client, "b__x")).toContain(`not found in /nowhere:${dirname(process.execPath)}`);
  });

  posixTest("is not said to be missing when only its interpreter is", async () => {
    const folder = temporaryFolder();
    const script = join(folder, "server");
    writeFileSync(script, "#!/bin/sh\r\n", { mode: 0o755 });
    const servers = { a: { command: "server" }, b: { command: script }, c: { command: `${script}2` } };
    const client = await stdio(new Sandbox({ servers }, { PATH: folder })).connect();
    expect(await callText(client, "a__x")).toContain(`${script} exists, but its interpreter does not.`);
    expect(await callText(client, "b__x")).toContain(`${script} exists, but its interpreter does not.`);
    expect(await callText(client, "c__x")).toContain(`was not found in ${folder}.`);
  });

  test.runIf(process.getuid?.())("names a working folder that may not be entered", async () => {
    const cwd = temporaryFolder();
    chmodSync(cwd, 0o600);
    const client = await stdio({ servers: { a: { command: "sh", cwd } } }).connect();
    expect(await callText(client, "a__x")).toContain(`${cwd} may not be entered`);
  });
});

posixTest("a banner is skipped, and a megabyte of stderr is drained with its end kept", async () => {
  const { command, args } = scripted({ tools }).entry;
  const script = 'echo Welcome; yes 0123456789012345678 | head -n 50000 >&2; echo Finally >&2; exec "$@"';
  const gateway = stdioProcess({ servers: { a: { command: "sh", args: ["-c", script, "sh", command, ...args] } } });
  expect(await callText(await gateway.connect(), "a__die")).toMatch(/last output: .*Finally$/);
  await eventually(() => gateway.stderr).toContain("Welcome");
});

describe("instances", () => {
  test("stop when idle, keep their tools, and start again when called", async () => {
    const server = scripted({ tools });
    const client = await (await serve({ servers: { a: server.entry }, limits: { instanceIdle: "300ms" } })).connect();
    await callText(client, "a__work");
    await eventually(() => pidsOf(server).some(isRunning)).toBe(false);
    expect(await toolNames(client)).toEqual(["a__die", "a__work"]);
    expect(await callText(client, "a__work")).toBe("scripted:work");
  });

  test("are not idle while their first list is on its way", async () => {
    const gate = join(temporaryFolder(), "gate");
    const slow = scripted({ tools, on: { "tools/list": { until: gate } } });
    const other = scripted({ tools });
    const gateway = await serve({ servers: { a: slow.entry, b: other.entry }, limits: { instanceIdle: "40ms" } });
    const client = await gateway.connect();
    const answer = callText(client, "a__work");
    await eventually(() => slow.received("tools/list")).not.toEqual([]);

    await callText(client, "b__work");
    await eventually(() => pidsOf(other).some(isRunning)).toBe(false);
    writeFileSync(gate, "");
    expect(await answer).toBe("scripted:work");
  });

  test("past the cap are refused by name, and their lists are announced once there is room", async () => {
    const gate = join(temporaryFolder(), "gate");
    const server = scripted({ tools: [{ name: "wait", does: { until: gate } }] });
    const limits = { instances: 1, instanceIdle: "1s" };
    const gateway = await serve({ auth, limits, servers: { a: { ...server.entry, start: "lazy" } } });
    const waiting = callText(await gateway.connect({ key: ann }), "a__wait");
    await eventually(() => server.received("tools/call")).toHaveLength(1);
    const heard: string[] = [];
    const second = await gateway.connect({ key: bob, capabilities: { sampling: {} } });
    second.fallbackNotificationHandler = async ({ method }) => void heard.push(method);
    expect(await toolNames(second)).toEqual([]);
    expect(await callText(second, "a__wait")).toContain("limits.instances (1)");
    await eventually(() => gateway.stderr).toContain("limits.instances (1)");
    writeFileSync(gate, "");
    await waiting;
    await eventually(() => heard).toContain(CHANGED);
    expect(await toolNames(second)).toEqual(["a__wait"]);
  });

  posixTest("that recover from failure are held to the cap too", async () => {
    const { fault, entry } = breakable();
    writeFileSync(fault, "");
    const gateway = await serve({ auth, limits: { instances: 1 }, servers: { a: { ...entry, start: "lazy" } } });
    const clients = [await gateway.connect({ key: ann }), await gateway.connect({ key: bob })];
    for (const client of clients) await callText(client, "a__work");
    rmSync(fault);
    const answers = async () => (await Promise.all(clients.map((client) => callText(client, "a__work")))).sort();
    await eventually(answers).toEqual([expect.stringContaining("limits.instances (1)"), "scripted:work"]);
  });

  test("start for a caller who only listens", async () => {
    const server = scripted({ tools, capabilities: { tools: { listChanged: true } } });
    const gateway = await serve({ auth, servers: { a: { ...server.entry, start: "eager" } } });
    await callText(await gateway.connect({ key: ann }), "a__work");
    await gateway.connect({ key: bob });
    await eventually(() => pidsOf(server)).toHaveLength(2);
  });
});

/** One address, behind which the server can be replaced. */
async function relay(first: string) {
  let target = new URL(first);
  const sockets = new Set<Socket>();
  const server = createServer((near) => {
    const far = connect(Number(target.port), target.hostname);
    for (const socket of [near, far]) sockets.add(socket.on("error", () => {}));
    near.pipe(far).pipe(near);
  }).listen(0, "127.0.0.1");
  const switchTo = (url: string) => {
    target = new URL(url);
    for (const socket of sockets) socket.destroy();
  };
  defer(() => switchTo(first));
  defer(() => void server.close());
  await once(server, "listening");
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`, switchTo };
}

describe.each(eras)("a %s HTTP server that is replaced", (era) => {
  test("leaves the open call's outcome unknown, and is subscribed to again", async () => {
    const [old, fresh] = await Promise.all([sdkServer(era, "http"), sdkServer(era, "http")]);
    const { url, switchTo } = await relay(String((old.entry as { url: string }).url));
    const peer = await peerOf(era, stdio({ servers: { a: { url } } }));
    const [{ uri }] = (await peer.client.listResources()).resources;
    await peer.subscribe(uri);
    const open = peer.call("a__hang", { tag: "open" });
    await eventually(() => old.events("open")).toEqual(["started"]);
    switchTo((fresh.entry as { url: string }).url);
    expect(JSON.stringify(await open)).toContain("outcome is unknown");
    await eventually(async () => {
      await peer.call("a__touch", { uri });
      return peer.heard("notifications/resources/updated");
    }).not.toEqual([]);
    expect(fresh.events("open")).toEqual([]);
  });
});
