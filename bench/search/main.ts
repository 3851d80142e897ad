// `npm run bench:search -- FOLDER`. The method is in docs/internals/performance.md.

import { setImmediate as nextTurn } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Command, Option } from "commander";
import MiniSearch from "minisearch";
import type { Searchable } from "../../src/features/search/ranking/fields.ts";
import { SearchIndex } from "../../src/features/search/ranking/index.ts";
import { Vectors } from "../../src/features/search/vectors.ts";
import { bundles } from "../launch.ts";
import { table } from "../report.ts";
import { timed } from "../statistics.ts";
import { readData, type Task, toolsOf } from "./data.ts";
import { listSizes } from "./list-size.ts";

type Rows = [title: string, value: string][];
type Ranker = (query: string) => string[] | Promise<string[]>;

const TOP = 5;
const MANY = 5000;
const parts = { recall, speed, size };

const command = new Command("npm run bench:search --")
  .argument("<folder>", "holds servers.json and tasks.json")
  .addOption(new Option("--only <part>", "measures one part").choices(Object.keys(parts)))
  .option("--model <name>", "also searches by meaning, with this model. It needs @huggingface/transformers")
  .parse();
const { servers, tasks } = readData(command.args[0] as string);
const tools = toolsOf(servers);
const { only, model } = command.opts<{ only?: keyof typeof parts; model?: string }>();
const vectors = model && new Vectors({ model, headers: {} }, fileURLToPath(bundles), true);

/** The share of all the tasks' tools that are among the top results of one of their task's steps. */
async function recallOf(rank: Ranker, some: Task[], counts: (name: string) => boolean): Promise<string> {
  const hits: boolean[] = [];
  for (const task of some) {
    const found = new Set((await Promise.all(task.steps.map(rank))).flat());
    hits.push(...[...new Set(task.tools)].filter(counts).map((name) => found.has(name)));
  }
  return (hits.filter(Boolean).length / hits.length).toFixed(3);
}

async function manifold(items: Searchable[], meaning?: Vectors): Promise<Ranker> {
  const index = await SearchIndex.build(items);
  return async (query) =>
    index.search(query, { limit: TOP }, await meaning?.similarities(query, items)).map(({ name }) => name);
}

function miniSearch(): Ranker {
  const index = new MiniSearch({ fields: ["name", "description", "server"], storeFields: ["name"] });
  index.addAll(tools.map((tool, id) => ({ ...tool, id, description: tool.definition.get("description")?.string })));
  return (query) =>
    index
      .search(query)
      .slice(0, TOP)
      .map(({ name }) => name);
}

async function recall(): Promise<Rows> {
  const sets = [tasks.filter((_, at) => at % 2 === 0), tasks.filter((_, at) => at % 2 === 1), tasks];
  const offered = new Set(tools.map(({ name }) => name));
  const row = async (
    title: string,
    rank: Ranker,
    counts = (name: string): boolean => offered.has(name),
  ): Promise<Rows[number]> => [
    `Recall on even, odd and all tasks: ${title}`,
    (await Promise.all(sets.map((some) => recallOf(rank, some, counts)))).join(", "),
  ];
  const rank = await manifold(tools);
  return Promise.all([
    row("Manifold", rank),
    ...(vectors ? [row(`with ${model}`, await manifold(tools, vectors))] : []),
    row("without servers' descriptions", await manifold(tools.map(({ serverDescription: _, ...tool }) => tool))),
    row("counting tools that no server has as misses", rank, () => true),
    row("plain MiniSearch", miniSearch()),
  ]);
}

async function speed(): Promise<Rows> {
  const copies = Array.from({ length: Math.ceil(MANY / tools.length) }, (_, copy) => toolsOf(servers, `-${copy}`));
  const many = copies.flat().slice(0, MANY);
  const start = performance.now();
  let [lastTurn, stall] = [start, 0];
  const watch = (): void => {
    stall = Math.max(stall, performance.now() - lastTurn);
    lastTurn = performance.now();
    watcher = setImmediate(watch);
  };
  let watcher = setImmediate(watch);
  const rank = await manifold(many, vectors || undefined);
  await nextTurn();
  clearImmediate(watcher);
  const built = performance.now() - start;
  // The first search waits for every vector.
  await rank("warm up");
  const times: number[] = [];
  for (const query of tasks.flatMap(({ steps }) => steps)) times.push(await timed(async () => rank(query)));
  times.sort((a, b) => a - b);
  const at = (share: number): string => `${times[Math.floor(share * (times.length - 1))]?.toFixed(2)} ms`;
  return [
    [`A search over ${MANY.toLocaleString("en")} tools: median, p99, slowest`, [0.5, 0.99, 1].map(at).join(", ")],
    ["Building that index", `${Math.round(built)} ms`],
    ["Longest event-loop stall meanwhile", `${stall.toFixed(1)} ms`],
  ];
}

async function size(): Promise<Rows> {
  const { list, search } = await listSizes(servers);
  const share = `${((100 * search.bytes) / list.bytes).toFixed(2)}%`;
  return [
    [`The full list (${list.tools} tools)`, `${list.bytes.toLocaleString("en")} bytes`],
    [`The search-mode list (${search.tools} tools)`, `${search.bytes.toLocaleString("en")} bytes, ${share}`],
  ];
}

const rows: Rows = [];
for (const measure of only ? [parts[only]] : Object.values(parts)) rows.push(...(await measure()));
console.log(table(rows));
if (vectors) await vectors.close();
