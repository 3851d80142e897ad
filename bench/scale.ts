// `npm run bench:scale`.
// Servers: 10 and 100 minimal servers with 100 tools each, behind `manifold stdio`. A start runs from launch to a
// complete list, once with no cache and once with it. The other steps are medians of five.
// One list change: From the call that makes a server add a tool, to the client's new list. It includes the gateway's
// wait to gather changes.
// Reload: From an edit that hides one tool, with `SIGHUP`, to the client's new list. It includes the gateway's wait
// for the file to stay the same.
// Callers: After a warm-up, 100 and 1,000 callers with a key each connect over HTTP, list 1,000 tools and make a
// call, 16 at a time. They share ten servers (`isolation: shared`). Figures are for each caller, so a ratio of 1 is
// linear growth.
// Large results: One client makes small calls to one server while another takes five results of 10 MB, then of 100
// MB, from a second. That one is on stdio, then on HTTP with event streams, then on stdio with redaction.
import { ok } from "node:assert";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { request } from "node:http";
import { Command } from "commander";
import type { Connection } from "./client/connection.ts";
import { ask, dial, greet, handshake, largeCall, latency, repeat, untilListed, work } from "./client/requests.ts";
import { stdioConnection } from "./client/stdio.ts";
import { type Peer, program } from "./launch.ts";
import { positive } from "./options.ts";
import type { Json } from "./protocol.ts";
import { columns, hardware, ms } from "./report.ts";
import { named, obliging, Rig } from "./rig.ts";
import { median, timed } from "./statistics.ts";
import { bearerKey } from "./subjects.ts";
import { toolName } from "./workloads.ts";

/** By title, which names the unit. */
type Figures = Record<string, number>;

const TOOLS_EACH = 100;
const REPEATS = 5;

const { scale } = new Command("npm run bench:scale --")
  .option("--scale <fraction>", "shrinks every count and size, for a quick trial", positive, 1)
  .parse()
  .opts<{ scale: number }>();

const scaled = (full: number): number => Math.ceil(full * scale);
const stocked = { ...obliging("legacy"), env: { TOOLS: String(TOOLS_EACH) } };
const list = (connection: Connection): Promise<Buffer> => ask(connection, "legacy", "tools/list", {});

/** The medians of a step's elapsed time and of the gateway's CPU time during it. */
async function cost(
  title: string,
  gateway: Peer,
  runs: number,
  step: (run: number) => Promise<unknown>,
): Promise<Figures> {
  const [elapsed, cpu]: [number[], number[]] = [[], []];
  for (let run = 0; run < runs; run++) {
    const before = await gateway.usage();
    elapsed.push(await timed(() => step(run)));
    cpu.push(((await gateway.usage()).cpuMicros - before.cpuMicros) / 1000);
  }
  return { [`${title}, ms`]: median(elapsed), [`${title}, CPU ms`]: median(cpu) };
}

async function manyServers(rig: Rig, count: number): Promise<Figures> {
  const servers = named(count, stocked);
  let tools = count * TOOLS_EACH;
  const figures: Figures = {};
  async function start(title: string): Promise<[Peer, ReturnType<typeof stdioConnection>]> {
    await rig.launcher.stopAll();
    const launched = performance.now();
    const gateway = await rig.start("stdio", { servers });
    const connection = stdioConnection(gateway.child);
    await handshake(connection);
    await untilListed(connection, tools);
    figures[`${title}, ms`] = performance.now() - launched;
    figures[`${title}, CPU ms`] = (await gateway.usage()).cpuMicros / 1000;
    for (const name in servers) await work(connection, "legacy", name);
    return [gateway, connection];
  }
  await start("Cold start");
  const [gateway, connection] = await start("Warm start");

  async function change(cause: () => unknown, added: number): Promise<void> {
    await Promise.all([connection.notified(AbortSignal.timeout(60_000)), cause()]);
    tools += added;
    await untilListed(connection, tools);
  }
  function hideOneMore(run: number): void {
    const denyTools = Array.from({ length: run + 1 }, (_, at) => toolName(at));
    rig.configure({ servers: { ...servers, s0: { ...stocked, denyTools } } }, "by rename");
    gateway.child.kill("SIGHUP");
  }
  const grow = (): Promise<number> => work(connection, "legacy", "s0", { grow: true });
  return {
    ...figures,
    ...(await cost("List", gateway, REPEATS, () => list(connection))),
    ...(await cost("One list change", gateway, REPEATS, () => change(grow, 1))),
    ...(await cost("Reload", gateway, REPEATS, (run) => change(() => hideOneMore(run), -1))),
    "Live memory, MiB": (await gateway.memory()).liveBytes / 2 ** 20,
  };
}

async function manyCallers(rig: Rig, count: number): Promise<Figures> {
  const keys = Array.from({ length: count }, (_, at) => ({ name: `caller${at}`, key: `${bearerKey}${at}` }));
  const auth = { keys: [{ name: "bench", key: bearerKey }, ...keys] };
  // By default each caller would get processes of its own.
  const gateway = await rig.start("http", { servers: named(scaled(10), { ...stocked, isolation: "shared" }), auth });
  // Code that is loaded or compiled on first use would otherwise weigh on the smaller number.
  await repeat(scaled(1000), async () => {
    const connection = dial(gateway);
    await handshake(connection);
    await list(connection);
    await work(connection, "legacy", "s0");
    connection.hangUp();
  });
  const before = await gateway.memory();
  const callers = keys.map(({ key }) => dial(gateway, key));
  const all = (title: string, step: (caller: Connection) => Promise<unknown>): Promise<Figures> =>
    cost(title, gateway, 1, () => repeat(count, (turn) => step(callers[turn] as Connection)));
  const times = {
    ...(await all("Connect", handshake)),
    ...(await all("List", list)),
    ...(await all("Call", (caller) => work(caller, "legacy", "s0"))),
  };
  const totals = { ...times, "Live memory, KiB": ((await gateway.memory()).liveBytes - before.liveBytes) / 1024 };
  for (const caller of callers) caller.hangUp();
  return Object.fromEntries(Object.entries(totals).map(([title, total]) => [title, total / count]));
}

/** Measures at one size and at ten times that, each with empty state. */
async function tenfold(
  rig: Rig,
  title: string,
  unit: string,
  size: number,
  measure: typeof manyServers,
): Promise<void> {
  async function afresh(count: number): Promise<Figures> {
    const figures = await measure(rig, count);
    await rig.launcher.stopAll();
    rmSync(rig.state, { recursive: true, force: true });
    return figures;
  }
  const [small, large] = [await afresh(size), await afresh(size * 10)];
  const rows = Object.entries(small).map(([name, less]) => {
    const more = large[name] as number;
    return [name, ...[less, more, more / less].map((value) => value.toFixed(2))];
  });
  console.log(`\n${columns([title, `${size} ${unit}`, `${size * 10} ${unit}`, "Ratio"], rows)}`);
}

/** Drops the bytes as they come: joining them would stall this process, and with it the small calls. */
async function drain(gateway: Peer, bytes: number): Promise<void> {
  const [body, headers] = largeCall(gateway, "s0", bytes);
  const post = request(`http://127.0.0.1:${gateway.port}/mcp`, { method: "POST", headers }).end(body);
  const [response] = await once(post, "response");
  let received = 0;
  for await (const chunk of response) received += chunk.length;
  ok(received > bytes, `Only ${received} of ${bytes} bytes came.`);
}

async function besideLargeResults(rig: Rig, title: string, s0: Json, policy: Json = {}): Promise<void> {
  const gateway = await rig.start("http", { servers: { s0, s1: obliging("legacy") }, policy });
  const other = dial(gateway);
  await greet(dial(gateway));
  await drain(gateway, scaled(1e6));
  const alone = (): Promise<string> => latency(other, "s1", (calls) => calls < scaled(3000));
  await alone();
  const rows = [["None", "", await alone()]];
  for (const bytes of [scaled(10e6), scaled(100e6)]) {
    let passed = 0;
    const pass = async (): Promise<number> => {
      const times: number[] = [];
      for (; passed < REPEATS; passed++) times.push(await timed(() => drain(gateway, bytes)));
      return median(times);
    };
    const [millis, small] = await Promise.all([pass(), latency(other, "s1", () => passed < REPEATS)]);
    rows.push([`${bytes / 1e6} MB`, ms(millis), small]);
  }
  console.log(`\n${columns([title, "Its time", "Median and slowest small call"], rows)}`);
  await rig.launcher.stopAll();
}

console.log(hardware());
await Rig.run(async (rig) => {
  await tenfold(rig, `With ${TOOLS_EACH} tools each`, "servers", scaled(10), manyServers);
  await tenfold(rig, "For each caller", "callers", scaled(100), manyCallers);
  await besideLargeResults(rig, "Result passing", obliging("legacy"));
  const { port } = await rig.launcher.launch("http", [program("obliging-server"), "legacy"]);
  await besideLargeResults(rig, "Result in an event stream", { url: `http://127.0.0.1:${port}/mcp` });
  await besideLargeResults(rig, "Result being redacted", obliging("legacy"), {
    redactResults: ["secrets", { pattern: "EMP-\\d{6}" }],
  });
});
