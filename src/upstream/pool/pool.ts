import { join } from "node:path";
import type { Project } from "../../config/project.ts";
import type { Config } from "../../config/types.ts";
import type { Storage } from "../../state/records/sealed.ts";
import { Lifetime } from "../lifetime.ts";
import { pruneCache } from "../lists/cached-lists.ts";
import { Accounts } from "../oauth/links/accounts.ts";
import { ownPathsOf } from "../own-paths.ts";
import type { PoolContext } from "./context.ts";
import { EarlyStarts } from "./early-starts.ts";
import type { Instance } from "./instance.ts";
import type { ProjectSource } from "./instance-launch.ts";
import type { Mode } from "./mode.ts";
import { Server } from "./server.ts";

/** How long a window keeps a server that was started only for its lists. */
const ONLY_LISTED_IDLE_MS = 20_000;

export type PoolOptions = Pick<PoolContext, "mode" | "stateDir" | "ancestors">;

/** Every configured server, in the config's order. */
export class Pool {
  servers: Server[];
  readonly accounts: Accounts;
  private readonly lifetime = new Lifetime();
  private readonly context: PoolContext;
  private readonly mode: Mode;

  constructor(
    config: Config,
    { mode, stateDir, ancestors, storage }: PoolOptions & { storage: Storage },
    window: ProjectSource,
    onListFetched?: () => void,
  ) {
    this.mode = mode;
    this.accounts = new Accounts(storage, config, mode === "serve");
    this.context = {
      accounts: this.accounts,
      limits: config.limits,
      auth: config.auth,
      mode,
      stateDir,
      ancestors,
      ownPaths: ownPathsOf(config, stateDir),
      window,
      onListFetched,
      cacheDir: join(stateDir, "cache"),
      processes: new Set(),
      links: new Set(),
      earlyStarts: new EarlyStarts(this.lifetime),
      lifetime: this.lifetime,
    };
    this.servers = config.servers.map((settings) => new Server(settings, this.context));
    this.lifetime.after(0, () => pruneCache(this.context.cacheDir));
  }

  get project(): Project {
    return this.context.window.project;
  }

  configure(config: Config): void {
    const before = new Map(this.servers.map((server) => [server.config.name, server]));
    this.accounts.config = config;
    this.context.limits = config.limits;
    this.context.auth = config.auth;
    this.context.ownPaths = ownPathsOf(config, this.context.stateDir);
    this.servers = config.servers.map((settings) => {
      const server = before.get(settings.name) ?? new Server(settings, this.context);
      if (!before.delete(settings.name)) server.startedByReload = settings.start !== "lazy";
      server.configure(settings);
      return server;
    });
    for (const removed of before.values()) void removed.stop();
  }

  redactWith(redactor: PoolContext["redactor"]): void {
    this.context.redactor = redactor;
  }

  /** Starts, all at once, the servers that should not wait for their first use. */
  warm(): void {
    for (const server of this.servers) {
      const { start, required } = server.config;
      const startsNow = start === "eager" || required;
      if (this.mode === "stdio") {
        // By then a prompt client has said what it can do, and its instances have taken over.
        if (startsNow) this.context.earlyStarts.add(() => server.spawn());
      } else if (!server.healthy && (startsNow || start === "auto")) server.startSpare({ unlessCached: !startsNow });
    }
  }

  /** Stops, for good, the instances that no view has. */
  dropUnseen(): void {
    for (const server of this.servers) {
      for (const instance of [...server.instances]) if (instance.viewers.size === 0) void server.drop(instance);
    }
  }

  /** The instances that use a linked account. */
  get linked(): Instance[] {
    return this.servers.flatMap(({ instances }) => [...instances].filter(({ link }) => link));
  }

  /** Stops the instances that nobody has used for `limits.instanceIdle`. */
  stopIdle(): void {
    for (const server of this.servers) {
      for (const instance of [...server.instances]) if (this.isIdle(instance)) instance.stopForNow();
    }
  }

  /** Retries the starts that no call would: those that `limits.instances` refused, and those of required servers. */
  startWanted(): void {
    for (const server of this.servers) {
      if (this.mode === "serve" && server.config.required && !server.healthy) server.startSpare();
      for (const instance of server.instances) if (instance.startRefused && instance.attended) instance.start();
    }
  }

  /** Ends every connection, process and timer now, whatever is open on it. */
  async close(): Promise<void> {
    const stops = this.servers.map((server) => server.stop());
    await Promise.all([...stops, this.accounts.close(), ...[...this.context.links].map((link) => link.close())]);
    await this.lifetime.close();
  }

  private isIdle({ server, supervisor, viewers, usedAt, used, busy, hasClients, lists }: Instance): boolean {
    const { instanceIdle } = this.context.limits;
    const onlyListed = this.mode === "stdio" && server.config.start === "auto" && !used && lists.list("tools");
    const limit = onlyListed ? Math.min(instanceIdle, ONLY_LISTED_IDLE_MS) : instanceIdle;
    if (busy || supervisor.isStarting || performance.now() - usedAt < limit) return false;
    // Readiness depends on a required server, so it goes on being tried even when nobody calls.
    if (server.config.required && !server.healthy) return false;
    // A remote server changes whether or not it is used, and listening to it costs no process.
    if (!server.connector.runsProcess && hasClients && lists.announcesChanges) return false;
    if (onlyListed && supervisor.state === "ready") return true;
    // A lone client must not lose its server's state by pausing, any more than it would without a gateway.
    return this.mode === "serve" || server.config.start === "lazy" || viewers.size === 0;
  }
}
