import type { Limits } from "../../config/types.ts";
import type { Json } from "../../json/json.ts";
import { checksum, inTurns, mapInSlices, SMALL_BYTES } from "../../json/pieces.ts";
import { prefixOf } from "../../json/prefix.ts";
import { amend } from "../../json/splice.ts";
import { excerpt } from "../../json/strings.ts";
import { extensionOf, LISTS, type ListKind } from "../../protocol/lists.ts";
import { type CacheHints, errorCode } from "../../protocol/outcome.ts";
import { log } from "../../telemetry/log.ts";
import { type Connection, resultOf, type ServerInfo } from "../connection.ts";
import type { ServerContext } from "../transport.ts";
import { mayHave } from "../undeclared-lists.ts";
import { problemIn } from "./definitions.ts";
import { outputSchemaChecker, repaired, type SchemaCheck } from "./repairs.ts";

/** One of a server's lists, all pages of it. Equal ids mean equal items. */
export interface List extends CacheHints {
  id: string;
  items: readonly Json[];
  /** What was left out of it or repaired, for the operator. */
  notes?: readonly string[];
  /** On the clock of `performance.now`. */
  fetchedAt: number;
}

/** Past `MAX_NOTES`, only one that says why the list ends is kept. */
type Note = (text: string, level?: "warn" | "debug", isLast?: boolean) => void;
const MAX_NOTES = 100;

/** In the `_meta` of a list: sentences on what its maker could not put in it. They become the list's notes. */
export const LEFT_OUT = "manifold/leftOut";

export const EMPTY_LIST: List = { id: "", items: [], fetchedAt: 0, ttlMs: 0, cacheScope: "private" };

export function offers(info: ServerInfo, kind: ListKind): boolean {
  const extension = extensionOf(kind);
  if (extension) return info.capabilities.get("extensions")?.get(extension)?.isObject ?? false;
  return mayHave(info.capabilities, LISTS[kind].primitive);
}

/** Fetches every page. Items of a list in `seen` are reused as they are, so that equal lists are held only once. */
export async function fetchList(
  server: ServerContext,
  connection: Connection,
  kind: ListKind,
  seen: readonly (List | undefined)[],
): Promise<List> {
  const notes: string[] = [];
  const note: Note = (text, level = "warn", isLast = false) => {
    if (notes.length >= MAX_NOTES && !isLast) return;
    const message = excerpt(server.scrub(excerpt(text, SMALL_BYTES)), 500);
    notes.push(message);
    log[level](message, { server: server.config.name });
  };
  const pages = await fetchPages(server, connection, kind, note);
  for (const reason of pages[0]?.get("_meta")?.get(LEFT_OUT)?.each().take(MAX_NOTES) ?? []) note(reason.string ?? "");
  const arrays = pages.flatMap((page) => page.get(kind) ?? []).filter(({ isArray }) => isArray);
  const id = (await inTurns(checksum(arrays.map(({ bytes, start, end }) => bytes.subarray(start, end))))).slice(0, 22);
  const same = seen.find((list) => list?.id === id);
  return {
    id,
    items: same?.items ?? (await usable(kind, arrays, server.limits, note)),
    notes: same?.notes ?? notes,
    fetchedAt: performance.now(),
    ttlMs: pages.length ? Math.max(0, Math.min(...pages.map((page) => page.get("ttlMs")?.number ?? 0))) : 0,
    cacheScope: pages.every((page) => page.get("cacheScope")?.string === "public") ? "public" : "private",
  };
}

async function fetchPages(server: ServerContext, connection: Connection, kind: ListKind, note: Note): Promise<Json[]> {
  const { limits } = server;
  const { method } = LISTS[kind];
  const pages: Json[] = [];
  const cursors = new Set<string>();
  let size = 0;
  for (let cursor: Json | undefined; ;) {
    const outcome = await connection.send(method, { cursor });
    // Many servers that have resources have no handler for templates.
    if (errorCode(outcome) === -32601) return pages;
    const page = resultOf(outcome, server, method, "listing");
    pages.push(page);
    size += page.size;
    cursor = page.get("nextCursor");
    if (cursor?.string === undefined || (cursor.string === "" && !connection.hasEmptyCursors)) return pages;
    const stop =
      (cursors.has(cursor.string) && "it repeats a cursor") ||
      (pages.length >= limits.pages && `it is longer than limits.pages (${limits.pages})`) ||
      (size > limits.resultSize && "it is larger than limits.resultSize");
    if (stop) {
      note(`Stopped reading ${method}: ${stop}.`);
      return pages;
    }
    cursors.add(cursor.string);
  }
}

/** The items that clients will accept, repaired where that changes nothing about how they are called. */
async function usable(kind: ListKind, arrays: readonly Json[], limits: Limits, note: Note): Promise<Json[]> {
  const { key, method } = LISTS[kind];
  const hasSchemas = kind === "tools" && arrays.some((array) => array.mayHold("outputSchema"));
  const check = hasSchemas ? await outputSchemaChecker() : undefined;
  const kept = new Map<string, Json>();
  const take = (given: Json, index: number): void => {
    if (index === limits.listLength) {
      return void note(`Stopped reading ${method}: it is longer than limits.listLength (${index}).`, "warn", true);
    }
    const isTooLarge = given.size > limits.definitionSize;
    const name = (isTooLarge ? prefixOf(given, SMALL_BYTES) : given).get(key)?.string ?? "";
    const item = isTooLarge
      ? `it is larger than limits.definitionSize (${limits.definitionSize} bytes)`
      : acceptable(kind, given, excerpt(name), check, note);
    if (typeof item !== "string" && !kept.has(name)) kept.set(name, item);
    else note(`Left "${excerpt(name)}" out of ${method}: ${typeof item === "string" ? item : "it is listed twice"}.`);
  };
  const all = arrays.values().flatMap((array) => array.each());
  await inTurns(mapInSlices(all.take(limits.listLength + 1), take));
  const items = [...kept.values()];
  const wasted =
    arrays.reduce((size, { bytes }) => size + bytes.length, 0) - items.reduce((sum, { size }) => sum + 2 * size, 0);
  // Each item keeps its whole page in memory.
  return wasted > SMALL_BYTES ? inTurns(mapInSlices(items, (item) => item.detach())) : items;
}

/** A definition as clients will accept it, or else why they will not. */
function acceptable(
  kind: ListKind,
  given: Json,
  name: string,
  check: SchemaCheck | undefined,
  note: Note,
): Json | string {
  const found = problemIn(kind, given);
  let item = found && given.isObject ? repaired(kind, given) : given;
  let problem = item === given ? found : problemIn(kind, item);
  if (found && !problem) note(`Mended "${name}", which clients would reject: ${found.message}.`, "debug");
  const schema = item.get("outputSchema");
  const schemaProblem = check && schema && (problem?.member === "outputSchema" ? problem.message : check(schema));
  if (schemaProblem) {
    note(`Left the outputSchema out of "${name}", since clients cannot use it: ${schemaProblem}.`);
    item = amend(item, { outputSchema: undefined });
    problem = problemIn(kind, item);
  }
  return problem?.message ?? item;
}
