import { readFileSync, statSync, unwatchFile, watchFile } from "node:fs";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { ConfigError } from "../config/error.ts";
import { withoutBlocking } from "../config/pipes.ts";
import type { Config } from "../config/types.ts";
import { accessOf, readAccess, type WrittenAccess } from "../config/written-access.ts";
import type { Gateway } from "../gateway/gateway.ts";
import { messageOf } from "../protocol/errors.ts";
import { log } from "../telemetry/log.ts";
import { requirePassingTests, takeSnapshot } from "./config.ts";

/** Polling by path sees what `fs.watch` misses: a save by rename, a swapped symlink, a network folder. */
const POLL = { interval: 250, persistent: false };
/** Half of a file can be a valid config without its deny rules, so a file must stay the same this long. */
const QUIET_MS = 150;

/** Settings that are bound to a socket or a file that is open. */
const NEEDS_RESTART: Record<string, (config: Config) => unknown> = {
  "http.host": ({ http }) => http.host,
  "http.port": ({ http }) => http.port,
  "http.trustProxy": ({ http }) => http.trustProxy,
  "whether http.tls is set": ({ http }) => http.tls !== undefined,
  "audit.dir": ({ audit }) => audit.dir,
  "audit.hmacKey": ({ audit }) => audit.hmacKey,
  "audit.stdout": ({ audit }) => audit.stdout,
  cluster: ({ cluster }) => [cluster?.redis, cluster?.advertise],
};

/** A front end that has a part in a reload. */
export interface Reloadable {
  /** Checks a new config, and returns what puts it into effect. It throws to refuse the config. */
  prepare(config: Config): Promise<() => void>;
  /** Takes away the access that a refused config removes. */
  revokeAllBut(access: WrittenAccess): void;
}

interface ConfigFile {
  load(): Config;
  env: NodeJS.ProcessEnv | undefined;
}

/** Reloads the config when one of its files changes, or on request. A refused config only takes access away. */
export class Reloader {
  private watched: readonly string[] = [];
  private queue = Promise.resolve();
  private queued = false;
  private readonly stopping = new AbortController();
  private readonly gateway: Gateway;
  private readonly file: ConfigFile;
  private readonly front: Reloadable | undefined;

  constructor(gateway: Gateway, file: ConfigFile, front?: Reloadable) {
    this.gateway = gateway;
    this.file = file;
    this.front = front;
    this.watch(gateway.config.files);
  }

  [Symbol.dispose](): void {
    this.stopping.abort();
    this.watch([]);
  }

  /** Resolves once the files, as they are now, have been taken up or refused. */
  readonly request = (): Promise<void> => {
    if (this.queued || this.watched.length === 0) return this.queue;
    this.queued = true;
    this.queue = this.queue.then(() => this.reload());
    return this.queue;
  };

  private watch(files: readonly string[]): void {
    for (const file of this.watched) if (!files.includes(file)) unwatchFile(file, this.request);
    const added = files.filter((file) => !this.watched.includes(file));
    for (const file of added) watchFile(file, POLL, this.request);
    this.watched = files;
    // A file may have changed between being read and being watched.
    if (added.length > 0) void this.request();
  }

  private async reload(): Promise<void> {
    const { gateway } = this;
    await this.quiet().catch(() => {});
    this.queued = false;
    if (this.stopping.signal.aborted) return;
    let config: Config | undefined;
    try {
      const before = gateway.config;
      config = await withoutBlocking(() => this.file.load(), this.stopping.signal);
      if (gateway.reloadRefused === undefined && isDeepStrictEqual(config, before)) return;
      const snapshot = await takeSnapshot(config);
      await requirePassingTests(snapshot);
      const apply = await this.front?.prepare(config);
      if (this.stopping.signal.aborted) return;
      gateway.reconfigure(snapshot);
      apply?.();
      gateway.reloadRefused = undefined;
      this.watch(config.files);
      log.info("Reloaded the config.", { hash: config.hash.slice(0, 12) });
      for (const [name, read] of Object.entries(NEEDS_RESTART)) {
        if (!isDeepStrictEqual(read(config), read(before)))
          log.warn(`The change to ${name} takes effect at the next start.`);
      }
    } catch (error) {
      if (this.stopping.signal.aborted) return;
      this.front?.revokeAllBut(config ? accessOf(config.auth, config.policy.rules) : await this.writtenAccess());
      if (this.stopping.signal.aborted) return;
      // Its folder would crowd the problem out of a table's cell.
      const reason = messageOf(error).replaceAll(gateway.config.path, basename(gateway.config.path));
      gateway.reloadRefused = reason;
      const named = config?.files ?? (error instanceof ConfigError ? error.files : []);
      this.watch([...new Set([...gateway.config.files, ...named])]);
      log.error(`The config was not reloaded, and the previous one stays in force. ${messageOf(error)}`);
      gateway.audit.event("reload", { accepted: false, config: gateway.config.hash, reason });
    }
  }

  private writtenAccess(): Promise<WrittenAccess> {
    return withoutBlocking(() => readAccess(this.gateway.config.path, this.file.env), this.stopping.signal);
  }

  private async quiet(): Promise<void> {
    for (let before = this.contents(); ;) {
      await sleep(QUIET_MS, undefined, { signal: this.stopping.signal });
      const now = this.contents();
      if (isDeepStrictEqual(now, before)) return;
      before = now;
    }
  }

  private contents(): (Buffer | undefined)[] {
    return this.watched.map((file) => {
      try {
        // Reading a pipe would empty it, or never end.
        return statSync(file).isFile() ? readFileSync(file) : undefined;
      } catch {
        return undefined;
      }
    });
  }
}
