// `npm run bench:shapes`.
// Each case starts a gateway with its heap capped at 512 MiB and every feature on: rules that read arguments,
// approvals, rate limits, redaction, a redacted audit log, the lock, search, `maxResultSize`, a plug-in and tracing.
// After a warm-up of 0.4 MB, each size is sent once over HTTP, to a stdio server. Time runs from request to last
// byte. Memory is peak resident memory above that before the 16 MB message. Meanwhile another caller calls another
// server every 5 ms. `--positions` and `--shapes` take patterns.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import { dial, work } from "../client/requests.ts";
import { type Peer, program } from "../launch.ts";
import type { Json } from "../protocol.ts";
import { columns, hardware } from "../report.ts";
import { obliging, Rig } from "../rig.ts";
import { bearerKey } from "../subjects.ts";
import { ShapeClient } from "./client.ts";
import { type Position, positions, textOf } from "./positions.ts";
import { type ShapeName, shapes } from "./shapes.ts";

const [WARM_UP, SMALL, LARGE] = [400_000, 1_600_000, 16_000_000];
const BOUNDS = { growth: 12, memory: 6, slowest: 100 };
const OTHER_KEY = `${bearerKey}-other`;

const options = new Command("npm run bench:shapes --")
  .option("--positions <pattern>", "only the positions that match", (text) => new RegExp(text), /./)
  .option("--shapes <pattern>", "only the shapes that match", (text) => new RegExp(text), /./)
  .parse()
  .opts<{ positions: RegExp; shapes: RegExp }>();

const collector = createServer((request, response) => request.resume().on("end", () => response.end()));
await once(collector.listen(0, "127.0.0.1").unref(), "listening");

const settings: Json = {
  servers: { main: { command: process.execPath, args: [program("shape-server")] }, other: obliging("legacy") },
  defaults: { maxResultSize: "1MB" },
  auth: {
    keys: [
      { name: "bench", key: bearerKey },
      { name: "other", key: OTHER_KEY },
    ],
    admins: ["key:other"],
  },
  discovery: "search",
  alwaysList: ["main/*"],
  plugins: ["./plugin.mjs"],
  audit: { arguments: "redacted" },
  policy: {
    rules: [
      { name: "reads", effect: "deny", tools: ["main/work"], when: "has(args.judged) && has(args.judged.forbidden)" },
      { name: "paths", effect: "deny", tools: ["main/work"], when: 'touches(args, "/srv/vault")' },
      { name: "risky", effect: "approve", tools: ["main/risky"] },
    ],
    approvals: { wait: "1ms" },
    rateLimits: [{ tools: ["*/*"], rate: "1000000/s" }],
    redactResults: ["secrets", { pattern: "EMP-\\d{6}" }],
  },
};

interface Trial {
  millis: number;
  /** Another caller's slowest small call meanwhile. */
  slowest: number;
  reply: string;
}

/** Sends one message, while another caller makes a small call every few milliseconds. */
async function trial(
  gateway: Peer,
  client: ShapeClient,
  name: string,
  shape: ShapeName,
  bytes: number,
): Promise<Trial> {
  const position = positions[name] as Position;
  await client.post(client.call("prepare", { position: name, shape, bytes }));
  const members = textOf(position.request, position, shape, bytes);
  const body = members ? client.body(members, position.isNotification) : client.call("work");
  const other = dial(gateway, OTHER_KEY);
  let slowest = 0;
  let isDone = false;
  const calling = (async () => {
    for (; !isDone; await sleep(5)) slowest = Math.max(slowest, await work(other, "modern", "other"));
  })();
  const start = performance.now();
  const reply = await (position.list ? changedList(client, position.list[0]) : client.post(body));
  const millis = performance.now() - start;
  // What a message sets off may outlast its answer.
  await sleep(50);
  isDone = true;
  await calling;
  other.hangUp();
  return { millis, slowest, reply };
}

let hadMarker = true;

async function changedList(client: ShapeClient, method: string): Promise<string> {
  await client.post(client.call("announce"));
  for (;;) {
    const reply = await client.post(client.body(`"method":"${method}"`));
    if (reply.includes("marker") === hadMarker) continue;
    hadMarker = !hadMarker;
    return reply;
  }
}

async function measure(rig: Rig, name: string, shape: ShapeName): Promise<{ row: string[]; isWithin: boolean }> {
  const lock = join(rig.folder, "gateway.lock");
  if (positions[name]?.unlocked) rmSync(lock, { force: true });
  else copyFileSync(`${lock}.kept`, lock);
  rmSync(rig.state, { recursive: true, force: true });
  const { port } = collector.address() as AddressInfo;
  const env = { MANIFOLD_STATE_DIR: rig.state, OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${port}` };
  const flags = ["--expose-gc", "--max-old-space-size=512"];
  const gateway = await rig.launcher.launch("http", [...flags, rig.main, "serve", "-c", rig.file], env);
  const client = new ShapeClient(gateway);
  await client.connect();
  hadMarker = true;
  await trial(gateway, client, name, shape, WARM_UP);
  const small = await trial(gateway, client, name, shape, SMALL);
  const before = await gateway.memory();
  const large = await trial(gateway, client, name, shape, LARGE);
  const memory = ((await gateway.memory()).peakBytes - before.residentBytes) / LARGE;
  client.hangUp();
  await gateway.stop();
  const growth = large.millis / small.millis;
  const slowest = Math.max(small.slowest, large.slowest);
  const shown = (value: number, bound: number): string => `${value.toFixed(1)}${value > bound ? " !" : ""}`;
  return {
    row: [
      `${name}${positions[name]?.hasOwnShape ? "" : `, ${shape}`}`,
      small.millis.toFixed(0),
      large.millis.toFixed(0),
      shown(growth, BOUNDS.growth),
      shown(memory, BOUNDS.memory),
      shown(slowest, BOUNDS.slowest),
      /(?:limits|policy)\.[\w.]+\w/.exec(large.reply)?.[0] ??
        (/^.{0,60}"error"|"isError"/.test(large.reply) ? "error" : ""),
    ],
    isWithin: growth <= BOUNDS.growth && memory <= BOUNDS.memory && slowest <= BOUNDS.slowest,
  };
}

await Rig.run(async (rig) => {
  writeFileSync(join(rig.folder, "plugin.mjs"), 'export default { name: "idle", beforeCall() {}, afterCall() {} };');
  rig.configure(settings);
  const env = { ...process.env, MANIFOLD_STATE_DIR: rig.state };
  execFileSync(process.execPath, [rig.main, "lock", "-c", rig.file], { env, stdio: "pipe" });
  copyFileSync(join(rig.folder, "gateway.lock"), join(rig.folder, "gateway.lock.kept"));
  const titles = ["Position, shape", "1.6 MB, ms", "16 MB, ms", "Growth", "Memory", "Slowest other, ms", "Names"];
  console.log(`${hardware()}\n\n${columns(titles, [])}`);
  const within: boolean[] = [];
  for (const [name, { hasOwnShape }] of Object.entries(positions).filter(([each]) => options.positions.test(each))) {
    const names = (Object.keys(shapes) as ShapeName[]).filter((shape) => options.shapes.test(shape));
    for (const shape of hasOwnShape ? names.slice(0, 1) : names) {
      const { row, isWithin } = await measure(rig, name, shape);
      console.log(`| ${row.join(" | ")} |`);
      within.push(isWithin);
    }
  }
  console.log(`\n${within.filter(Boolean).length} of ${within.length} are within all three bounds. "!" marks a miss.`);
});
