import { randomUUID } from "node:crypto";
import { contextCost } from "../../catalog/cost.ts";
import type { Route } from "../../catalog/route.ts";
import type { Table } from "../../catalog/table.ts";
import { heldChanges } from "../../features/lock/index.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { Json } from "../../json/json.ts";
import { inTurns, mapInSlices } from "../../json/pieces.ts";
import { type Fragment, toJson } from "../../json/splice.ts";
import type { Caller } from "../../protocol/client.ts";
import type { Change } from "../model.ts";

/** What holds of a tool whoever asks. */
export interface KnownTool {
  server: string;
  tool: string;
  /** Absent for the gateway's own. */
  route?: Route;
  listed: Fragment;
  /** Without its server's secrets. */
  description: string;
  tokens: number;
  change?: Change | undefined;
}

interface Known {
  version: string;
  tools: KnownTool[];
  held: Change[];
}

const cache = new WeakMap<Table, { held: string; known: Promise<Known> }>();

export const toolKey = ({ server, tool }: { server: string; tool: string | undefined }): string =>
  JSON.stringify([server, tool]);

/** Every tool that is known without asking a server, hidden or not. It is made again only when it has changed. */
export function knownTools(gateway: Gateway, caller: Caller): Promise<Known> {
  const { table, all } = gateway.operator.knownToolsOf(caller);
  // The lock also holds back instructions, and what other instances list.
  const held = heldChanges(gateway);
  const heldText = JSON.stringify(held);
  const cached = cache.get(table);
  if (cached?.held === heldText) return cached.known;

  const changes = new Map(held.filter(({ list }) => !list).map((change) => [toolKey(change), change]));
  const keyOf = ({ server, name }: Route): string => toolKey({ server: server.name, tool: name });
  // The table has the final name of each tool that is not hidden.
  const entries = new Map([...all(), ...table.entries].map((entry) => [keyOf(entry.route), entry]));
  for (const [key, { server, tool, current }] of changes) {
    const section = gateway.snapshot.catalog.sections.get(server);
    if (section && tool !== undefined && !entries.has(key))
      entries.set(key, section.entry("tools", Json.trusted(Buffer.from(current[0] ?? "{}")), tool));
  }
  const described = mapInSlices([...entries], ([key, { route, listed }]) => ({
    ...describe(gateway, route.server.name, route.name, listed),
    route,
    change: changes.get(key),
  }));
  const known = inTurns(described).then((tools) => ({ version: randomUUID(), tools, held }));
  cache.set(table, { held: heldText, known });
  return known;
}

export function describe({ operator }: Gateway, server: string, tool: string, listed: Fragment): KnownTool {
  const description = operator.scrub(server, toJson(listed).get("description")?.string ?? "");
  return { server, tool, listed, description, tokens: contextCost([listed]) };
}
