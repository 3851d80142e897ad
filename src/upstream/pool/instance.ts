import type { Project } from "../../config/project.ts";
import type { ServerConfig } from "../../config/types.ts";
import type { Json } from "../../json/json.ts";
import { inTurns, type Sliced } from "../../json/pieces.ts";
import type { Call } from "../../protocol/call.ts";
import type { Capabilities } from "../../protocol/capabilities.ts";
import type { Caller, Client } from "../../protocol/client.ts";
import type { Era } from "../../protocol/eras.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { LIST_KINDS, LISTS, type ListKind, type Primitive } from "../../protocol/lists.ts";
import { failed, isUnsent, type Outcome } from "../../protocol/outcome.ts";
import { log } from "../../telemetry/log.ts";
import { IdleTimer } from "../../util/idle-timer.ts";
import { Timeout } from "../../util/timeout.ts";
import type { Connection, Host, Outgoing, ServerInfo } from "../connection.ts";
import type { Connector } from "../connectors/connector.ts";
import { Handshake } from "../handshake.ts";
import type { Link } from "../link.ts";
import type { CachedLists } from "../lists/cached-lists.ts";
import type { List } from "../lists/listing.ts";
import { type ListsOwner, ServerLists } from "../lists/server-lists.ts";
import type { Authorizers } from "../oauth/authorizers.ts";
import type { Accounts, LinkState } from "../oauth/links/accounts.ts";
import { relinkError } from "../oauth/links/linked-login.ts";
import { barredFrom, type LoginAccess } from "../oauth/sharing.ts";
import type { ServerContext } from "../transport.ts";
import type { EarlyStarts } from "./early-starts.ts";
import { instanceConnector } from "./instance-connector.ts";
import { type InstanceFolder, makeFolder } from "./instance-folder.ts";
import type { InstanceIdentity } from "./instance-identity.ts";
import { checkProject, launchFor } from "./instance-launch.ts";
import { ListWaits } from "./list-waits.ts";
import type { Mode } from "./mode.ts";
import { type Subscriber, Subscriptions } from "./subscriptions.ts";
import { type Supervised, Supervisor } from "./supervisor.ts";

/** A group of clients that see an instance. */
export interface Viewer {
  readonly caller: Caller;
  readonly clients: ReadonlySet<Client>;
  readonly openCalls: number;
  reveals(server: string): boolean;
  prepareList(instance: Instance, kind: ListKind, list: List): Sliced<void>;
  listReplaced(kind: ListKind, first: boolean): void;
}

/** The `Server` that an instance belongs to, which describes each member. */
export interface InstanceOwner extends ServerContext {
  readonly mode: Mode;
  readonly stateDir: string;
  readonly connector: Connector;
  readonly authorizers: Authorizers;
  readonly accounts: Accounts;
  readonly earlyStarts: EarlyStarts;
  readonly instances: Iterable<Instance>;
  readonly healthy: boolean;
  readonly awaitsProject: boolean;
  readonly startedByReload: boolean;
  readonly predecessorGone: Promise<void> | undefined;
  restarts: number;
  infoFor(access: LoginAccess): ServerInfo | undefined;
  admit(instance: Instance): GatewayError | undefined;
  refusal(): GatewayError | undefined;
  isFetching(cached: CachedLists): boolean;
  takeSpawned(): Link | undefined;
  stateChanged(instance: Instance): void;
  drop(instance: Instance): Promise<void>;
}

/** One process of a server, or one session with it, whether or not it is running at the moment. */
export class Instance implements Host, ListsOwner, Supervised {
  readonly supervisor = new Supervisor(this);
  readonly lists = new ServerLists(this);
  readonly waits = new ListWaits(this);
  readonly viewers = new Set<Viewer>();
  /** Its key among its server's instances. */
  key = "";
  /** The caller that it belongs to. Empty if it is shared, or has no caller yet. */
  callerId = "";
  usedAt = performance.now();
  /** Whether it has had a call, and so may hold state. */
  used = false;
  /** A dropped instance must not start again: nothing would stop its process. */
  dropped = false;
  /** Whether `limits.instances` refused its last start. */
  startRefused = false;
  /** A task runs on after its call has been answered, so the instance is not idle while the task may live. */
  readonly idleTimer = new IdleTimer();
  private readonly subscriptions = new Subscriptions();
  readonly server: InstanceOwner;
  readonly capabilities: Capabilities;
  readonly storage: InstanceFolder | undefined;
  readonly loginAccess: LoginAccess;
  readonly link: LinkState | undefined;
  readonly project: Project;
  readonly caller: Caller | undefined;
  readonly roots: Json | undefined;
  cached: CachedLists;

  constructor(server: InstanceOwner, identity: InstanceIdentity, cached: CachedLists) {
    this.server = server;
    this.capabilities = identity.capabilities;
    this.loginAccess = identity.loginAccess;
    this.link = identity.link;
    this.storage = identity.storage;
    this.project = identity.project;
    this.caller = identity.caller;
    this.roots = identity.roots;
    this.cached = cached;
  }

  /** What `${instanceDir}` stands for, if its server uses that. */
  get folder(): string | undefined {
    return this.storage?.path;
  }

  /** Its server's launch settings, with `${project}`, `${instanceDir}` and `${caller.…}` filled in. */
  get launch(): ServerConfig["launch"] {
    return launchFor(this.server.config, this.project, this.folder, this.caller);
  }

  /** The result of its own handshake, or else of any that its callers may know of. */
  get info(): ServerInfo | undefined {
    return this.lists.info ?? this.server.infoFor(this.loginAccess);
  }

  get busy(): boolean {
    if (this.idleTimer.running) return true;
    // A call may be waiting for a first list, to be routed by it.
    if (LIST_KINDS.some((kind) => this.lists.fetching(kind) && !this.lists.list(kind))) return true;
    return this.subscribed || (this.supervisor.connection?.link.openCalls ?? 0) > 0;
  }

  get subscribed(): boolean {
    return this.subscriptions.size > 0;
  }

  /** Whether a client is connected that would be told of a change. */
  get hasClients(): boolean {
    return this.viewers.values().some(({ clients }) => clients.size > 0);
  }

  /** Whether one of its callers is still there: with a call or a stream open. */
  get attended(): boolean {
    const isThere = ({ active }: Client): boolean => active !== false;
    return this.viewers.values().some(({ openCalls, clients }) => openCalls > 0 || clients.values().some(isThere));
  }

  /** Frees its process. It starts again when it is needed, if anybody can still see it. */
  stopForNow(): void {
    void (this.viewers.size === 0 ? this.server.drop(this) : this.supervisor.stop());
  }

  /** Stops it for good once its open calls have ended, if it is one caller's and no view has it. */
  dropIfUnseen(): void {
    if (this.callerId && this.viewers.size === 0 && !this.dropped) void this.server.drop(this);
  }

  /** Stops it for good, without waiting for its open calls. */
  async end(): Promise<void> {
    await Promise.all([this.supervisor.connection?.link.close(), this.server.drop(this)]);
  }

  /** Starts the server unless it is running. Returns the refusal if `limits.instances` is reached. */
  start(): GatewayError | undefined {
    if (this.dropped || this.loginAccess === "barred") return this.whyUnavailable();
    // Failures for lack of the caller's token say nothing about the server, so this start is waited for like a first.
    if (this.supervisor.failure && this.server.authorizers.callerReturned(this)) void this.supervisor.stop();
    const refusal = this.supervisor.state === "idle" ? this.admit() : undefined;
    this.usedAt = performance.now();
    if (!refusal) this.supervisor.start();
    return refusal;
  }

  admit(): GatewayError | undefined {
    const refusal = this.server.admit(this);
    if (refusal && !this.startRefused) log.warn(refusal.message, { server: this.server.config.name });
    this.startRefused = refusal !== undefined;
    return refusal;
  }

  /** Starts the server for a new viewer if it is eager or its lists are not cached, unless they are known for sure. */
  prepare(): void {
    const { server, cached } = this;
    const { start, required } = server.config;
    if (server.awaitsProject) return;
    if (required && !server.healthy) this.start();
    if (start === "lazy" || (start === "auto" && this.lists.list("tools"))) return;
    if (server.mode === "stdio" || !(cached.confirmed || server.isFetching(cached))) this.startAhead();
  }

  /** Starts before any call needs it. What is cached can be listed meanwhile. */
  startAhead(): void {
    if (this.server.awaitsProject) return;
    if (this.server.mode === "stdio" && this.lists.list("tools")) this.server.earlyStarts.add(() => this.start());
    else this.start();
  }

  whyUnavailable(): GatewayError {
    const { supervisor, server } = this;
    const link = this.link && this.caller && server.accounts.linkOf(this.caller, server.config);
    if (this.link && (!link || link.status === "ended")) return relinkError(server.config, server.accounts);
    if (this.loginAccess === "barred") return barredFrom(server.config, server.accounts.connectTool(server.config));
    const doing = supervisor.state === "ready" ? "has not listed what it offers" : "is still starting";
    const why =
      supervisor.failure?.message ??
      `Server "${server.config.name}" ${supervisor.state === "idle" ? "is not running" : doing}.`;
    const refusal = supervisor.state === "idle" ? server.refusal() : undefined;
    const diagnosis = supervisor.failure?.details.diagnosis;
    return (
      refusal ?? new GatewayError("unavailable", `${why.replace(/\.?$/, ".")} The call was not made.`, { diagnosis })
    );
  }

  /**
   * At most once: a call is sent again only if the server provably never took it. If it had to wait for the
   * server, `afterWait` runs first and may throw, since the config may have changed meanwhile.
   */
  async call<O extends Outgoing>(outgoing: O, afterWait: (outgoing: O) => void): Promise<Outcome> {
    const { call } = outgoing;
    for (let resent = false; ; resent = true) {
      const ready = this.used && this.lists.personal ? this.supervisor.connection : undefined;
      const connection = ready ?? (await this.connectionFor(call));
      if (!ready) afterWait(outgoing);
      if (connection instanceof GatewayError) return failed(connection);
      const outcome = await connection.call(outgoing);
      this.usedAt = performance.now();
      if (outcome.kind !== "failed") this.supervisor.failures = 0;
      if (!isUnsent(outcome)) return outcome;
      call.sent = false;
      if (resent) return outcome;
    }
  }

  async subscribe(call: Call, uri: string, subscriber: Subscriber, resent = false): Promise<Outcome> {
    const connection = this.supervisor.connection ?? (await this.connectionFor(call));
    if (connection instanceof GatewayError) return failed(connection);
    const outcome = await this.subscriptions.add(connection, uri, subscriber);
    return isUnsent(outcome) && !resent ? this.subscribe(call, uri, subscriber, true) : outcome;
  }

  unsubscribe(uri: string, subscriber: Subscriber): void {
    this.subscriptions.remove(this.supervisor.connection, uri, subscriber);
  }

  /** Resolves once the server is up, has failed, or is stopped. */
  settled(): Promise<void> {
    return new Promise((resolve) => (this.supervisor.isStarting ? this.supervisor.whenSettled(resolve) : resolve()));
  }

  audience(): Client[] {
    const viewers = [...this.viewers];
    // What a shared instance says outside a call could be about anybody's.
    const oneCaller = viewers.every(({ caller }) => caller.id === viewers[0]?.caller.id);
    const entitled = oneCaller ? viewers.filter((viewer) => viewer.reveals(this.server.config.name)) : [];
    return entitled.flatMap(({ clients }) => [...clients]);
  }

  listChanged(primitive: Primitive): void {
    for (const kind of LIST_KINDS) if (LISTS[kind].primitive === primitive) this.lists.refresh(kind);
  }

  resourceUpdated(update: Json): void {
    this.subscriptions.updated(update);
  }

  async prepareList(kind: ListKind, list: List): Promise<void> {
    for (const viewer of [...this.viewers]) await inTurns(viewer.prepareList(this, kind, list));
  }

  listReplaced(kind: ListKind, first: boolean): void {
    for (const viewer of this.viewers) viewer.listReplaced(kind, first);
  }

  cachedListChanged(kind: ListKind, first: boolean): void {
    for (const other of this.server.instances) {
      if (other !== this && other.lists.list(kind) === this.cached.lists[kind]) other.listReplaced(kind, first);
    }
  }

  predecessorGone(): Promise<void> | undefined {
    return this.server.predecessorGone;
  }

  handshake(): Handshake {
    const { config, authorizers } = this.server;
    const { launch, folder } = this;
    checkProject(config, this.project);
    if (folder && launch.kind === "stdio") makeFolder(folder, launch.cwd);
    this.cached.save();
    const connector = instanceConnector(this);
    const authorizer = authorizers.for(this);
    return new Handshake(this, { connector, spawned: this.server.takeSpawned(), lastEra: this.eraToTry(), authorizer });
  }

  private eraToTry(): Era | undefined {
    const { state, failure, failures } = this.supervisor;
    const triesLegacy = this.capabilities.prefersLegacy && this.server.connector.runsProcess;
    const remembered = this.cached.info?.era ?? (triesLegacy ? "legacy" : undefined);
    if (state !== "failed") return remembered;
    // The remembered era may be the very reason that the last attempt failed. So may the probe, which leaves some
    // legacy servers hanging, and so every other attempt does without it.
    return failure?.details.cause === "start_timeout" && failures % 2 === (remembered ? 0 : 1) ? "legacy" : undefined;
  }

  connected(connection: Connection, again: boolean): void {
    if (again) this.server.restarts++;
    this.lists.connected(connection);
    this.subscriptions.renew(connection, this.server.lifetime);
    for (const { logLevel } of this.audience()) if (logLevel) connection.setLogLevel?.(logLevel);
  }

  stateChanged(): void {
    const { state, failure } = this.supervisor;
    if (state === "ready" || state === "failed") this.cached.noteFailure(failure);
    this.server.stateChanged(this);
  }

  /** A connection that may be given a caller's data. */
  async connectionFor(call: Call): Promise<Connection | GatewayError> {
    this.used = true;
    const connection = await this.whenUp(call);
    if (connection instanceof GatewayError) return connection;
    await this.lists.personalize();
    return connection === this.supervisor.connection ? connection : this.connectionFor(call);
  }

  /** A first start is waited for as long as it may take, a restart only briefly, and a failed server not at all. */
  private whenUp(call: Call): Promise<Connection | GatewayError> {
    const { supervisor, server } = this;
    const refusal = call.aborted ?? this.start();
    const result = (): Connection | GatewayError => supervisor.connection ?? this.whyUnavailable();
    if (refusal || !supervisor.isStarting) return Promise.resolve(refusal ?? result());
    return new Promise((resolve) => {
      const finish = (abort?: GatewayError): void => {
        timer?.clear();
        stopWaiting();
        stopListening();
        call.clock.resetStallTimeout();
        resolve(abort ?? result());
      };
      const timer = supervisor.state === "restarting" ? new Timeout(finish, server.limits.restartWait) : undefined;
      const stopWaiting = supervisor.whenSettled(finish);
      const stopListening = call.onAbort(finish);
    });
  }
}
