// `npm run bench:start`.
// Direct: The servers are launched at once, and each gets a handshake and a `tools/list`. The time runs to the last
// list.
// Through `manifold stdio`: From launch to a list with as many tools as the direct lists have together. One cold run
// fills the cache; warm runs then alternate with direct ones.
// Idle memory: The gateway's resident memory one second after every server has answered a call.
// Commands: From launch to exit, with one server, a temporary home folder and a running gateway. `serve` and `demo`
// are timed until `/readyz` succeeds. `login` runs against a loopback mock that signs in at once, `audit tail` is
// timed to its first record, and `dashboard` until it serves the page.

import { ok } from "node:assert";
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Command } from "commander";
import { ask, greet, handshake, untilListed } from "./client/requests.ts";
import { stdioConnection } from "./client/stdio.ts";
import { signIn, startLoginServer } from "./login.ts";
import { positive } from "./options.ts";
import { printed } from "./printed.ts";
import { columns, fraction, mib, ms, table } from "./report.ts";
import { named, Rig } from "./rig.ts";
import { median, timed } from "./statistics.ts";

const {
  servers: count,
  runs,
  sandbox: onlySandbox,
} = new Command("npm run bench:start --")
  .option("--servers <count>", "how many servers to start", positive, 10)
  .option("--runs <count>", "how many times to take each figure", positive, 5)
  .option("--sandbox", "measure only what a sandbox adds to a start")
  .parse()
  .opts<{ servers: number; runs: number; sandbox?: true }>();

const script = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js");
const everything = { command: process.execPath, args: [script, "stdio"] };
const servers = named(count, everything);
const remote = { url: await startLoginServer() };
const hello = { message: "hello" };

const COMMANDS = [
  "--version",
  "--help",
  "init client.json -c gathered.yaml",
  "install cursor --dry-run -c gateway.yaml",
  "check",
  "doctor",
  "lock",
  "lock --check",
  "key ci",
  "tools",
  "tools --search echo",
  `call s0__echo ${JSON.stringify(hello)}`,
  "explain s0__echo",
  "dashboard --links",
  "status",
  "stats",
  "approvals list",
  "audit verify",
  "audit query",
];

async function directly({ launcher }: Rig): Promise<{ millis: number; tools: number }> {
  let tools = 0;
  const start = async (): Promise<void> => {
    const listed = await greet(stdioConnection((await launcher.launch("stdio", everything.args)).child));
    tools += listed;
  };
  const millis = await timed(() => Promise.all(Array.from({ length: count }, start)));
  await launcher.stopAll();
  return { millis, tools };
}

async function throughGateway(rig: Rig, tools: number): Promise<{ millis: number; residentBytes: number }> {
  const start = performance.now();
  const gateway = await rig.start("stdio", { servers });
  const connection = stdioConnection(gateway.child);
  await handshake(connection);
  await untilListed(connection, tools);
  const millis = performance.now() - start;
  // The list came from the cache. The gateway is idle only once every server is up.
  for (const name in servers)
    await ask(connection, "legacy", "tools/call", { name: `${name}__echo`, arguments: hello });
  await sleep(1000);
  const { residentBytes } = await gateway.usage();
  await rig.launcher.stopAll();
  return { millis, residentBytes };
}

async function launches(rig: Rig): Promise<string[][]> {
  const { tools } = await directly(rig);
  const cold = await throughGateway(rig, tools);
  const pairs = [];
  while (pairs.length < runs) pairs.push({ direct: await directly(rig), warm: await throughGateway(rig, tools) });
  const direct = median(pairs.map((pair) => pair.direct.millis));
  const warm = median(pairs.map((pair) => pair.warm.millis));
  return [
    [`${count} servers started directly, to ${tools} tools`, ms(direct)],
    ["Through `manifold stdio`, cold cache (one run)", ms(cold.millis)],
    ["Through `manifold stdio`, warm cache", ms(warm)],
    ["Warm, as a fraction of direct", fraction(warm / direct)],
    ["Resident memory of the idle gateway", mib(median(pairs.map((pair) => pair.warm.residentBytes)))],
  ];
}

/** From the gateway's launch to one server's first answer. With a host, the sandbox has its proxy to start as well. */
async function sandboxCost(rig: Rig): Promise<string[][]> {
  // The bundle looks beside itself for the sandbox's optional package.
  symlinkSync(join(import.meta.dirname, "../node_modules"), join(rig.folder, "node_modules"));
  const firstCall = async (sandbox?: object): Promise<number> => {
    const millis = await timed(async () => {
      const settings = { servers: named(1, { ...everything, ...(sandbox && { sandbox }) }) };
      const connection = stdioConnection((await rig.start("stdio", settings)).child);
      await handshake(connection);
      const answer = await ask(connection, "legacy", "tools/call", { name: "s0__echo", arguments: hello });
      ok(answer.includes("Echo: hello"), String(answer));
    });
    await rig.launcher.stopAll();
    return millis;
  };
  const rounds = [];
  while (rounds.length <= runs) {
    const plain = await firstCall();
    rounds.push({ bare: (await firstCall({})) - plain, host: (await firstCall({ network: ["localhost:9"] })) - plain });
  }
  // The first round fills the caches.
  const warm = rounds.slice(1);
  return [
    ["A sandbox adds to a start", ms(median(warm.map(({ bare }) => bare)))],
    ["A sandbox with a host adds", ms(median(warm.map(({ host }) => host)))],
  ];
}

/** Every command once, as a new user with one server, while a gateway runs. */
async function commandTimes(rig: Rig): Promise<Map<string, number>> {
  const home = mkdtempSync(join(rig.folder, "home-"));
  const save = (file: string, content: object): void => writeFileSync(join(home, file), JSON.stringify(content));
  const settings = { servers: named(1, everything) };
  mkdirSync(join(home, ".cursor"));
  save("client.json", { mcpServers: settings.servers });
  save("gateway.yaml", settings);
  save("remote.yaml", { servers: { remote } });
  save("held.yaml", { ...settings, policy: { rules: [{ name: "held", effect: "approve", tools: ["s0/echo"] }] } });
  const options = { cwd: home, env: { PATH: process.env.PATH, HOME: home, MANIFOLD_STATE_DIR: rig.state } };
  const node = (...args: string[]) => promisify(execFile)(process.execPath, args, { ...options, timeout: 30_000 });
  const manifold = (command: string) => node(rig.main, ...command.split(" "));
  /** For a command that runs until it is stopped. */
  const leftRunning = async (command: string): Promise<Readable> =>
    (await rig.launcher.launch("stdio", [rig.main, ...command.split(" ")], options.env)).child.stdout;

  const times = new Map([["Node alone", await timed(() => node("-e", "0"))]]);
  times.set("`demo`, until ready", await timed(() => rig.launcher.launch("http", [rig.main, "demo"], options.env)));
  await rig.launcher.stopAll();
  const required = { servers: named(1, { ...everything, required: true }) };
  times.set("`serve`, until its server is up", await timed(() => rig.start("http", required)));
  for (const command of COMMANDS) times.set(`\`${command}\``, await timed(() => manifold(command)));

  const logIn = (): Promise<unknown> => {
    const login = manifold("login remote --no-browser -c remote.yaml");
    return Promise.all([login, signIn(login.child.stderr as Readable)]);
  };
  times.set("`login`, signed in at once", await timed(logIn));
  times.set("`logout`", await timed(() => manifold("logout remote -c remote.yaml")));

  for (const verb of ["approve", "deny"]) {
    const call = manifold(`call s0__echo ${JSON.stringify(hello)} -c held.yaml`);
    const ended = Promise.allSettled([call]);
    let id: string | undefined;
    while (!id && call.child.exitCode === null)
      id = JSON.parse((await manifold("approvals list --json")).stdout).approvals[0]?.id;
    times.set(`\`approvals ${verb}\``, await timed(() => manifold(`approvals ${verb} ${id}`)));
    await ended;
  }

  const firstRecord = async (): Promise<unknown> => printed(await leftRunning("audit tail"), /^(\d{4})-/m);
  times.set("`audit tail`, to its first record", await timed(firstRecord));
  const page = async (): Promise<void> =>
    ok((await fetch(await printed(await leftRunning("dashboard --json"), /"(http[^"]+)"/))).ok);
  times.set("`dashboard`, until it serves the page", await timed(page));
  await rig.launcher.stopAll();
  return times;
}

await Rig.run(async (rig) => {
  console.log(table([...(onlySandbox ? [] : await launches(rig)), ...(await sandboxCost(rig))]));
  if (onlySandbox) return;
  const all: Map<string, number>[] = [];
  while (all.length < runs) all.push(await commandTimes(rig));
  const rows = [...(all[0]?.keys() ?? [])].map((name) => [name, ms(median(all.map((run) => run.get(name) ?? 0)))]);
  console.log(`\n${columns(["Command", "Time"], rows)}`);
});
