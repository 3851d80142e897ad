import type { Entry } from "../../catalog/route.ts";
import type { Table } from "../../catalog/table.ts";
import { outageOf } from "../../gateway/outages.ts";
import type { Snapshot } from "../../gateway/snapshot.ts";
import type { View } from "../../gateway/view.ts";
import { parseExactly } from "../../json/exact-integers.ts";
import { Json } from "../../json/json.ts";
import { amend, arrayOf, quote, toJson, withMembers } from "../../json/splice.ts";
import { excerpt } from "../../json/strings.ts";
import { isReadOnly } from "../../protocol/annotations.ts";
import { complete, type Outcome } from "../../protocol/outcome.ts";
import { nonNullArgument, textBlock, toolError } from "../../protocol/tool-results.ts";
import { CALL_READ_ONLY_TOOL, MAX_MATCHES, SEARCH_TOOLS, USUAL_MATCHES } from "./definitions.ts";
import type { Searchable } from "./ranking/fields.ts";
import type { SearchIndex } from "./ranking/index.ts";
import type { Vectors } from "./vectors.ts";

type Index = SearchIndex<Searchable & { entry: Entry }>;

/** One for each shown table, so that what is hidden from a caller does not even weigh on its ranking. */
const indexes = new WeakMap<Table, Promise<Index>>();

const vectorsUnder = new WeakMap<Snapshot, Vectors>();

/** A tool that is only for its app is not for the model to find. */
export function findable({ entries }: Table): Entry[] {
  return entries.filter(({ route }) => {
    const visibility = route.definition?.get("_meta")?.get("ui")?.get("visibility");
    return !visibility?.isArray || visibility.each().some((whom) => whom.string === "model");
  });
}

export function searchable(entry: Entry): Searchable & { entry: Entry } {
  const { name, exposed, server } = entry.route;
  return {
    entry,
    name,
    exposed,
    server: server.name,
    serverDescription: server.description,
    definition: toJson(entry.listed),
  };
}

export function useVectors(snapshot: Snapshot, vectors: Vectors): void {
  vectorsUnder.set(snapshot, vectors);
}

async function build(entries: readonly Entry[]): Promise<Index> {
  const { SearchIndex } = await import("./ranking/index.ts");
  return SearchIndex.build(entries.map(searchable));
}

/** The best matches among the tools that the caller may use. */
export async function searchTools(
  view: View,
  query: string,
  options: { limit: number; server?: string },
): Promise<Entry[]> {
  await view.refresh("tools");
  const table = view.visibleTable("tools");
  const indexed = indexes.get(table) ?? build(findable(table));
  indexes.set(table, indexed);
  const index = await indexed;
  const similarities = await vectorsUnder.get(view.snapshot)?.similarities(query, index.tools);
  // A reload may have hidden some of them while the index was being built.
  if (view.visibleTable("tools") !== table) return searchTools(view, query, options);
  return index.search(query, options, similarities).map(({ entry }) => entry);
}

/** The built-in tools that stand in for servers at which the caller has yet to link an account. */
function connectTools({ builtIns, instances, catalog }: View): Entry[] {
  return [...instances.values()].flatMap(({ server: { config, accounts }, link }) => {
    const name = link || accounts.wantsLogin(config) ? accounts.connectTool(config) : "";
    const [listed, section] = [builtIns.get(name), catalog.sections.get(config.name)];
    return listed && section ? { route: section.route("tools", "connect", name, listed), listed } : [];
  });
}

export function listOf(tools: readonly Entry[]): Json {
  return amend(undefined, { tools: arrayOf(tools.map(({ listed }) => listed)) });
}

/** Points the model to the wrapper that a user can safely allow for good. A server's own `callWith` is dropped. */
function withCallWith({ route, listed }: Entry): Entry {
  const callWith = isReadOnly(route.definition) ? quote(CALL_READ_ONLY_TOOL) : undefined;
  return { route, listed: withMembers(toJson(listed), { callWith }) };
}

/** The tools that a search found, as data and as text. */
async function present({ catalog }: View, tools: readonly Entry[], forScripts: boolean): Promise<[Json, string]> {
  if (!forScripts) {
    const found = listOf(tools.map(withCallWith));
    return [found, found.text];
  }
  const { SIGNATURE_HEADING, signatureOf } = await import("./scripts/signature.ts");
  const found = tools.map(({ route, listed }) => {
    // A list may lack the output schema, since a client's results can be cut. A script's are not.
    const whole = route.definition && catalog.sections.get(route.server.name)?.shown("tools", route.definition, true);
    const definition = amend(toJson(listed), { outputSchema: whole?.get("outputSchema") });
    return { name: route.exposed, signature: signatureOf(parseExactly(definition.text)) };
  });
  const lines = [SIGNATURE_HEADING, "declare const tools: {", ...found.map(({ signature }) => signature), "};"];
  return [Json.of({ tools: found }), found.length > 0 ? lines.join("\n") : "// No tool matches. Try other words."];
}

export async function answerSearch(view: View, args: Json | undefined, forScripts: boolean): Promise<Outcome> {
  const query = args?.get("query")?.string;
  const most = nonNullArgument(args, "limit");
  const limit = most ? (most.number ?? Number(most.string)) : USUAL_MATCHES;
  const only = nonNullArgument(args, "server");
  const server = (only && (only.string ?? only.text)) || undefined;
  if (!query?.trim()) return toolError(`${SEARCH_TOOLS} needs a "query": what you want to do, in plain words.`);
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_MATCHES) {
    return toolError(`The "limit" must be a whole number from 1 to ${MAX_MATCHES}.`);
  }
  const known = server === undefined ? [] : view.toolServers.map(({ name }) => name);
  if (server !== undefined && !known.includes(server)) {
    return toolError(`Unknown server: ${excerpt(server)}. The servers: ${known.join(", ") || "none"}.`);
  }
  const matches = await searchTools(view, query, { limit, server });
  const connects = connectTools(view).filter(({ route }) => route.server.name === (server ?? route.server.name));
  const wanted =
    connects.length > 0 ? (await build(connects)).search(query, { limit: Math.ceil(limit / 2), server }) : [];
  const best = [...matches.slice(0, limit - wanted.length), ...wanted.map(({ entry }) => entry)];
  const [found, shown] = await present(view, best, forScripts);
  const unlinked = connects.map(
    ({ route }) => `For the tools of "${route.server.name}", call ${route.exposed} to link the user's account.`,
  );
  const outages = [...view.instances.values()].flatMap((instance) => outageOf(view, instance) ?? []);
  const content = arrayOf([shown, ...outages, ...unlinked].map((text) => textBlock(text)));
  return complete(amend(undefined, { content, structuredContent: found }));
}
