import { AuditLog } from "../audit/log.ts";
import { copyToStdout } from "../audit/stdout.ts";
import type { Route } from "../catalog/route.ts";
import { folderOf, launchProject, NO_PROJECT_WHEN_SERVING } from "../config/project.ts";
import type { Config } from "../config/types.ts";
import type { Call } from "../protocol/call.ts";
import type { Caller, Client, ClientScope } from "../protocol/client.ts";
import type { Request } from "../protocol/message.ts";
import type { Outcome } from "../protocol/outcome.ts";
import { auditDir } from "../state/folder.ts";
import { Keyring } from "../state/keyring.ts";
import { GatewayStorage } from "../state/records/storage.ts";
import type { SharedStore } from "../state/shared-store.ts";
import type { MetricFamily } from "../telemetry/families.ts";
import { family } from "../telemetry/families.ts";
import { Metrics } from "../telemetry/metrics.ts";
import type { Mode } from "../upstream/pool/mode.ts";
import { Pool, type PoolOptions } from "../upstream/pool/pool.ts";
import { type ServerStatus, statusOf } from "../upstream/pool/status.ts";
import { canRunOnAnyReplica } from "./any-replica.ts";
import { CallRecorder } from "./call-recorder.ts";
import { cacheScope } from "./core/cache-scope.ts";
import { judge } from "./core/judge.ts";
import { links } from "./core/links.ts";
import { loadLimits } from "./core/load-limits.ts";
import { measure } from "./core/measure.ts";
import { mirroredHeaders } from "./core/mirrored-headers.ts";
import { type Description, describe } from "./description.ts";
import { Dispatcher } from "./dispatch.ts";
import { failureOf } from "./failures.ts";
import type { Feature, FeatureContext } from "./feature.ts";
import { type Hooks, hooksNamed } from "./hooks.ts";
import { Operator } from "./operator.ts";
import { Pipeline } from "./pipeline.ts";
import { RunningFeatures } from "./running-features.ts";
import type { Snapshot } from "./snapshot.ts";
import { Views } from "./views.ts";
import { Window } from "./window.ts";

const LONGEST_SWEEP_MS = 30_000;

/** What every gateway does, written as features are. Their hooks come before those of `features`. */
const CORE: readonly Feature[] = [measure, judge, mirroredHeaders, loadLimits, links, cacheScope];

export interface GatewaySetup extends PoolOptions {
  features: readonly Feature[];
  store?: SharedStore | undefined;
}

/** Everything between the front ends and the servers. */
export class Gateway implements FeatureContext {
  readonly mode: Mode;
  readonly stateDir: string;
  readonly store: SharedStore | undefined;
  readonly storage: GatewayStorage;
  readonly audit: AuditLog;
  readonly metrics: Metrics;
  readonly operator: Operator;
  readonly pipeline: Pipeline;
  readonly dispatcher: Dispatcher;
  readonly features: RunningFeatures = new RunningFeatures(this, (hooks) => this.installHooks(hooks));
  /** Replaced by whatever serves the admin API. */
  hasAdminBesides: FeatureContext["hasAdminBesides"] = async () => false;
  snapshot: Snapshot;
  /** Why the config on disk was refused, while an older one is in force. */
  reloadRefused: string | undefined;
  private readonly closer = new AbortController();
  readonly closing = this.closer.signal;
  private readonly recorder: CallRecorder;
  private readonly pool: Pool;
  private readonly views: Views;
  private readonly ownWindow: Window | undefined;
  private sweeper: NodeJS.Timeout | undefined;
  private closed: Promise<void> | undefined;

  static async open(snapshot: Snapshot, setup: GatewaySetup): Promise<Gateway> {
    const gateway = new Gateway(snapshot, setup);
    await gateway.features.start([...CORE, ...setup.features]);
    gateway.configure();
    // A command that only lists or explains should leave no audit series behind.
    if (setup.mode !== "command") gateway.audit.event("start", { config: snapshot.config.hash });
    return gateway;
  }

  private constructor(snapshot: Snapshot, setup: GatewaySetup) {
    const { config } = snapshot;
    const { mode, stateDir } = setup;
    this.snapshot = snapshot;
    this.mode = mode;
    this.stateDir = stateDir;
    this.store = setup.store;
    this.ownWindow =
      mode === "stdio"
        ? new Window(
            () => this.views.follow(),
            (client) => this.announceRoots(client),
          )
        : undefined;
    this.storage = new GatewayStorage(() => this.config, stateDir, setup.store);
    const project = this.ownWindow ?? { project: mode === "serve" ? NO_PROJECT_WHEN_SERVING : launchProject() };
    this.pool = new Pool(config, { ...setup, storage: this.storage }, project, () => {
      for (const each of this.features.hooks) each.listFetched?.();
    });
    this.views = new Views(this.pool);
    this.operator = new Operator(() => this.snapshot, this.pool, this.views);
    const copy = config.audit.stdout && mode === "serve" ? copyToStdout : undefined;
    this.audit = new AuditLog({ dir: auditDir(config.audit, stateDir), hmacKey: config.audit.hmacKey, copy });
    const { hmacKey } = config.audit;
    const keyring = hmacKey ? async () => new Keyring(hmacKey) : this.storage.keyring;
    this.recorder = new CallRecorder(this.audit, keyring, mode !== "serve");
    this.pipeline = new Pipeline(this.audit, this.recorder);
    this.dispatcher = new Dispatcher(this.pipeline);
    this.metrics = new Metrics({
      servers: () => this.servers,
      sessions: () => [...this.views.clients].length,
      families: () => this.metricFamilies(),
    });
  }

  /** Where every call enters. Never rejects. */
  handle(call: Call): Promise<Outcome> {
    return this.ownWindow?.hold(call, this.snapshot.readsProject, this.dispatch) ?? this.dispatch(call);
  }

  /** Under `stdio`: whom the gateway serves. */
  get window(): { client: string; project: string | undefined } | undefined {
    return this.ownWindow && { client: this.ownWindow.client, project: folderOf(this.ownWindow.project) };
  }

  get config(): Config {
    return this.snapshot.config;
  }

  get servers(): ServerStatus[] {
    return this.pool.servers.map(statusOf);
  }

  /** Starts the servers that should not wait for their first use. */
  warm(): void {
    this.pool.warm();
  }

  /** Swaps in a new config. Calls that a server is working on go on, and their results meet the new hooks. */
  reconfigure(snapshot: Snapshot): void {
    this.snapshot = snapshot;
    this.pool.configure(snapshot.config);
    this.metrics.forgetRemovedServers();
    this.recorder.reloadKey();
    this.configure();
    for (const each of this.features.hooks) each.reloaded?.();
    this.audit.event("reload", { accepted: true, config: snapshot.config.hash });
    this.pool.warm();
  }

  /** Ends the instances and waiting approvals of callers who have been blocked. */
  shutOut(isBlocked: (caller: Caller) => boolean): void {
    for (const each of this.features.hooks) each.shutOut?.(isBlocked);
    this.views.shutOut(isBlocked);
  }

  /**
   * Whether any replica can serve this request. False if the check fails, as on a limit, so that the request goes
   * to the caller's own replica.
   */
  canRunOnAnyReplica(scope: ClientScope, request: Request): Promise<boolean> {
    const holdsState = (route: Route): boolean =>
      this.features.hooks.some((each) => each.holdsState?.(scope.caller, route));
    return canRunOnAnyReplica(request, () => this.views.onDemandViewOf(scope), holdsState).catch(() => false);
  }

  describe(client: Client): Promise<Description> {
    return describe(this.views.of(client), this.config.limits, hooksNamed(this.features.hooks, "extensions"));
  }

  /** From now until it leaves, the client hears of list changes and of what its servers say outside calls. Throws past a limit. */
  join(client: Client): void {
    this.ownWindow?.askForRoots(client);
    this.views.join(client);
  }

  leave(client: Client): void {
    for (const each of this.features.hooks) each.clientLeft?.(client);
    this.views.leave(client);
  }

  /** For a session whose caller has new groups or claims. Its subscriptions end. Throws past a limit. */
  callerChanged(client: Client): void {
    for (const each of this.features.hooks) each.clientLeft?.(client);
    this.views.callerChanged(client);
  }

  logLevelChanged(client: Client): void {
    for (const { supervisor } of this.views.of(client).instances.values()) {
      if (client.logLevel) supervisor.connection?.setLogLevel?.(client.logLevel);
    }
  }

  rootsChanged(client: Client): void {
    this.ownWindow?.askForRoots(client);
    this.announceRoots(client);
  }

  private announceRoots(client: Client): void {
    for (const { server, supervisor } of this.views.of(client).instances.values()) {
      if (server.config.roots === "client") supervisor.connection?.rootsChanged?.();
    }
  }

  /** Ends every server. Calls that are still open fail, and are audited. */
  close(): Promise<void> {
    this.closed ??= (async () => {
      clearInterval(this.sweeper);
      const ended = Promise.all([this.pipeline.close(), this.pool.close()]);
      this.closer.abort(new Error("The gateway is shutting down."));
      await ended;
      await this.audit.written();
      this.audit.close();
      await Promise.all(this.features.hooks.map((each) => each.stop?.()));
    })();
    return this.closed;
  }

  private readonly dispatch = (call: Call): Promise<Outcome> => {
    try {
      return this.dispatcher.dispatch(call, this.views.of(call.client)).catch(failureOf);
    } catch (thrown) {
      return Promise.resolve(failureOf(thrown));
    }
  };

  /** Hands the snapshot to each part. */
  private configure(): void {
    const { snapshot } = this;
    const { config, disclosure } = snapshot;
    this.audit.configure({ config, disclosure, retain: config.audit.retain, rotateSize: config.audit.rotateSize });
    this.features.configure(snapshot);
    this.views.configure(snapshot, this.features.hooks);
    clearInterval(this.sweeper);
    this.sweeper = setInterval(() => this.sweep(), Math.min(config.limits.instanceIdle / 4, LONGEST_SWEEP_MS)).unref();
  }

  private installHooks(hooks: readonly Hooks[]): void {
    const [messages, texts] = [hooksNamed(hooks, "serverMessage"), hooksNamed(hooks, "serverText")];
    const [prepare] = hooksNamed(hooks, "prepareServerMessage");
    this.pool.redactWith({
      message: (params) => messages.reduce((rest, hook) => hook(rest), params),
      // A later hook gets what this one returns, so only the first can work ahead. If that fails, `message` does the work.
      prepare: (params) => prepare?.(params)?.catch(() => {}),
      scrub: (text) => texts.reduce((rest, hook) => hook(rest), text),
    });
    this.pipeline.configure(hooks);
    this.dispatcher.configure(hooks, this.snapshot.catalog.reserved);
  }

  private sweep(): void {
    this.pool.stopIdle();
    this.pool.startWanted();
    this.views.sweep();
    for (const each of this.features.hooks) each.sweep?.();
  }

  private async metricFamilies(): Promise<MetricFamily[]> {
    const flag = (name: string, help: string, on: unknown): MetricFamily => family("gauge", name, help, on ? 1 : 0);
    return [
      flag("manifold_audit_log_failing", "1 while the audit log cannot be written.", this.audit.failure),
      flag("manifold_config_last_reload_successful", "0 after a refused reload.", !this.reloadRefused),
      flag("manifold_redis_down", "1 while a replica cannot reach cluster.redis.", this.store?.down),
      flag("manifold_config_differs", "1 while another replica has another config.", this.store?.differing.length),
      ...(await Promise.all(this.features.hooks.map((each) => each.metrics?.() ?? []))).flat(),
    ];
  }
}
