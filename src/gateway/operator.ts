import type { Entry } from "../catalog/route.ts";
import type { Table } from "../catalog/table.ts";
import { atOnce } from "../json/pieces.ts";
import { NO_CAPABILITIES } from "../protocol/capabilities.ts";
import type { Caller, Client } from "../protocol/client.ts";
import type { ListKind, Primitive } from "../protocol/lists.ts";
import { EMPTY_LIST, type List } from "../upstream/lists/listing.ts";
import type { Accounts } from "../upstream/oauth/links/accounts.ts";
import { type Survey, type SurveyOptions, survey } from "../upstream/pool/inspection.ts";
import type { Pool } from "../upstream/pool/pool.ts";
import type { Server } from "../upstream/pool/server.ts";
import { withTimeout } from "../util/timeout.ts";
import { type Found, findRoute } from "./routing.ts";
import type { Snapshot } from "./snapshot.ts";
import type { View } from "./view.ts";
import type { Views } from "./views.ts";

/** A slower server's answer shows the next time. */
const REACH_WAIT_MS = 300;

/** What commands and the dashboard ask of a gateway. No client's request comes this way. */
export class Operator {
  private readonly snapshot: () => Snapshot;
  private readonly pool: Pool;
  private readonly views: Views;

  constructor(snapshot: () => Snapshot, pool: Pool, views: Views) {
    this.snapshot = snapshot;
    this.pool = pool;
    this.views = views;
  }

  get servers(): readonly Server[] {
    return this.pool.servers;
  }

  get accounts(): Accounts {
    return this.pool.accounts;
  }

  viewOf(client: Client): View {
    return this.views.of(client);
  }

  /** How a caller would be judged. Unlike `viewOf`, it neither makes nor starts an instance. */
  async preview(caller: Caller, profile: string | undefined): Promise<View> {
    await this.accounts.load(caller);
    return this.views.preview({ caller, profile, capabilities: NO_CAPABILITIES, session: "" });
  }

  /** The tools that servers have listed so far, before the rules have hidden any. Starts nothing. */
  get knownTools(): Table {
    return this.knownToolsOf(undefined).table;
  }

  /** The same, from a caller's own instances where it has any, and with the tools that are hidden from everybody. */
  knownToolsOf(caller: Caller | undefined): { table: Table; all(): Entry[] } {
    const { catalog } = this.snapshot();
    const lists = this.pool.servers.map((server): List => {
      const instances = [...server.instances];
      const own = instances.filter(({ callerId }) => callerId === caller?.id);
      const live = [...own, ...instances].map(({ lists }) => lists.list("tools")).find(Boolean);
      return live ?? server.knownLists("tools")[0] ?? EMPTY_LIST;
    });
    return {
      table: atOnce(catalog.table("tools", lists)),
      all: () =>
        [...catalog.sections.values()].flatMap((each, at) => atOnce(each.entries("tools", lists[at]?.items ?? []))),
    };
  }

  /** Takes a server's secrets out of text that it wrote. */
  scrub(server: string, text: string): string {
    return this.serverNamed(server)?.scrub(text) ?? text;
  }

  /** Finds out, through one connection to each, which remote servers have gone since their last call. */
  async checkReachable(): Promise<void> {
    const checks = this.pool.servers.map(({ instances }) => {
      const connections = [...instances].map(({ supervisor }) => supervisor.connection);
      return connections.find(Boolean)?.link.transport.checkReachable?.();
    });
    await withTimeout(Promise.all(checks), { milliseconds: REACH_WAIT_MS, message: false });
  }

  /** Takes up stored logins ahead of the next poll: a caller's linked accounts, or else the operator's. */
  async rereadLogins(who: string | undefined): Promise<void> {
    if (who) await this.accounts.reload(this.accounts.ownerOf(who));
    else await Promise.all(this.pool.servers.map(({ authorizers }) => authorizers.checkLogin()));
  }

  /** False if there is no such server. */
  restart(name: string): boolean {
    const server = this.serverNamed(name);
    server?.restart();
    return server !== undefined;
  }

  /** Asks every server what it shows to each kind of client. For a command: it stops the instances that it uses. */
  survey(kinds: readonly ListKind[], signal: AbortSignal, only?: Omit<SurveyOptions, "kinds" | "signal">): Survey[] {
    return survey(this.pool.servers, { kinds, signal, ...only });
  }

  /** Where a call would go, without making it. */
  async locate(client: Client, primitive: Primitive, exposed: string): Promise<Found> {
    const view = this.views.of(client);
    await view.loading;
    return findRoute(view, primitive, exposed);
  }

  /** Everything that the client's servers offer, before the rules have hidden any of it. */
  async list(client: Client, kind: ListKind): Promise<Table> {
    const view = this.views.of(client);
    await view.loading;
    await Promise.all(view.pendingLists(kind));
    return view.fullTable(kind);
  }

  private serverNamed(name: string): Server | undefined {
    return this.pool.servers.find(({ config }) => config.name === name);
  }
}
