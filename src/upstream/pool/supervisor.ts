import { GatewayError, messageOf } from "../../protocol/errors.ts";
import { log } from "../../telemetry/log.ts";
import type { ServerState } from "../../telemetry/metrics.ts";
import type { Connection } from "../connection.ts";
import type { Handshake } from "../handshake.ts";
import type { ServerContext } from "../transport.ts";

const FIRST_BACKOFF_MS = 250;
const LONGEST_BACKOFF_MS = 30_000;
/** After this many failures in a row, calls stop waiting for the server. */
const GIVE_UP_AFTER = 5;
/** A server that stays up this long has recovered. */
const STABLE_MS = 10_000;
/** A call to a failed server brings the next attempt forward, but not to sooner than this after the last. */
const EARLY_RETRY_MS = 2000;

export interface Supervised {
  readonly server: ServerContext;
  /** Resolves when an earlier process of this server has had time to release ports and locks. */
  predecessorGone(): Promise<void> | undefined;
  /** Returns the refusal if `limits.instances` is reached. */
  admit(): GatewayError | undefined;
  handshake(): Handshake;
  connected(connection: Connection, again: boolean): void;
  stateChanged(): void;
}

/** Keeps one instance connected: starts it, restarts it with back-off, and lets others wait for the result. */
export class Supervisor {
  state: ServerState = "idle";
  since = Date.now();
  /** When it last left `idle`, on the clock of `performance.now`. */
  startedAt = 0;
  connection: Connection | undefined;
  failure: GatewayError | undefined;
  /** Failures since the server last showed that it works. */
  failures = 0;

  private everReady = false;
  private attempt: Handshake | undefined;
  private failedAt = 0;
  private retry: NodeJS.Timeout | undefined;
  /** Counts attempts and stops, so that a superseded attempt does nothing. */
  private generation = 0;
  private readonly waiters = new Set<() => void>();
  private readonly instance: Supervised;

  constructor(instance: Supervised) {
    this.instance = instance;
  }

  get isStarting(): boolean {
    return this.state === "starting" || this.state === "restarting";
  }

  start(): void {
    if (this.state === "idle") {
      this.startedAt = performance.now();
      this.enter("starting");
    } else if (this.state !== "failed" || !this.retry || performance.now() - this.failedAt < EARLY_RETRY_MS) return;
    void this.connect();
  }

  /** Calls `waiter` once the server is up, has failed, or is stopped. Returns the function that stops waiting. */
  whenSettled(waiter: () => void): () => void {
    this.waiters.add(waiter);
    return () => this.waiters.delete(waiter);
  }

  /** Lets open calls finish, and takes no more. */
  async stop(): Promise<void> {
    const gone = this.release();
    this.enter("idle");
    await gone;
  }

  /** Starts afresh with the current settings. Calls that arrive meanwhile wait. */
  async restart(): Promise<void> {
    if (this.state === "idle") return;
    const gone = this.release();
    this.startedAt = performance.now();
    this.enter("starting");
    // Deferred, so that the caller can first set `gone` as the predecessor to wait for.
    const { generation } = this;
    queueMicrotask(() => generation === this.generation && void this.connect());
    await gone;
  }

  private async release(): Promise<void> {
    const { attempt, connection } = this;
    this.generation++;
    clearTimeout(this.retry);
    this.retry = this.attempt = this.connection = this.failure = undefined;
    this.failures = 0;
    this.everReady = false;
    await (connection ? connection.link.retire() : attempt?.abandon());
  }

  private async connect(): Promise<void> {
    const generation = ++this.generation;
    clearTimeout(this.retry);
    this.retry = undefined;
    await this.instance.predecessorGone();
    if (generation !== this.generation) return;
    try {
      this.attempt = this.instance.handshake();
      const connection = await this.attempt.run();
      // A failed instance gave up its place under `limits.instances`, and another may have taken it.
      if (generation === this.generation && this.state === "failed" && this.instance.admit()) void this.stop();
      if (generation === this.generation) this.ready(connection);
      else void connection.link.close();
    } catch (thrown) {
      if (generation !== this.generation) return;
      this.failed(startFailure(this.instance.server, thrown));
      this.report(this.failure);
    }
  }

  private ready(connection: Connection): void {
    const again = this.everReady;
    this.connection = connection;
    this.attempt = this.failure = undefined;
    this.everReady = true;
    this.instance.connected(connection, again);
    this.enter("ready");
    const readyAt = performance.now();
    void connection.link.expiry.then(async (reason) => {
      if (this.connection !== connection) return;
      if (performance.now() - readyAt > STABLE_MS) this.failures = 0;
      this.connection = undefined;
      this.failed(reason);
      await connection.link.retire();
      // A process is known to be gone before its exit code and last output are.
      const detailed = connection.link.transport.streamsPerRequest ? reason : await connection.link.closure;
      if (this.failure === reason) this.failure = detailed;
      this.report(detailed);
    });
  }

  private failed(reason: GatewayError): void {
    const backoff = this.everReady && this.failures === 0 ? 0 : FIRST_BACKOFF_MS * 2 ** Math.max(0, this.failures - 1);
    this.failure = reason;
    this.failedAt = performance.now();
    this.failures++;
    this.retry = setTimeout(() => void this.connect(), Math.min(backoff, LONGEST_BACKOFF_MS));
    this.enter(this.everReady && this.failures < GIVE_UP_AFTER ? "restarting" : "failed");
  }

  /** Warns at the first failure and on giving up, not at every retry. */
  private report(reason: GatewayError | undefined): void {
    const level = this.failures <= 1 || this.failures === GIVE_UP_AFTER ? "warn" : "debug";
    if (reason) log[level](reason.withDiagnosis, { server: this.instance.server.config.name });
  }

  private enter(state: ServerState): void {
    if (state !== this.state) this.since = Date.now();
    this.state = state;
    this.instance.stateChanged();
    if (this.isStarting) return;
    const waiters = [...this.waiters];
    this.waiters.clear();
    for (const waiter of waiters) waiter();
  }
}

function startFailure(server: ServerContext, thrown: unknown): GatewayError {
  if (!(thrown instanceof GatewayError)) {
    // The system refuses some launches outright: a working folder that is a file, or arguments that are too long.
    const message = `Server "${server.config.name}" could not be started.`;
    return new GatewayError("unavailable", message, { diagnosis: server.scrub(messageOf(thrown)), cause: "launch" });
  }
  const { diagnosis, status, cause } = thrown.details;
  const message = cause === "exit" ? `${thrown.message.slice(0, -1)} while starting.` : thrown.message;
  return new GatewayError("unavailable", message, { diagnosis, status, cause });
}
