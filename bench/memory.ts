// `npm run bench:memory`.
// Many calls: A million small calls over HTTP, 16 at a time, half in each era. Live memory is read after every
// 200,000.
// Idle sessions: After 2,000 as a warm-up, 10,000 legacy sessions each list the tools and close their socket. The
// growth in live memory is divided by their number. A reload then shortens `limits.sessionIdle`, and memory is read
// once all have expired.
// Stalled readers: 100 sockets each ask for 5 MB and never read it. The growth in live memory is shown beside
// `limits.unreadOutput`, with peak resident memory. Another client calls a second server before, during and after the
// results' arrival.
// Large results: The median of three calls for 10 MB and for 100 MB of text, from request to last byte. It includes
// the server's and the client's time.
// Idle `stdio`: Resident memory one second after a handshake and a list, with two servers. The servers' own memory is
// not counted.
import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import { dial, greet, largeCall, latency, repeat, work } from "./client/requests.ts";
import { stdioConnection } from "./client/stdio.ts";
import type { Peer } from "./launch.ts";
import { positive } from "./options.ts";
import { mib, table } from "./report.ts";
import { obliging, Rig } from "./rig.ts";
import { medianOf } from "./statistics.ts";
import { bearerKey } from "./subjects.ts";

type Rows = [title: string, value: string][];

const { scale } = new Command("npm run bench:memory --")
  .option("--scale <fraction>", "shrinks every count and size, for a quick trial", positive, 1)
  .parse()
  .opts<{ scale: number }>();

const scaled = (full: number): number => Math.ceil(full * scale);
const servers = { main: obliging("legacy"), other: obliging("legacy") };

async function manyCalls(rig: Rig): Promise<Rows> {
  const gateway = await rig.start("http", { servers });
  const [legacy, modern] = [dial(gateway), dial(gateway)];
  await greet(legacy);
  const step = scaled(200_000);
  const rows: Rows = [];
  for (let calls = step; calls <= 5 * step; calls += step) {
    await repeat(step, (turn) => (turn % 2 ? work(modern, "modern", "main") : work(legacy, "legacy", "main")));
    rows.push([`Live memory after ${calls.toLocaleString("en")} calls`, mib((await gateway.memory()).liveBytes)]);
  }
  return rows;
}

async function idleSessions(rig: Rig): Promise<Rows> {
  const gateway = await rig.start("http", { servers });
  const count = scaled(10_000);
  const open = async (): Promise<void> => {
    const connection = dial(gateway);
    await greet(connection);
    connection.hangUp();
  };
  // Code that is loaded or compiled on first use would otherwise be counted as the sessions' own.
  await untilNoSessions(gateway);
  await repeat(scaled(2000), open);
  const before = (await gateway.memory()).liveBytes;
  await repeat(count, open);
  const held = (await gateway.memory()).liveBytes;
  rig.configure({ servers, limits: { sessionIdle: "1s" } });
  await untilNoSessions(gateway);
  const after = (await gateway.memory()).liveBytes;
  return [
    [`Each of ${count.toLocaleString("en")} idle sessions`, `${Math.round((held - before) / count)} bytes`],
    ["Live memory before them, with them and after expiry", [before, held, after].map(mib).join(", ")],
  ];
}

async function untilNoSessions({ port }: Peer): Promise<void> {
  const request = { headers: { authorization: `Bearer ${bearerKey}` }, signal: AbortSignal.timeout(60_000) };
  const metrics = async (): Promise<string> => (await fetch(`http://127.0.0.1:${port}/metrics`, request)).text();
  while (!/^\w+_sessions\w* 0$/m.test(await metrics())) await sleep(250);
}

async function stalledReaders(rig: Rig): Promise<Rows> {
  const unreadOutput = scaled(256);
  const gateway = await rig.start("http", { servers, limits: { unreadOutput: `${unreadOutput}MiB` } });
  const other = dial(gateway);
  await work(other, "modern", "main");
  const enough = (calls: number): boolean => calls < scaled(2000);
  await latency(other, "other", enough);
  const alone = await latency(other, "other", enough);
  const before = await gateway.memory();

  const [body, headers] = largeCall(gateway, "main", 5e6);
  const head = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
  const sockets = Array.from({ length: scaled(100) }, () => connect(gateway.port as number, "127.0.0.1"));
  let unanswered = sockets.length;
  for (const socket of sockets) {
    socket.on("error", () => socket.destroy()).write(`POST /mcp HTTP/1.1\r\n${head.join("")}\r\n${body}`);
    // A socket that nobody reads from takes one buffer's worth, and then stops.
    const answered = (): number => unanswered--;
    once(socket, "readable", { signal: AbortSignal.timeout(60_000) }).then(answered, answered);
  }
  const arriving = await latency(other, "other", () => unanswered > 0);
  const stalled = await latency(other, "other", enough);
  const after = await gateway.memory();
  for (const socket of sockets) socket.destroy();
  return [
    [
      `Held for ${sockets.length} clients that never read 5 MB (limit ${unreadOutput} MiB)`,
      mib(after.liveBytes - before.liveBytes),
    ],
    ["Resident memory before them, and at its peak", `${mib(before.residentBytes)}, ${mib(after.peakBytes)}`],
    ["Another client's median and slowest call: before them", alone],
    ["While their results arrive", arriving],
    ["While they stall", stalled],
  ];
}

async function largeResults(rig: Rig): Promise<Rows> {
  const connection = dial(await rig.start("http", { servers }));
  const rows: Rows = [];
  for (const bytes of [scaled(10e6), scaled(100e6)]) {
    const millis = await medianOf(3, () => work(connection, "modern", "main", { bytes }));
    rows.push([`A result of ${bytes / 1e6} MB`, `${Math.round(millis)} ms`]);
  }
  return rows;
}

async function idleStdio(rig: Rig): Promise<Rows> {
  const gateway = await rig.start("stdio", { servers });
  await greet(stdioConnection(gateway.child));
  await sleep(1000);
  return [["Resident memory of an idle stdio gateway", mib((await gateway.usage()).residentBytes)]];
}

const rows: Rows = [];
await Rig.run(async (rig) => {
  for (const measure of [manyCalls, idleSessions, stalledReaders, largeResults, idleStdio]) {
    rows.push(...(await measure(rig)));
    await rig.launcher.stopAll();
  }
});
console.log(table(rows));
