// `npm run bench:windows`. The method is in docs/internals/performance.md.
import { ok } from "node:assert";
import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { Command } from "commander";
import { positive } from "./options.ts";
import { columns, fraction, mib } from "./report.ts";
import { Rig } from "./rig.ts";

const options = new Command("npm run bench:windows --")
  .option("--windows <count>", "how many windows are open", positive, 5)
  .option("--servers <count>", "how many servers each has", positive, 10)
  .parse()
  .opts<{ windows: number; servers: number }>();

const USED = 2;
const SETTLE_MS = 2000;
const script = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js");
const names = Array.from({ length: options.servers }, (_, index) => `s${index}`);
/** Marks the processes of this run. Servers inherit `LC_*`. */
const mark = `LC_BENCH=${randomUUID()}`;

/** Opens a connection, and lists what a client lists at launch. */
async function open(rig: Rig, args: string[]): Promise<Client> {
  const env = { MANIFOLD_STATE_DIR: rig.state, HOME: rig.folder, LC_BENCH: mark.split("=")[1] as string };
  const client = new Client({ name: "bench-client", version: "1.0.0" });
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env, stderr: "ignore" }));
  await Promise.all([client.listTools(), client.listPrompts(), client.listResources(), client.listResourceTemplates()]);
  return client;
}

async function echo(client: Client, name: string): Promise<void> {
  ok(!(await client.callTool({ name, arguments: { message: "hello" } })).isError);
}

async function directWindow(rig: Rig): Promise<Client[]> {
  const clients = await Promise.all(names.map(() => open(rig, [script, "stdio"])));
  for (const client of clients.slice(0, USED)) await echo(client, "echo");
  return clients;
}

async function gatewayWindow(rig: Rig): Promise<Client[]> {
  const client = await open(rig, [rig.main, "stdio", "-c", rig.file]);
  for (const name of names.slice(0, USED)) await echo(client, `${name}__echo`);
  return [client];
}

/** The proportional set size of each of this run's processes. */
function processSizes(rig: Rig): number[] {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      // The host of shared servers inherits no variable, but runs from this run's build.
      const has = (file: string, text: string): boolean => readFileSync(`/proc/${pid}/${file}`, "utf8").includes(text);
      if (!has("environ", mark) && !has("cmdline", rig.folder)) return [];
      return Number(/^Pss: +(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))?.[1]) * 1024;
    } catch {
      return [];
    }
  });
}

async function measure(rig: Rig, openWindow: () => Promise<Client[]>, windows = options.windows): Promise<number[]> {
  const clients: Client[] = [];
  for (let opened = 0; opened < windows; opened++) clients.push(...(await openWindow()));
  await sleep(SETTLE_MS);
  const sizes = processSizes(rig);
  await Promise.all(clients.map((client) => client.close()));
  for (let waited = 0; processSizes(rig).length > 0; waited += 100) {
    ok(waited < 15_000, "A process outlived the last window.");
    await sleep(100);
  }
  return sizes;
}

await Rig.run(async (rig) => {
  const results = new Map([["Directly", await measure(rig, () => directWindow(rig))]]);
  for (const [title, defaults] of [
    ["Through Manifold", {}],
    ["With `isolation: shared`", { isolation: "shared" }],
  ] as const) {
    const entry = (name: string) => ({ command: process.execPath, args: [script, "stdio"], env: { COPY: name } });
    rig.configure({ defaults, servers: Object.fromEntries(names.map((name) => [name, entry(name)])) });
    // One earlier window has filled the cache, as `install` does.
    await measure(rig, () => gatewayWindow(rig), 1);
    results.set(title, await measure(rig, () => gatewayWindow(rig)));
  }
  const total = (sizes: number[] = []): number => sizes.reduce((sum, size) => sum + size, 0);
  const rows = [...results].map(([title, sizes]) => [
    title,
    String(sizes.length),
    mib(total(sizes)),
    fraction(total(sizes) / total(results.get("Directly"))),
  ]);
  console.log(columns(["Windows", "Processes", "Memory", "Of direct"], rows));
});
