// How soon the dashboard's views answer, and what an open one costs. Usage: npm run bench:dashboard -- --help
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Command } from "commander";
import type { Activity, Chain, Tools } from "../src/admin/model.ts";
import { AuditLog } from "../src/audit/log.ts";
import { httpConnection } from "./client/http.ts";
import { LoadClient } from "./client/load.ts";
import { program } from "./launch.ts";
import { positive } from "./options.ts";
import { Rig } from "./rig.ts";
import { median } from "./statistics.ts";
import { bearerKey } from "./subjects.ts";
import { toolName, workloads } from "./workloads.ts";

const TARGET = { firstAnswersMs: 1000, cost: 0.05, searchMs: 1000, searchCost: 0.1 };
/** The shortest interval at which the page asks for anything. */
const POLL_MS = 1500;
/** Each matches only the oldest call, so it has the whole log to search. */
const SEARCHES = ["caller=key:rare", "tool=many/rare", "text=RARE", "ending=timeout"];
const VIEWS = ["processes", "overview", "servers", "approvals", "chain"];

const { records, tools, seconds, rounds } = new Command()
  .option("--records <count>", "how many audit records", positive, 1_000_000)
  .option("--tools <count>", "how many tools", positive, 5000)
  .option("--seconds <seconds>", "the length of one run", positive, 3)
  .option("--rounds <count>", "how many runs with the dashboard, and without", positive, 15)
  .parse()
  .opts<{ records: number; tools: number; seconds: number; rounds: number }>();

async function fillLog({ state, file }: Rig): Promise<void> {
  const log = new AuditLog({ dir: join(state, "audit") });
  log.configure({ config: { path: file, hash: "" }, rotateSize: 64 * 2 ** 20 });
  const same = { client: "bench", method: "tools/call", server: "many", arguments: [], requestBytes: 200 };
  const rare = log.call({ ...same, caller: "key:rare", tool: "rare", decision: "allow", reason: "default" });
  log.result({ call: rare, outcome: "timeout", durationMs: 3, resultBytes: 80 });
  for (let at = 0; at < records / 2; at++) {
    const tool = toolName(at % tools);
    const call = log.call({ ...same, caller: `key:user${at % 97}`, tool, decision: "allow", reason: "default" });
    log.result({ call, outcome: "ok", durationMs: 3, resultBytes: 80 });
    if (at % 100 === 0) await log.written();
  }
  log.close();
}

/** Asks for every view at once, which is more than the page does. */
class Onlooker {
  private version = "";
  private after = "";
  private readonly port: number | undefined;

  constructor(port: number | undefined) {
    this.port = port;
  }

  async get<T>(path: string): Promise<T> {
    const headers = { authorization: `Bearer ${bearerKey}` };
    const response = await fetch(`http://127.0.0.1:${this.port}/api/${path}`, { headers });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return (await response.json()) as T;
  }

  async look(): Promise<number | undefined> {
    const [list, activity] = await Promise.all([
      this.get<Tools>(`tools?version=${this.version}`),
      this.get<Activity>(`activity?after=${this.after}`),
      ...VIEWS.map((view) => this.get(view)),
    ]);
    this.version = list.version;
    this.after = activity.newer;
    return list.tools?.length;
  }

  /** Follows a search, as the page does, until it has a row or is told to stop. */
  async search(filter: string, stop?: AbortSignal): Promise<void> {
    for (let before = ""; !stop?.aborted;) {
      const { rows, older } = await this.get<Activity>(`activity?${filter}&before=${before}`);
      if (rows.length > 0) return;
      if (older === null) throw new Error(`${filter} found nothing.`);
      before = older;
    }
  }

  /** One search after another, for as long as the work lasts. */
  async searchDuring<T>(work: Promise<T>): Promise<T> {
    const ended = new AbortController();
    const result = work.finally(() => ended.abort());
    for (let at = 0; !ended.signal.aborted; at++) await this.search(SEARCHES[at % SEARCHES.length] ?? "", ended.signal);
    return result;
  }

  async during<T>(work: Promise<T>): Promise<T> {
    const done = work.then(() => true);
    do await this.look();
    while (!(await Promise.race([done, sleep(POLL_MS, false)])));
    return work;
  }
}

await Rig.run(async (rig) => {
  await fillLog(rig);
  const spec = join(rig.folder, "many.json");
  const listed = Array.from({ length: tools }, (_, at) => ({ name: toolName(at), description: "Finds. ".repeat(40) }));
  writeFileSync(spec, JSON.stringify({ tools: listed, journal: join(rig.folder, "journal") }));
  const scripted = fileURLToPath(new URL("../test/fixtures/scripted-server.js", import.meta.url));
  const node = (...args: string[]): object => ({ command: process.execPath, args, required: true });
  const servers = { bench: node(program("server"), "small", "legacy"), many: node(scripted, spec) };
  const first = await rig.start("http", { servers });
  const { port } = first;
  const connection = httpConnection(port as number, bearerKey);
  const client = new LoadClient(connection, "legacy", workloads.small(), "bench__");
  await client.open();
  await client.run(Math.min(seconds, 2));

  const onlooker = new Onlooker(port);
  let searchMs = 0;
  for (const filter of SEARCHES) {
    const began = performance.now();
    await onlooker.search(filter);
    const took = performance.now() - began;
    searchMs = Math.max(searchMs, took);
    console.log(`Search for ${filter}, the oldest of ${records} records: ${took.toFixed(0)} ms`);
  }
  const started = performance.now();
  const shown = await onlooker.look();
  const firstAnswersMs = performance.now() - started;
  console.log(`Every view, with ${records} records and ${shown} tools: ${firstAnswersMs.toFixed(0)} ms`);

  // The chain goes on being checked when the page closes, so the runs without one need a gateway nobody has looked at.
  const plain = httpConnection((await rig.start("http", { servers })).port as number, bearerKey);
  const control = new LoadClient(plain, "legacy", workloads.small(), "bench__");
  await control.open();
  await control.run(Math.min(seconds, 2));
  const runs = { closed: [] as number[][], open: [] as number[][], searching: [] as number[][] };
  const { pid } = first.child;
  for (let round = 0; round < rounds; round++) {
    runs.open.push(await onlooker.during(client.run(seconds)));
    runs.searching.push(await onlooker.searchDuring(client.run(seconds)));
    process.kill(pid as number, "SIGSTOP");
    try {
      runs.closed.push(await control.run(seconds));
    } finally {
      process.kill(pid as number, "SIGCONT");
    }
  }
  const rate = (all: number[][]): number => median(all.map(({ length }) => length / seconds));
  for (const [name, all] of Object.entries(runs)) {
    const slowest = all.flat().reduce((most, ms) => Math.max(most, ms), 0);
    console.log(`Dashboard ${name}: ${rate(all).toFixed(0)} calls/s, slowest call ${slowest.toFixed(0)} ms`);
  }
  const cost = 1 - rate(runs.open) / rate(runs.closed);
  const chain = await onlooker.get<Chain>("chain");
  console.log(`Cost: ${(cost * 100).toFixed(1)}%. Chain: ${chain.state}, ${chain.records} records.`);
  const searchCost = 1 - rate(runs.searching) / rate(runs.closed);
  console.log(`Cost of searching without a break: ${(searchCost * 100).toFixed(1)}%.`);
  if (searchMs > TARGET.searchMs || searchCost > TARGET.searchCost) process.exitCode = 1;
  if (firstAnswersMs > TARGET.firstAnswersMs || cost > TARGET.cost) process.exitCode = 1;
  for (const each of [connection, plain]) each.hangUp();
});
