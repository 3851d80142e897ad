import { realpathSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { OwnProcess } from "../admin/own-process.ts";
import type * as api from "../api.ts";
import { checkProfile } from "../catalog/profile.ts";
import { UsageError } from "../config/error.ts";
import type { Config } from "../config/types.ts";
import type { FrontEnd } from "../downstream/front-end.ts";
import { StdioFrontEnd } from "../downstream/stdio.ts";
import { Gateway } from "../gateway/gateway.ts";
import type { Snapshot } from "../gateway/snapshot.ts";
import { stateDir } from "../state/folder.ts";
import type { SharedStore } from "../state/shared-store.ts";
import { log } from "../telemetry/log.ts";
import { ANCESTORS } from "../upstream/connectors/stdio/environment.ts";
import type { Mode } from "../upstream/pool/mode.ts";
import { loadConfig, requirePassingTests, takeSnapshot } from "./config.ts";
import { FEATURES } from "./features.ts";
import { type Reloadable, Reloader } from "./reload.ts";

const CLOSED = "This gateway has been closed. Make another with createGateway.";

type Environment = Pick<api.GatewayOptions, "plugins" | "stateDir" | "env">;

/** A gateway with its front end, admin side and reloading: what `createGateway` returns, and what the commands run. */
export class Runtime implements api.Gateway {
  private readonly closeBegun = Promise.withResolvers<void>();
  /** Resolves when `close` is first called. */
  readonly closing = this.closeBegun.promise;
  private readonly first: Snapshot;
  private readonly environment: Environment;
  /** All that has been started. It is stopped in reverse order. */
  private resources: AsyncDisposableStack | undefined;
  private starting: Promise<unknown> | undefined;
  private closed: Promise<void> | undefined;
  private readonly forced = new AbortController();
  private running: Gateway | undefined;
  private reloader: Reloader | undefined;

  /**
   * Throws a `ConfigError` if some part of the config does not compile, or a policy test fails. A command that is
   * `inspecting` makes no calls, and must work so that it can show why a test fails.
   */
  static async create(config: Config, environment: Environment = {}, { inspecting = false } = {}): Promise<Runtime> {
    const snapshot = await takeSnapshot(withPlugins(config, environment));
    if (!inspecting) await requirePassingTests(snapshot);
    return new Runtime(snapshot, environment);
  }

  private constructor(first: Snapshot, environment: Environment) {
    this.first = first;
    this.environment = environment;
  }

  /** The core, once the gateway serves. */
  get gateway(): Gateway {
    if (!this.running) throw new UsageError("The gateway is not serving. Call listen() or stdio() first.");
    return this.running;
  }

  listen(options: api.ListenOptions = {}): Promise<api.Listening> {
    return this.start(async (resources) => {
      const { config } = this.first;
      const { HttpService, checkAccess } = await import("./http.ts");
      const http = { ...config.http, host: options.host ?? config.http.host, port: options.port ?? config.http.port };
      checkAccess(config, http.host);
      const cluster = config.cluster && (await (await import("../cluster/cluster.ts")).Cluster.join(config.cluster));
      resources.defer(() => cluster?.leave());
      const own = await this.open(resources, "serve", cluster);
      // A script may run `manifold status` as soon as the gateway listens.
      await own.openControlSocket();
      const service = await HttpService.create(own, http, cluster);
      resources.defer(() => this.drain(service.front));
      const listening = await service.listen();
      this.run(resources, service);
      if (this.closed) throw new UsageError(CLOSED);
      return listening;
    });
  }

  async stdio({ input = process.stdin, output = process.stdout, profile }: api.StdioOptions = {}): Promise<void> {
    const front = await this.start(async (resources) => {
      const { config } = this.first;
      checkProfile(profile, config);
      const own = await this.open(resources, "stdio");
      // Not awaited, so that it does not delay the client's first response.
      void own.openControlSocket();
      if (config.audit.stdout) {
        log.warn(
          "audit.stdout is ignored under `manifold stdio`, where stdout carries MCP. Use `manifold audit tail`.",
        );
      }
      const front = new StdioFrontEnd(own.gateway, input, output, profile);
      resources.defer(() => this.drainStdio(front));
      this.run(resources);
      return front;
    });
    await front.finished;
    await this.close();
  }

  /** Opens the core with no front end, for a command that asks it something and ends. */
  forCommand(): Promise<OwnProcess> {
    return this.start((resources) => this.open(resources, "command"));
  }

  async reload(): Promise<void> {
    const { gateway } = this;
    if (gateway.config.files.length === 0)
      throw new UsageError("The config is not a file, so it cannot be read again.");
    await this.reloader?.request();
    if (this.closed) throw new UsageError(CLOSED);
    if (gateway.reloadRefused !== undefined) throw new Error(gateway.reloadRefused);
  }

  close({ force = false } = {}): Promise<void> {
    if (force) this.forced.abort();
    this.closeBegun.resolve();
    this.closed ??= Promise.allSettled([this.starting]).then(() => this.resources?.disposeAsync());
    return this.closed;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** If `work` fails, what it had started is stopped, and the gateway may be started again. */
  private async start<T>(work: (resources: AsyncDisposableStack) => Promise<T>): Promise<T> {
    if (this.closed) throw new UsageError(CLOSED);
    if (this.starting) throw new UsageError("This gateway is serving already. Make another with createGateway.");
    const resources = new AsyncDisposableStack();
    const starting = work(resources).catch(async (error) => {
      await resources.disposeAsync();
      this.starting = this.running = undefined;
      throw error;
    });
    this.resources = resources;
    this.starting = starting;
    return starting;
  }

  private async open(resources: AsyncDisposableStack, mode: Mode, store?: SharedStore): Promise<OwnProcess> {
    const { config } = this.first;
    const folder = resolve(this.environment.stateDir ?? stateDir());
    const setup = { features: FEATURES, mode, stateDir: folder, ancestors: ancestorsOf(config), store };
    for (const warning of config.warnings) log.warn(warning);
    const gateway = await Gateway.open(this.first, setup);
    const own = new OwnProcess(gateway);
    resources.defer(() => own.close());
    resources.defer(() => gateway.close());
    this.running = gateway;
    return own;
  }

  /** Starts the eager servers, and follows the config's files. */
  private run(resources: AsyncDisposableStack, front?: Reloadable): void {
    const { gateway, environment } = this;
    gateway.warm();
    const load = (): Config => withPlugins(loadConfig(gateway.config.path, environment.env), environment);
    this.reloader = resources.use(new Reloader(gateway, { load, env: environment.env }, front));
  }

  /** A call's next round comes on stdin, so that is read on for up to half the drain while one is expected. */
  private async drainStdio(front: StdioFrontEnd): Promise<void> {
    const { gateway } = this;
    const { drain } = gateway.config.limits;
    const began = performance.now();
    const gone = front.finished.then(() => true);
    while (gateway.features.expectsRounds && !this.forced.signal.aborted && performance.now() < began + drain / 2) {
      if (await Promise.race([gone, sleep(10, false)])) break;
    }
    await this.drain(front, began);
  }

  /** Lets open requests finish for `limits.drain`, and then ends every server. */
  private async drain(front: FrontEnd, began = performance.now()): Promise<void> {
    const { gateway } = this;
    const deadline = began + gateway.config.limits.drain;
    front.stopAccepting();
    while (front.openRequests > 0 && !this.forced.signal.aborted && performance.now() < deadline) await sleep(10);
    await gateway.close();
    await front.close(this.forced.signal);
  }
}

function withPlugins(config: Config, { plugins = [] }: Environment): Config {
  return { ...config, plugins: [...config.plugins, ...plugins.map((given) => ({ given }))] };
}

/** The configs of the gateways that this one runs under, and its own. Throws if it would launch itself without end. */
function ancestorsOf({ path, files }: Config): string {
  const ancestors = process.env[ANCESTORS]?.split(delimiter) ?? [];
  const self = files.length > 0 ? [realpathSync(path)] : [];
  if (self.some((file) => ancestors.includes(file))) {
    throw new UsageError(`${path} lists this gateway among its own servers. Remove that entry.`);
  }
  return [...ancestors, ...self].join(delimiter);
}
