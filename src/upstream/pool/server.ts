import { isDeepStrictEqual } from "node:util";
import pTimeout from "p-timeout";
import type { Limits, ServerConfig } from "../../config/types.ts";
import type { Json } from "../../json/json.ts";
import { type Capabilities, NO_CAPABILITIES } from "../../protocol/capabilities.ts";
import type { Caller, ClientScope } from "../../protocol/client.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { LogMask } from "../../secrets/log-mask.ts";
import { log } from "../../telemetry/log.ts";
import type { ServerState } from "../../telemetry/metrics.ts";
import type { ServerInfo } from "../connection.ts";
import type { Connector } from "../connectors/connector.ts";
import { connectorFor } from "../connectors/index.ts";
import type { Lifetime } from "../lifetime.ts";
import { Link } from "../link.ts";
import { type CachedLists, launchKey, type SharedKind } from "../lists/cached-lists.ts";
import type { List } from "../lists/listing.ts";
import { Authorizers, isPersonal } from "../oauth/authorizers.ts";
import type { Accounts, LinkState } from "../oauth/links/accounts.ts";
import { bestLoginAccess, type LoginAccess, loginAccessOf } from "../oauth/sharing.ts";
import { loginCommand } from "../oauth/stored-login.ts";
import type { OwnPaths } from "../own-paths.ts";
import { capabilitiesFor } from "../questions.ts";
import type { Closable } from "../transport.ts";
import type { PoolContext } from "./context.ts";
import type { EarlyStarts } from "./early-starts.ts";
import { instanceToEvict } from "./eviction.ts";
import { Instance, type InstanceOwner } from "./instance.ts";
import { folderFor, removeIfTemporary } from "./instance-folder.ts";
import { instanceKey, instanceOwner, keySettings, type WantedInstance } from "./instance-identity.ts";
import { dependsOnProject, projectToExamine, sharesByRoots, templateOf } from "./instance-launch.ts";
import { ListCaches } from "./list-caches.ts";
import type { Mode } from "./mode.ts";
import { ServerLog } from "./server-log.ts";

const PREDECESSOR_MS = 1000;
/** The key of the instance that is started before any caller is known. The first caller that it suits inherits it. */
const SPARE = "";
const BEST_FIRST: readonly ServerState[] = ["ready", "starting", "restarting", "failed", "idle"];

/** One entry of the config: its instances, and what the operator may want to know about it. */
export class Server implements InstanceOwner {
  restarts = 0;
  lastExit: number | string | undefined;
  readonly log: ServerLog;
  /** Resolves when its earlier processes have ended, or have had a second to. */
  predecessorGone: Promise<void> | undefined;
  /** Whether the last attempt to run it succeeded. One that is stopped for being idle stays healthy. */
  healthy = false;
  /** Whether a reload has added or restarted it, and it has not been up since. */
  startedByReload = false;
  connector: Connector;
  authorizers: Authorizers;
  private readonly logMask = new LogMask();
  private readonly byKey = new Map<string, Instance>();
  private readonly caches: ListCaches;
  /** That of the spare instance, whose health is then the health of the server for those who may use it. */
  private bestAccess: LoginAccess;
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
    this.caches = new ListCaches(context.cacheDir, context.mode);
    this.connector = connectorFor(config);
    this.authorizers = this.newAuthorizers();
    this.bestAccess = this.bestAccessUnder(config);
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
    return this.byKey.values();
  }

  /** The instance in the best state, which is reported as the server's. */
  get bestInstance(): Instance | undefined {
    const rank = ({ supervisor }: Instance): number => BEST_FIRST.indexOf(supervisor.state);
    return [...this.instances].sort((a, b) => rank(a) - rank(b))[0];
  }

  get info(): ServerInfo | undefined {
    return this.infoFor(this.bestAccess);
  }

  /** The result of any earlier handshake with this access, for a client whose instance has had none. */
  infoFor(access: LoginAccess): ServerInfo | undefined {
    return this.caches.values().find((cached) => cached.info && cached.loginAccess === access)?.info;
  }

  instanceFor(client: ClientScope): Instance {
    const capabilities = capabilitiesFor(this.config, client.capabilities);
    const link = this.accounts.linkOf(client.caller, this.config);
    const ownAccess = link?.status === "ended" ? "barred" : "own";
    const access = link ? ownAccess : loginAccessOf(this.config, client.caller);
    const wanted = this.wanted(capabilities, access, client.caller, link);
    const owner = instanceOwner(this.config, client, wanted);
    const key = instanceKey(this.config, owner, wanted);
    const instance =
      this.byKey.get(key) ?? (link ? undefined : this.adoptSpare(capabilities, access)) ?? this.create(wanted, client);
    instance.key = key;
    instance.callerId = owner[0] ?? "";
    this.byKey.set(key, instance);
    return instance;
  }

  /** The distinct lists that its instances have, or had before they were dropped. */
  knownLists(kind: SharedKind): List[] {
    const lists = [
      ...this.caches.values().map((cached) => cached.lists[kind]),
      ...this.byKey.values().map((instance) => instance.lists.list(kind)),
    ];
    return [...new Map(lists.flatMap((list) => (list ? [[list.id, list]] : []))).values()];
  }

  /** Whether an instance that would fill this cache is running, or being retried. */
  isFetching(cached: CachedLists): boolean {
    return this.byKey.values().some((each) => each.cached === cached && each.supervisor.state !== "idle");
  }

  /** Starts the process, and leaves the handshake until the client's capabilities are known. */
  async spawn(): Promise<void> {
    const { connector } = this;
    // A launch that has variables belongs to an instance, and a shared process to the host.
    const { projects, isolation } = this.config;
    if (!connector.runsProcess || templateOf(this.config) || projects || isolation === "shared") return;
    try {
      const openTransport = await connector.load();
      if (this.stopped || this.byKey.size > 0 || connector !== this.connector) return;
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
    if (isPersonal(this.config)) return;
    if (this.byKey.values().some(({ supervisor }) => supervisor.state !== "idle")) return;
    const spare =
      this.byKey.get(SPARE) ?? this.create(this.wanted(capabilitiesFor(this.config, NO_CAPABILITIES), this.bestAccess));
    spare.key = SPARE;
    this.byKey.set(SPARE, spare);
    if (!(unlessCached && spare.lists.list("tools"))) spare.start();
  }

  /** Makes room for an instance's process if it can. Returns the refusal otherwise. */
  admit(instance: Instance): GatewayError | undefined {
    if (this.mode === "serve" && this.refusal()) instanceToEvict(this.context.processes, instance)?.stopForNow();
    return this.refusal();
  }

  /** The error if `limits.instances` allows no further process. */
  refusal(): GatewayError | undefined {
    const { limits, processes } = this.context;
    if (!this.connector.runsProcess || processes.size < limits.instances) return undefined;
    const full = `limits.instances (${limits.instances}) processes are running already. Try again later.`;
    return new GatewayError("over_limit", `Server "${this.config.name}" cannot be started for you: ${full}`, {
      cause: "limit",
    });
  }

  stateChanged(instance: Instance): void {
    const { state } = instance.supervisor;
    this.log.stateChanged(instance.supervisor);
    // A server that cannot start holds no process, and must not count against `limits.instances`.
    if (state === "idle" || state === "failed" || !this.connector.runsProcess) this.context.processes.delete(instance);
    else this.context.processes.add(instance);
    if (state === "ready") {
      this.healthy = true;
      this.startedByReload = false;
    }
    if (state === "failed") this.healthy &&= this.bestInstance?.supervisor.state === "ready";
  }

  /** Takes on new settings, and restarts only if the running processes could not. */
  configure(config: ServerConfig): void {
    // A running sandbox hides only the files that the config had when it started.
    const hidesOthers = "sandbox" in config.launch && !isDeepStrictEqual(this.ownPaths, this.context.ownPaths);
    this.ownPaths = this.context.ownPaths;
    const relaunch = hidesOthers || launchKey(config) !== launchKey(this.config);
    const bestAccess = this.bestAccessUnder(config);
    const regroup = !isDeepStrictEqual(keySettings(config, bestAccess), keySettings(this.config, this.bestAccess));
    this.bestAccess = bestAccess;
    if (relaunch) {
      this.logMask.remember([...this.config.secrets, ...this.authorizers.secrets(this.instances)]);
      this.connector = connectorFor(config);
      void this.authorizers.close();
      this.authorizers = this.newAuthorizers();
    }
    this.config = config;
    if (!relaunch && !regroup) return;
    this.startedByReload = config.start !== "lazy";
    this.healthy = false;
    this.caches.clear();
    void this.takeSpawned()?.close();
    const restarts = [...this.instances].map((instance) => {
      if (regroup) return this.drop(instance);
      instance.cached = this.caches.for(config, instance);
      if (instance.supervisor.state === "idle") instance.lists.forget();
      return instance.supervisor.restart();
    });
    this.awaitPredecessors(restarts);
  }

  /** Starts its running instances afresh, letting open calls finish. If it has none, `serve` starts one. */
  restart(): void {
    const running = [...this.instances].filter(({ supervisor }) => supervisor.state !== "idle");
    this.restarts += running.length;
    this.awaitPredecessors(running.map(({ supervisor }) => supervisor.restart()));
    if (this.mode !== "stdio") this.startSpare();
  }

  /** Stops an instance for good. */
  async drop(instance: Instance): Promise<void> {
    instance.dropped = true;
    if (this.byKey.get(instance.key) === instance) this.byKey.delete(instance.key);
    await instance.supervisor.stop();
    await removeIfTemporary(instance.storage);
  }

  async stop(): Promise<void> {
    this.stopped = true;
    const caches = [...this.caches.values(), ...this.byKey.values().map(({ cached }) => cached)];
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

  private bestAccessUnder(config: ServerConfig): LoginAccess {
    const { auth } = this.context;
    const access = this.mode === "serve" ? bestLoginAccess(config, auth) : "full";
    if (access === "barred" && auth !== "none" && !auth.oidc?.clientId) {
      const remedy = `Run "${loginCommand(config.name, "WHO")}" for each, or name those who may use your login in oauth.sharedWith.`;
      log.warn(`Only callers with a linked account can use this server. ${remedy}`, { server: config.name });
    }
    return access;
  }

  private adoptSpare(capabilities: Capabilities, access: LoginAccess): Instance | undefined {
    if (access !== this.bestAccess) return undefined;
    const spare = this.byKey.get(SPARE);
    this.byKey.delete(SPARE);
    // A process cannot move to its caller's folder.
    if (!spare || (spare.capabilities.key === capabilities.key && spare.storage?.owner !== "spare")) return spare;
    this.awaitPredecessors([this.drop(spare)]);
    return undefined;
  }

  private awaitPredecessors(stops: Promise<void>[]): void {
    const gone = Promise.all(stops).then(() => undefined);
    this.predecessorGone = pTimeout(gone, { milliseconds: PREDECESSOR_MS, message: false });
  }

  private wanted(
    capabilities: Capabilities,
    loginAccess: LoginAccess,
    caller?: Caller,
    link?: LinkState,
  ): WantedInstance {
    const {
      config,
      context: { window },
    } = this;
    const project = this.mode === "command" ? projectToExamine(config, window.project) : window.project;
    return {
      capabilities,
      loginAccess,
      caller,
      link,
      project,
      roots: sharesByRoots(config) ? window.roots : undefined,
    };
  }

  private create(wanted: WantedInstance, client?: ClientScope): Instance {
    const identity = { ...wanted, storage: folderFor(this.context.stateDir, this.config, client) };
    return new Instance(this, identity, this.caches.for(this.config, identity));
  }
}
