import { contextCost } from "../../catalog/cost.ts";
import type { CatalogSection } from "../../catalog/section.ts";
import type { ServerConfig } from "../../config/types.ts";
import { lockCommand } from "../../features/lock/command.ts";
import { lock } from "../../features/lock/index.ts";
import { subjectOf } from "../../features/lock/lock.ts";
import type { Snapshot } from "../../gateway/snapshot.ts";
import type { Json } from "../../json/json.ts";
import { atOnce } from "../../json/pieces.ts";
import type { Era } from "../../protocol/eras.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { LIST_KINDS, LISTS, type ListKind } from "../../protocol/lists.ts";
import { FEATURES } from "../../runtime/features.ts";
import { connectorFor } from "../../upstream/connectors/index.ts";
import type { Inspection } from "../../upstream/pool/inspection.ts";
import { extensionFindings } from "./extensions.ts";
import type { Finding } from "./finding.ts";

/** Everything that a server lists for any kind of client, by its own names. A name may have several definitions. */
export type Inventory = Record<ListKind, { name: string; definition: Json }[]>;

/** The counts are the most that one client is offered, after the lists and the lock. */
export interface Vitals extends Record<ListKind, number> {
  era: Era;
  protocolVersion: string;
  startMs: number;
  /** The context cost of the tools. */
  tokens: number;
}

/** A server that could not be read has neither vitals nor an inventory. */
export interface Examination {
  server: ServerConfig;
  vitals?: Vitals;
  inventory?: Inventory;
  findings: Finding[];
}

/** Never rejects. */
export async function examine(
  snapshot: Snapshot,
  server: ServerConfig,
  survey: Promise<Inspection[]>,
): Promise<Examination> {
  try {
    const inspections = await survey;
    const section = snapshot.catalog.sections.get(server.name) as CatalogSection;
    const notes = new Set(inspections.flatMap(({ lists }) => Object.values(lists).flatMap(({ notes = [] }) => notes)));
    const findings = [...notes].map((message): Finding => ({ level: "warning", server: server.name, message }));
    findings.push(...heldBack(snapshot, section, inspections));
    findings.push(
      ...extensionFindings(
        server.name,
        inspections,
        FEATURES.flatMap(({ carries = [] }) => carries),
      ),
    );
    return { server, vitals: vitalsOf(section, inspections), inventory: inventoryOf(inspections), findings };
  } catch (thrown) {
    const error = GatewayError.from(thrown);
    const fix = adviceFor(server, error);
    return { server, findings: [{ level: "error", server: server.name, message: error.withDiagnosis, fix }] };
  }
}

function byKind<T>(of: (kind: ListKind) => T): Record<ListKind, T> {
  return Object.fromEntries(LIST_KINDS.map((kind) => [kind, of(kind)])) as Record<ListKind, T>;
}

function inventoryOf(inspections: readonly Inspection[]): Inventory {
  return byKind((kind) =>
    inspections
      .flatMap(({ lists }) => lists[kind]?.items ?? [])
      .map((definition) => ({ name: definition.get(LISTS[kind].key)?.string ?? "", definition })),
  );
}

function vitalsOf(section: CatalogSection, inspections: readonly Inspection[]): Vitals {
  const offered = (kind: ListKind): Parameters<typeof contextCost>[0][] =>
    inspections.map(({ lists }) =>
      atOnce(section.entries(kind, lists[kind]?.items ?? [])).flatMap(({ route, listed }) =>
        route.hiddenBy ? [] : [listed],
      ),
    );
  const { info, startMs } = inspections[0] as Inspection;
  return {
    era: info.era,
    protocolVersion: info.version,
    startMs: Math.round(startMs),
    ...byKind((kind) => Math.max(...offered(kind).map(({ length }) => length))),
    tokens: Math.max(...offered("tools").map(contextCost)),
  };
}

function heldBack(snapshot: Snapshot, section: CatalogSection, inspections: readonly Inspection[]): Finding[] {
  const accept = lockCommand(snapshot.config.path);
  return (snapshot.of(lock)?.heldOf(section, inspections) ?? []).map((change) => ({
    level: "warning",
    server: change.server,
    message: `gateway.lock holds back the ${change.kind} ${subjectOf(change)}.`,
    fix: `Review it with \`${accept} --check\`, and accept it with \`${accept}\`.`,
  }));
}

function adviceFor(server: ServerConfig, { details }: GatewayError): string | undefined {
  const setting = (key: string): string => `servers.${server.name}.${key}`;
  const { cause, status } = details;
  // These messages say what to do.
  if (cause === "login" || cause === "limit") return undefined;
  if (cause === "listing") return "It starts, so check its own settings and its log.";
  if (cause === "start_timeout")
    return `Check that it is an MCP server and waits for no input. If it is only slow, raise ${setting("startTimeout")}.`;
  if (server.protocol !== "auto" && (cause === "protocol" || status === 400))
    return `Remove ${setting("protocol")}, so that it is detected.`;
  return connectorFor(server).advice(details, setting);
}
