import { randomUUID } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import * as z from "zod";
import { bounded } from "../audit/records.ts";
import { contextCost } from "../catalog/cost.ts";
import type { Route } from "../catalog/route.ts";
import type { Table } from "../catalog/table.ts";
import { EFFECTS } from "../config/schema/policy.ts";
import { heldChanges } from "../features/lock/index.ts";
import type { Gateway } from "../gateway/gateway.ts";
import { Json } from "../json/json.ts";
import { type Fragment, toJson } from "../json/splice.ts";
import { redactData } from "../secrets/redact-json.ts";
import type { Change, ToolDetail, ToolSummary } from "./model.ts";
import { ApiError } from "./route.ts";

const SUMMARY_LENGTH = 120;
/** Calls get a turn after this many tools. */
const SLICE = 250;

export const toolsQuery = z.object({ version: z.string().optional() });

export interface ToolList {
  version: string;
  tools: ToolSummary[];
  held: Change[];
}

const lists = new WeakMap<Table, { starts: string; list: Promise<ToolList> }>();

/** The tools that are known without asking any server. It is made again only when it may have changed. */
export function toolList(gateway: Gateway): Promise<ToolList> {
  const table = gateway.operator.knownTools;
  // Instructions, which the lock can hold back too, change only when a server starts.
  const starts = gateway.config.lock ? gateway.servers.map(({ since }) => since).join() : "";
  let known = lists.get(table);
  if (known?.starts !== starts) {
    known = { starts, list: build(gateway, table) };
    lists.set(table, known);
  }
  return known.list;
}

export async function toolDetail(gateway: Gateway, server: string, tool: string): Promise<Omit<ToolDetail, "process">> {
  const change = (await toolList(gateway)).held.find((each) => each.server === server && each.tool === tool);
  const entry = gateway.operator.knownTools.entries.find(
    ({ route }) => route.server.name === server && route.name === tool,
  );
  const listed = entry?.listed ?? (change && heldDefinition(change));
  const section = gateway.snapshot.catalog.sections.get(server);
  if (!listed || !section) throw new ApiError(404, "No such tool is known. Its server may have changed its list.");
  const route: Route = entry?.route ?? section.route("tools", tool, tool);
  const rules = gateway.snapshot.policy
    .naming(route)
    .map(({ name, effect, who, except, when, message, observe }) => ({
      name,
      effect,
      who,
      except,
      when,
      message,
      observe,
    }))
    .sort((one, other) => EFFECTS.indexOf(other.effect) - EFFECTS.indexOf(one.effect));
  return {
    ...summaryOf(gateway, { server, tool, name: entry?.route.exposed ?? null, held: change?.kind }, listed),
    definition: redactData(toJson(listed), (text) => gateway.operator.scrub(server, text)).text,
    rules,
    default: gateway.config.policy.default,
    change,
  };
}

async function build(gateway: Gateway, { entries }: Table): Promise<ToolList> {
  const held = heldChanges(gateway);
  const keyOf = (server: string, tool: string | undefined): string => JSON.stringify([server, tool]);
  const unlisted = new Map(
    held.filter(({ list }) => !list).map((change) => [keyOf(change.server, change.tool), change]),
  );
  const tools: ToolSummary[] = [];
  for (const { route, listed } of entries) {
    const { server, name: tool, exposed: name } = route;
    const key = keyOf(server.name, tool);
    tools.push(summaryOf(gateway, { server: server.name, tool, name, held: unlisted.get(key)?.kind }, listed));
    unlisted.delete(key);
    if (tools.length % SLICE === 0) await nextTurn();
  }
  for (const change of unlisted.values()) {
    const { server, tool, kind } = change;
    if (tool !== undefined)
      tools.push(summaryOf(gateway, { server, tool, name: null, held: kind }, heldDefinition(change)));
  }
  return { version: randomUUID(), tools, held };
}

function heldDefinition({ current }: Change): Json {
  return Json.trusted(Buffer.from(current[0] ?? "{}"));
}

function summaryOf(gateway: Gateway, names: Omit<ToolSummary, "summary" | "tokens">, listed: Fragment): ToolSummary {
  const description = gateway.operator.scrub(names.server, toJson(listed).get("description")?.string ?? "");
  return { ...names, summary: bounded(description, SUMMARY_LENGTH), tokens: contextCost([listed]) };
}
