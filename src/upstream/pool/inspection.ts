import { availableParallelism } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { ServerConfig } from "../../config/types.ts";
import type { Json } from "../../json/json.ts";
import { APPS, type Capabilities, capabilitiesOf, type Declared, TASKS } from "../../protocol/capabilities.ts";
import { LOCAL_CALLER } from "../../protocol/client.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { LISTS, type ListKind } from "../../protocol/lists.ts";
import { withTimeout } from "../../util/timeout.ts";
import type { ServerInfo } from "../connection.ts";
import type { List } from "../lists/listing.ts";
import type { ServerLists } from "../lists/server-lists.ts";
import { capabilitiesFor } from "../questions.ts";
import type { Instance } from "./instance.ts";
import type { Server } from "./server.ts";

/** What a server shows to one kind of client. */
export interface Listing {
  instructions: string | undefined;
  tools: readonly Json[];
}

/** What one kind of client finds, with the lists that were asked for. */
export interface Inspection extends Listing {
  info: ServerInfo;
  startMs: number;
  lists: Partial<Record<ListKind, List>>;
}

export interface SurveyOptions {
  kinds: readonly ListKind[];
  /** Once it is aborted, no more servers are started. */
  signal: AbortSignal;
  /** Whom to connect as. The first is the baseline. */
  clients?: readonly Capabilities[] | undefined;
  /** The servers to connect to, if not all. */
  names?: readonly string[] | undefined;
  /** Whether a server also fails if it can list but could take no call, as an API with a local document may. */
  probe?: boolean | undefined;
}

export interface Survey {
  server: ServerConfig;
  listings: Promise<Inspection[]>;
}

/** How many inspections may run at once, shared out among the servers. Each server gets one, however many there are. */
const MAX_CONCURRENT = Math.max(8, 4 * availableParallelism());
/** The timeout of a concurrent inspection, on top of the time that they would all take one after another. */
const TIMEOUT_MS = 2000;
/** Servers add tools just after the handshake, once they know what the client can do. */
const QUIET_MS = 100;
const MAX_REFETCHES = 20;

const apps = { [APPS]: { mimeTypes: ["text/html;profile=mcp-app"] } };
const roots = { listChanged: true };

/** A client that can do nothing, one for each thing that servers commonly look for, and one that can do it all. */
const CLIENTS: readonly Declared[] = [
  {},
  { elicitation: {} },
  { sampling: {} },
  { roots },
  { extensions: apps },
  {
    elicitation: { form: {}, url: {} },
    sampling: { context: {}, tools: {} },
    roots,
    extensions: { ...apps, [TASKS]: {} },
  },
];

/** A server of both eras may show each era other forms, so some of these are legacy clients. */
export const KINDS_OF_CLIENT = CLIENTS.map((declared) => capabilitiesOf(declared, !declared.extensions));

/** Connects to each server as each kind of client. A server's promise rejects if an inspection that ran alone fails. */
export function survey(all: readonly Server[], options: SurveyOptions): Survey[] {
  const servers = all.filter(({ config }) => options.names?.includes(config.name) ?? true);
  return servers.map((server) => {
    const share = Math.floor(Math.min(MAX_CONCURRENT, server.limits.instances) / servers.length);
    const concurrency = server.config.isolation === "shared" ? 1 : share;
    return { server: server.config, listings: inspectAll(server, options, concurrency) };
  });
}

/**
 * The first inspection runs alone: it may install the server, and it is the baseline. A server that holds a port or a
 * lock may fail, hang or offer less beside a copy of itself, so any such inspection is repeated alone.
 */
async function inspectAll(server: Server, options: SurveyOptions, concurrency: number): Promise<Inspection[]> {
  const declarations = (options.clients ?? KINDS_OF_CLIENT).map((client) => capabilitiesFor(server.config, client));
  const [plain, ...capable] = new Map(declarations.map((each) => [each.key, each])).values();
  const began = performance.now();
  const first = await inspectAs(server, plain as Capabilities, options);
  const timeout = TIMEOUT_MS + capable.length * (performance.now() - began);

  const unprobed = { ...options, probe: false };
  const done = new Map<Capabilities, Inspection>();
  const waiting = capable.values();
  const worker = async (): Promise<void> => {
    for (const capabilities of waiting) {
      const inspection = await inspectAs(server, capabilities, unprobed, timeout).catch(() => undefined);
      if (!inspection || !showsAllOf(first, inspection)) return;
      done.set(capabilities, inspection);
    }
  };
  if (concurrency > 1) await Promise.all(Array.from({ length: concurrency }, worker));

  const inspections = [first];
  for (const capabilities of capable)
    inspections.push(done.get(capabilities) ?? (await inspectAs(server, capabilities, unprobed)));
  return inspections;
}

function showsAllOf(first: Listing, { instructions, tools }: Listing): boolean {
  const shown = new Set(tools.map(({ text }) => text));
  return instructions === first.instructions && first.tools.every(({ text }) => shown.has(text));
}

async function inspectAs(
  server: Server,
  capabilities: Capabilities,
  { kinds, signal, probe }: SurveyOptions,
  milliseconds = Infinity,
): Promise<Inspection> {
  signal.throwIfAborted();
  const instance = server.instanceFor({ caller: LOCAL_CALLER, capabilities, session: "" });
  server.authorizers.allowInspection(instance);
  try {
    const inspection = await withTimeout(inspect(instance, kinds), { milliseconds });
    if (probe) await instance.supervisor.connection?.link.transport.probe?.();
    return inspection;
  } finally {
    // Dropping alone would wait for requests whose answers are no longer wanted.
    await instance.end();
  }
}

async function inspect(instance: Instance, kinds: readonly ListKind[]): Promise<Inspection> {
  const { lists: offered, supervisor } = instance;
  const refusal = instance.start();
  if (refusal) throw refusal;
  await instance.settled();
  const startMs = performance.now() - supervisor.startedAt;
  await Promise.all(kinds.map((kind) => settledList(offered, kind)));
  const lists: Inspection["lists"] = {};
  for (const kind of kinds) {
    lists[kind] = supervisor.connection && offered.list(kind);
    const unlisted = `Server "${instance.server.config.name}" did not answer ${LISTS[kind].method}.`;
    if (!lists[kind])
      throw (
        supervisor.failure ?? offered.failures[kind] ?? new GatewayError("unavailable", unlisted, { cause: "listing" })
      );
  }
  const info = offered.info as ServerInfo;
  return { instructions: info.instructions, tools: lists.tools?.items ?? [], info, startMs, lists };
}

async function settledList(offered: ServerLists, kind: ListKind): Promise<void> {
  for (let round = 0; round < MAX_REFETCHES && offered.fetching(kind); round++) {
    await offered.fetching(kind);
    if (offered.announces(kind)) await sleep(QUIET_MS);
  }
}
