import type { Catalog } from "../catalog/catalog.ts";
import { Profile } from "../catalog/profile.ts";
import type { Route } from "../catalog/route.ts";
import { listOf, type Table } from "../catalog/table.ts";
import { folderOf, offeredIn } from "../config/project.ts";
import type { ServerConfig } from "../config/types.ts";
import type { Json } from "../json/json.ts";
import { atOnce, filterInSlices, type Sliced } from "../json/pieces.ts";
import { type Caller, type Client, type ClientScope, LOCAL_CALLER } from "../protocol/client.ts";
import { LIST_KINDS, LISTS, type ListKind, listChanged, PRIMITIVES, type Primitive } from "../protocol/lists.ts";
import { EMPTY_LIST, type List } from "../upstream/lists/listing.ts";
import type { Instance, Viewer } from "../upstream/pool/instance.ts";
import type { Pool } from "../upstream/pool/pool.ts";
import { IdleTimer } from "../util/idle-timer.ts";
import { ResourceRouter } from "./resource-router.ts";
import type { Snapshot } from "./snapshot.ts";

/** Changes that come within this time of each other are announced as one. */
const ANNOUNCE_AFTER_MS = 25;

const NARROWED_KEPT = 64;

/** Callers whom the rules treat alike share one narrowed table, serialized once. A table belongs to one snapshot. */
const narrowed = new WeakMap<Table, Map<string, Table>>();

/** How a built-in tool is listed. */
export interface ListedTool {
  name: string;
  /** Returns nothing where the tool is not offered. */
  definition(view: View): Json | undefined;
}

/** How a feature shapes the list of tools in each view. */
export interface ViewHooks {
  tools?: readonly ListedTool[];
  /** Returns which of the servers' tools are listed, or nothing for all. The others can still be called. */
  listFilter?: (view: View) => ((route: Route) => boolean) | undefined;
}

/** The gateway as one `ClientScope` sees it: an instance of each server, and the lists merged from them. */
export class View implements Viewer {
  /** The clients that are connected, and so can be told of changes. */
  readonly clients = new Set<Client>();

  /** By server name, in the config's order. A server of another project has none. */
  instances = new Map<string, Instance>();
  /** The names of those servers. */
  offered = new Set<string>();
  snapshot!: Snapshot;
  profile!: Profile;
  /** The definitions of the gateway's own tools that are offered here, by name. */
  builtIns = new Map<string, Json>();
  /** Whether it has been used since the last sweep. */
  used = true;
  /** While a call waits, for a list, a person or its server, the view must go on following reloads. */
  openCalls = 0;
  /** Keeps the view alive while the caller may still read a linked resource or poll a task. */
  readonly idleTimer = new IdleTimer();
  /** The list of tools for each table, where it has built-in ones too. */
  private withBuiltIns = new WeakMap<Table, Json>();
  private listFilters: ((route: Route) => boolean)[] = [];
  readonly resources = new ResourceRouter(this);
  private readonly shownTables: Partial<Record<ListKind, Table>> = {};
  /** The results of list requests, as last served. */
  private readonly results: Partial<Record<ListKind, Json>> = {};
  private readonly tables: Partial<Record<ListKind, Table>> = {};
  /** The lists that a client has been given. Routing a call reads a table too, but shows it to nobody. */
  private readonly served = new Set<ListKind>();
  /** The lists that have changed since the last announcement, each as it was before. */
  private readonly changed = new Map<ListKind, Json | undefined>();
  readonly scope: ClientScope;
  /** As the rules see it: with its project, if it has one. */
  caller: Caller;
  /** Set until the caller's linked accounts have been read. They decide its instances, so its requests wait. */
  loading: Promise<void> | undefined;
  /** Whether it has a linked account at some server. */
  isLinked = false;
  private readonly onDemand: boolean;

  /** An `onDemand` view starts no server ahead of need, since its caller may belong to another replica. */
  constructor(scope: ClientScope, onDemand = false) {
    this.scope = scope;
    this.caller = scope.caller;
    this.onDemand = onDemand;
  }

  get catalog(): Catalog {
    return this.snapshot.catalog;
  }

  /** Takes up a config: the first, or a reloaded one. */
  adopt(snapshot: Snapshot, pool: Pool, hooks: readonly ViewHooks[]): void {
    this.detach();
    const servers = this.takeUp(snapshot, pool);
    this.instances = new Map(servers.map((server) => [server.config.name, server.instanceFor(this.scope)]));
    const loading: Promise<void> | undefined = pool.accounts.load(this.scope.caller)?.then(() => {
      if (this.loading !== loading) return;
      const before = [...this.instances.values()];
      this.adopt(snapshot, pool, hooks);
      for (const instance of before) instance.dropIfUnseen();
    });
    this.loading = loading;
    this.isLinked = this.instances.values().some(({ link }) => link);
    this.shapeTools(hooks);
    for (const instance of this.instances.values()) {
      instance.viewers.add(this);
      if (!this.onDemand && !this.loading) instance.prepare();
    }
    for (const kind of LIST_KINDS) this.listReplaced(kind, true);
  }

  /** Takes up a config only to say what it would hide and list. It gets no instances, so it leaves no trace. */
  preview(snapshot: Snapshot, pool: Pool, hooks: readonly ViewHooks[]): this {
    this.takeUp(snapshot, pool);
    this.shapeTools(hooks);
    return this;
  }

  detach(): void {
    this.loading = undefined;
    for (const instance of this.instances.values()) instance.viewers.delete(this);
  }

  /** The part of the list that this caller may use. */
  visibleTable(kind: ListKind): Table {
    this.shownTables[kind] ??= atOnce(this.narrow(this.fullTable(kind)));
    return this.shownTables[kind];
  }

  /** The result of a list request. */
  listResult(kind: ListKind): Json {
    this.served.add(kind);
    this.results[kind] ??= atOnce(this.resultOf(this.visibleTable(kind)));
    return this.results[kind];
  }

  /** Why this caller cannot use a target here, whatever the arguments. */
  hides(route: Route): string | undefined {
    return this.snapshot.policy.hides(this.caller, route) ?? this.profile.hides(route);
  }

  /** Whether a tool that is not hidden is in the list. One that is not can still be found by a search, and called. */
  isListed(route: Route): boolean {
    return !this.builtIns.has(route.exposed) && this.listFilters.every((lists) => lists(route));
  }

  /** Whether some of a server's tools, prompts or resources could be used here. */
  mayUse(server: string, primitive: Primitive): boolean {
    return (
      this.offered.has(server) &&
      this.profile.includes(server, primitive) &&
      this.snapshot.policy.access(this.caller, server, primitive) === "possible"
    );
  }

  /** The servers whose tools could be used here, running or not. */
  get toolServers(): ServerConfig[] {
    return this.snapshot.config.servers.filter(({ name }) => this.mayUse(name, "tools"));
  }

  /** Whether this caller may learn that a server exists. */
  reveals(server: string): boolean {
    const isInProfile = PRIMITIVES.some((primitive) => this.profile.includes(server, primitive));
    return isInProfile && this.offered.has(server) && this.snapshot.policy.reveals(this.caller, server);
  }

  /** The list as it is known now. Calls are routed by it, so that a refusal can be audited with its reason. */
  fullTable(kind: ListKind): Table {
    this.tables[kind] ??= atOnce(this.catalog.table(kind, this.lists(kind)));
    return this.tables[kind];
  }

  /** The instances that the profile takes a feature from. The others are not started for it, and keep nobody waiting. */
  taken(primitive: Primitive): Instance[] {
    return [...this.instances.values()].filter(({ server }) => this.profile.includes(server.config.name, primitive));
  }

  /** What to wait for before a list is as complete as it will soon get. */
  pendingLists(kind: ListKind, among: Iterable<Instance> = this.instances.values()): Promise<unknown>[] {
    return [...among].flatMap((instance) => instance.waits.awaiting(kind, true) ?? []);
  }

  /** Whether an idle instance is worth starting to see what it offers now. */
  startsToRefresh({ server: { config } }: Instance, primitive: Primitive): boolean {
    return config.start !== "lazy" && this.mayUse(config.name, primitive);
  }

  /** Fetches again what may be stale, and waits for it. `seeking` is for a URI that no known list has. */
  async refresh(kind: ListKind, seeking = false): Promise<void> {
    const taken = this.taken(LISTS[kind].primitive);
    // What is cached is listed from there, so that a list need start no process.
    const wakes = (instance: Instance): boolean =>
      kind === "resources" && (seeking || !instance.cached.holds(kind)) && this.startsToRefresh(instance, "resources");
    await Promise.all(taken.map((instance) => instance.waits.revalidate(kind, wakes(instance))));
    await this.keepAliveDuring(Promise.all(this.pendingLists(kind, taken)));
    while (this.visibleTable(kind).entries.length === 0 && this.visibleTable("tools").entries.length === 0) {
      const usable = taken.filter(({ server }) => this.mayUse(server.config.name, LISTS[kind].primitive));
      const late = usable.flatMap((instance) => instance.waits.awaitingAnyList(kind) ?? []);
      if (late.length === 0) return;
      await this.keepAliveDuring(Promise.race(late));
    }
  }

  /** Whether a caller that is not connected would lose something with it. */
  get needed(): boolean {
    return this.openCalls > 0 || this.idleTimer.running;
  }

  keepAliveDuring<T>(wait: Promise<T>): Promise<T> {
    this.openCalls++;
    return wait.finally(() => this.openCalls--);
  }

  /** Whether this caller may hear of a resource. */
  allowsResource(server: string, uri: string): boolean {
    const route = this.catalog.sections.get(server)?.route("resources", uri, uri);
    return route !== undefined && !this.hides(route);
  }

  /** Builds what a list will be needed for before it replaces the instance's present one, while other calls run. */
  *prepareList(instance: Instance, kind: ListKind, list: List): Sliced<void> {
    yield* this.resultOf(yield* this.narrow(yield* this.catalog.table(kind, this.lists(kind, instance, list))));
  }

  listReplaced(kind: ListKind, first: boolean): void {
    const before = this.results[kind];
    this.tables[kind] = this.shownTables[kind] = this.results[kind] = undefined;
    // A list that arrives before anyone has asked for it is not a change.
    if (this.clients.size === 0 || this.changed.has(kind) || (first && !this.served.has(kind))) return;
    if (this.changed.size === 0) setTimeout(() => this.announce(), ANNOUNCE_AFTER_MS).unref();
    this.changed.set(kind, before);
  }

  /** Returns the servers that are offered here. */
  private takeUp(snapshot: Snapshot, pool: Pool): Readonly<Pool["servers"]> {
    this.snapshot = snapshot;
    this.profile = new Profile(this.scope.profile, snapshot.config);
    const project = this.scope.caller.id === LOCAL_CALLER.id ? folderOf(pool.project) : undefined;
    this.caller = project ? { ...this.scope.caller, project } : this.scope.caller;
    const servers = offeredIn(pool.servers, project);
    this.offered = new Set(servers.map(({ config }) => config.name));
    return servers;
  }

  private shapeTools(hooks: readonly ViewHooks[]): void {
    this.builtIns = new Map();
    this.withBuiltIns = new WeakMap();
    for (const tool of hooks.flatMap(({ tools = [] }) => tools)) {
      const definition = tool.definition(this);
      if (definition) this.builtIns.set(tool.name, definition);
    }
    this.listFilters = hooks.flatMap(({ listFilter }) => listFilter?.(this) ?? []);
  }

  private *narrow(table: Table): Sliced<Table> {
    const { caller, profile } = this;
    const { catalog, policy } = this.snapshot;
    if (!policy.restricts && !profile.narrows) return table;
    const known = narrowed.get(table) ?? new Map<string, Table>();
    const signature = `${profile.narrows ? profile.name : ""} ${policy.signature(caller)}`;
    const shown = known.get(signature) ?? (yield* catalog.narrow(table, (route) => !this.hides(route)));
    if (known.size < NARROWED_KEPT) narrowed.set(table, known.set(signature, shown));
    return shown;
  }

  private *resultOf(table: Table): Sliced<Json> {
    if (table.kind !== "tools" || this.builtIns.size === 0) return yield* table.result();
    const { withBuiltIns, builtIns } = this;
    if (!withBuiltIns.has(table)) {
      const entries = yield* filterInSlices(table.entries, ({ route }) => this.isListed(route));
      withBuiltIns.set(table, yield* listOf("tools", [...builtIns.values(), ...entries.map(({ listed }) => listed)]));
    }
    return withBuiltIns.get(table) as Json;
  }

  /** One for each server of the config. `list` stands in for that of `instance`. */
  private lists(kind: ListKind, instance?: Instance, list?: List): List[] {
    return [...this.catalog.sections.keys()].map((name) => {
      const each = this.instances.get(name);
      return (each === instance ? list : each?.lists.list(kind)) ?? EMPTY_LIST;
    });
  }

  private announce(): void {
    const different = [...this.changed].filter(([kind, before]) => !before?.bytes.equals(this.listResult(kind).bytes));
    this.changed.clear();
    for (const primitive of new Set(different.map(([kind]) => LISTS[kind].primitive))) {
      for (const client of this.clients) client.notify(listChanged(primitive));
    }
  }
}
