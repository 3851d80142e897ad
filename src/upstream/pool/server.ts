import { isDeepStrictEqual } from "node:util";
import pTimeout from "p-timeout";
import type { Limits, ServerConfig } from "../../config/types.ts";
import type { Json } from "../../json/json.ts";
import type { ClientScope } from "../../protocol/client.ts";
import type { GatewayError } from "../../protocol/errors.ts";
import { LogMask } from "../../secrets/log-mask.ts";
import type { ServerInfo } from "../connection.ts";
import type { Connector } from "../connectors/connector.ts";
import { connectorFor } from "../connectors/index.ts";
import type { Lifetime } from "../lifetime.ts";
import { Link } from "../link.ts";
import { type CachedLists, launchKey, type SharedKind } from "../lists/cached-lists.ts";
import type { List } from "../lists/listing.ts";
import { Authorizers, isPersonal } from "../oauth/authorizers.ts";
import type { Accounts } from "../oauth/links/accounts.ts";
import type { LoginAccess } from "../oauth/sharing.ts";
import type { OwnPaths } from "../own-paths.ts";
import type { Closable } from "../transport.ts";
import type { PoolContext } from "./context.ts";
import type { EarlyStarts } from "./early-starts.ts";
import { admit, limitRefusal } from "./eviction.ts";
import { ServerHealth } from "./health.ts";
import type { Instance, InstanceOwner } from "./instance.ts";
import { removeIfTemporary } from "./instance-folder.ts";
import { dependsOnProject, templateOf } from "./instance-launch.ts";
import { InstanceTable } from "./instance-table.ts";
import type { Mode } from "./mode.ts";
import { ServerLog } from "./server-log.ts";

const PREDECESSOR_MS = 1000;

/** One entry of the config: starts, reconfigures and stops its instances, and gives them what they share. */
export class Server implements InstanceOwner {
  restarts = 0;
  lastExit: number | string | undefined;
  readonly log: ServerLog;
  readonly health = new ServerHealth(this);
  /** Resolves when its earlier processes have ended, or have had a second to. */
  predecessorGone: Promise<void> | undefined;
  /** Whether a reload has added or restarted it, and it has not been up since. */
  startedByReload = false;
  connector: Connector;
  authorizers: Authorizers;
  private readonly logMask = new LogMask();
  private readonly table: InstanceTable;
  private stopped = false;
  private spawned: Link | undefined;
  config: ServerConfig;
  ownPaths: OwnPaths;
  private readonly context: PoolContext;

  constructor(config: ServerConfig, context: PoolContext) {
    this.config = config;
    this.context = context;
    this.ownPaths = context.ownPaths;
    this.log = new ServerLog(config.name, context);
    this.table = new InstanceTable(this, context);
    this.connector = connectorFor(config);
    this.authorizers = this.newAuthorizers();
  }

  get limits(): Limits {
    return this.context.limits;
  }

  get stateDir(): string {
    return this.context.stateDir;
  }

  get accounts(): Accounts {
    return this.context.accounts;
  }

  get ancestors(): string {
    return this.context.ancestors;
  }

  get earlyStarts(): EarlyStarts {
    return this.context.earlyStarts;
  }

  get lifetime(): Lifetime {
    return this.context.lifetime;
  }

  get mode(): Mode {
    return this.context.mode;
  }

  /** Whether a start now might be in the wrong project. */
  get awaitsProject(): boolean {
    return this.context.window.settling !== undefined && dependsOnProject(this.config);
  }

  get instances(): Iterable<Instance> {
    return this.table.values();
  }

  /** Whether the last attempt to run it succeeded. One that is stopped for being idle stays healthy. */
  get healthy(): boolean {
    // Where only linked accounts have access the gateway cannot try the server, and must be ready for people to link.
    return this.table.bestAccess === "barred" ? !this.health.failsForAll : this.health.started;
  }

  get info(): ServerInfo | undefined {
    return this.infoFor(this.table.bestAccess);
  }

  infoFor(access: LoginAccess): ServerInfo | undefined {
    return this.table.infoFor(access);
  }

  instanceFor(client: ClientScope): Instance {
    return this.table.instanceFor(client);
  }

  knownLists(kind: SharedKind): List[] {
    return this.table.knownLists(kind);
  }

  isFetching(cached: CachedLists): boolean {
    return this.table.running.some((each) => each.cached === cached);
  }

  /** Starts the process, and leaves the handshake until the client's capabilities are known. */
  async spawn(): Promise<void> {
    const { connector } = this;
    // A launch that has variables belongs to an instance, and a shared process to the host.
    const { projects, isolation } = this.config;
    if (!connector.runsProcess || templateOf(this.config) || projects || isolation === "shared") return;
    try {
      const openTransport = await connector.load();
      if (this.stopped || this.table.size > 0 || connector !== this.connector) return;
      this.spawned ??= new Link(this, (link) => openTransport(this, link));
    } catch {
      // The handshake will try again, and report the failure as this server's alone.
    }
  }

  takeSpawned(): Link | undefined {
    const { spawned } = this;
    this.spawned = undefined;
    return spawned;
  }

  /** Starts an instance that has no caller yet, to learn whether the server works and what it offers. */
  startSpare({ unlessCached = false } = {}): void {
    if (isPersonal(this.config) || this.table.running.length > 0) return;
    const spare = this.table.spare();
    if (!(unlessCached && spare.lists.list("tools"))) spare.start();
  }

  admit(instance: Instance): GatewayError | undefined {
    return admit(this.context, instance);
  }

  refusal(): GatewayError | undefined {
    return limitRefusal(this.context, this);
  }

  stateChanged(instance: Instance): void {
    const { state } = instance.supervisor;
    this.log.stateChanged(instance.supervisor);
    // A server that cannot start holds no process, and must not count against `limits.instances`.
    if (state === "idle" || state === "failed" || !this.connector.runsProcess) this.context.processes.delete(instance);
    else this.context.processes.add(instance);
    if (state === "ready") this.startedByReload = false;
    this.health.stateChanged(instance);
  }

  /** Takes on new settings, and restarts only if the running processes could not. */
  configure(config: ServerConfig): void {
    // A running sandbox hides only the files that the config had when it started.
    const hidesOthers = "sandbox" in config.launch && !isDeepStrictEqual(this.ownPaths, this.context.ownPaths);
    this.ownPaths = this.context.ownPaths;
    const relaunch = hidesOthers || launchKey(config) !== launchKey(this.config);
    const regroup = this.table.configure(config);
    if (relaunch) {
      this.logMask.remember([...this.config.secrets, ...this.authorizers.secrets(this.instances)]);
      this.connector = connectorFor(config);
      void this.authorizers.close();
      this.authorizers = this.newAuthorizers();
    }
    this.config = config;
    if (!relaunch && !regroup) return;
    this.startedByReload = config.start !== "lazy";
    this.health.reset();
    this.table.caches.clear();
    void this.takeSpawned()?.close();
    const restarts = [...this.instances].map((instance) => {
      if (regroup) return this.drop(instance);
      instance.cached = this.table.caches.for(config, instance);
      if (instance.supervisor.state === "idle") instance.lists.forget();
      return instance.supervisor.restart();
    });
    this.awaitPredecessors(restarts);
  }

  /** Starts its running instances afresh, letting open calls finish. With none, one starts under `serve` or if it is down. */
  restart(): void {
    const { running } = this.table;
    const wasDown = this.health.outages.length > 0;
    const stopped = [...this.instances].filter((each) => !running.includes(each) && this.health.failedFor(each));
    this.restarts += running.length;
    this.awaitPredecessors(running.map(({ supervisor }) => supervisor.restart()));
    for (const instance of stopped) instance.start();
    if (this.mode !== "stdio" || wasDown) this.startSpare();
    this.health.forgetUntried();
  }

  /** Stops an instance for good. */
  async drop(instance: Instance): Promise<void> {
    instance.dropped = true;
    this.table.delete(instance);
    await instance.supervisor.stop();
    await removeIfTemporary(instance.storage);
  }

  async stop(): Promise<void> {
    this.stopped = true;
    const caches = [...this.table.caches.values(), ...this.table.values().map(({ cached }) => cached)];
    const saves = [this.authorizers.close(), ...caches.map(({ saving }) => saving)];
    await Promise.all([this.takeSpawned()?.close(), ...[...this.instances].map((each) => this.drop(each)), ...saves]);
    await this.log.close();
  }

  scrub(text: string): string {
    const tokens = this.authorizers.secrets(this.instances);
    const clean = this.logMask.mask(text, [...this.config.secrets, ...tokens]);
    return this.context.redactor?.scrub(clean) ?? clean;
  }

  redacted(params: Json): Json {
    return this.context.redactor?.message(params) ?? params;
  }

  noteListFetched(): void {
    this.context.onListFetched?.();
  }

  prepareRedacted(params: Json): Promise<unknown> | undefined {
    return this.context.redactor?.prepare(params);
  }

  noteStderr(line: string, id?: string): void {
    this.log.write(line, id);
  }

  noteExit(exit: number | string): void {
    this.lastExit = exit;
    this.log.exited(exit);
  }

  track(link: Closable): void {
    const { links } = this.context;
    links.add(link);
    void link.closure.then(() => link.close()).then(() => links.delete(link));
  }

  /** A new login may be another person's, so no session outlives the one that it was opened with. */
  private newAuthorizers(): Authorizers {
    return new Authorizers(this, this.context.stateDir, this.accounts, () => {
      for (const { supervisor } of this.instances) void supervisor.restart();
    });
  }

  awaitPredecessors(stops: Promise<void>[]): void {
    const gone = Promise.all(stops).then(() => undefined);
    this.predecessorGone = pTimeout(gone, { milliseconds: PREDECESSOR_MS, message: false });
  }
}
