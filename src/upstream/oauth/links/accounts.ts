import { isDeepStrictEqual } from "node:util";
import { Namespace } from "../../../catalog/names.ts";
import type { Config, ServerConfig } from "../../../config/types.ts";
import { atOnce } from "../../../json/pieces.ts";
import { type Caller, isOperator } from "../../../protocol/client.ts";
import { messageOf } from "../../../protocol/errors.ts";
import type { Storage } from "../../../state/records/sealed.ts";
import { log } from "../../../telemetry/log.ts";
import { withTimeout } from "../../../util/timeout.ts";
import type { LoginStore } from "../login-store.ts";
import { CLOSE_WAIT_MS } from "../operator-login.ts";
import {
  acceptsIssuer,
  type Changes,
  LinkRecords,
  type LinkStatus,
  linkable,
  ownerOf,
  serverKey,
  statusOf,
} from "./records.ts";

const POLL_MS = 500;
const READ_MS = 2000;

/** What a process keeps of a link while its caller is here. It holds no token. */
export interface LinkState {
  readonly owner: string;
  /** Each linking has its own. It is empty while the store cannot be read. */
  readonly id: string;
  readonly issuer?: string;
  readonly status: LinkStatus;
}

interface Known {
  readonly who: string;
  /** By `serverKey`. Undefined until the first read has ended. */
  links: Map<string, LinkState> | undefined;
  reading: Promise<void>;
  failed: boolean;
}

/** The linked accounts of the callers that this process serves, kept up to date. Of other callers it holds nothing. */
export class Accounts {
  /** Called when a caller's links have changed, and with no caller when a server first asks for one. */
  onChange: ((who: string | undefined) => void) | undefined;
  /** The stores that are refreshing a token, or hold one that they could not write. */
  readonly writing = new Map<LoginStore, Promise<unknown>>();
  readonly records: LinkRecords;
  readonly storage: Storage;
  config: Config;
  private readonly known = new Map<string, Known>();
  /** The keys of the servers that have refused a request without a token. */
  private readonly challenging = new Set<string>();
  private changes: Changes | undefined;
  private poller: NodeJS.Timeout | undefined;
  private failing = false;
  private serving: boolean;

  constructor(storage: Storage, config: Config, serving: boolean) {
    this.storage = storage;
    this.records = new LinkRecords(storage);
    this.config = config;
    this.serving = serving;
  }

  /** Starts to follow a caller's links. Returns what to wait for if they are not known yet. It never rejects. */
  load(caller: Caller): Promise<void> | undefined {
    if (!this.serving || isOperator(caller) || !this.config.servers.some(linkable)) return undefined;
    const owner = this.ownerOf(caller.id);
    const known = this.known.getOrInsertComputed(owner, () => {
      const fresh: Known = { who: caller.id, links: undefined, reading: Promise.resolve(), failed: false };
      fresh.reading = this.read(owner, fresh);
      return fresh;
    });
    this.poller ??= setTimeout(() => void this.poll(), 0).unref();
    return known.links ? undefined : known.reading;
  }

  linkOf(caller: Caller, server: ServerConfig): LinkState | undefined {
    const links = isOperator(caller) ? undefined : this.known.get(this.ownerOf(caller.id))?.links;
    const launch = links?.size ? linkable(server) : undefined;
    const link = launch && links?.get(serverKey(launch));
    return launch && link?.issuer && !acceptsIssuer(launch, link.issuer) ? undefined : link;
  }

  ownerOf(who: string): string {
    return ownerOf(who, this.config.auth);
  }

  /** Whether a server is known to want OAuth. */
  wantsLogin(server: ServerConfig): boolean {
    const launch = linkable(server);
    return launch !== undefined && (launch.oauth !== undefined || this.challenging.has(serverKey(launch)));
  }

  noteChallenge(server: ServerConfig): void {
    const launch = linkable(server);
    if (!launch || this.wantsLogin(server)) return;
    this.addChallenging(serverKey(launch));
    // A server may list its tools to anybody, so the replica that owns the caller may not have been refused itself.
    if (this.serving && this.config.cluster)
      this.records.announceChallenge(serverKey(launch)).catch((error) => this.report(error));
  }

  /** The name of the tool that links an account. It has a prefix even where the server's own tools have none. */
  connectTool({ name, prefix }: ServerConfig): string {
    return atOnce(new Namespace({ name, prefix: prefix || name }, this.config).assign([{ own: "connect" }])).join();
  }

  /** Reads a caller's links again, if that caller is here. Never rejects. */
  async reload(owner: string): Promise<void> {
    const known = this.known.get(owner);
    if (!known) return;
    known.reading = known.reading.then(() => this.read(owner, known));
    await known.reading;
  }

  forgetAllBut(callers: ReadonlySet<string | undefined>): void {
    for (const [owner, { who }] of this.known) if (!callers.has(who)) this.known.delete(owner);
  }

  /** A refresh under way has spent its token, so the link is lost unless the new one gets stored. */
  async close(): Promise<void> {
    this.serving = false;
    clearTimeout(this.poller);
    const stored = [...this.writing].map(([store, update]) => update.then(() => store.flush()));
    if (stored.length > 0) await withTimeout(Promise.all(stored), { milliseconds: CLOSE_WAIT_MS, message: false });
  }

  private addChallenging(key: string): void {
    if (this.challenging.size < this.challenging.add(key).size) this.onChange?.(undefined);
  }

  private async read(owner: string, known: Known): Promise<void> {
    const before = known.links;
    try {
      const links = Object.entries(await withTimeout(this.records.all(owner), { milliseconds: READ_MS }));
      known.links = new Map(
        links.map(([key, link]) => [
          key,
          { owner, id: link.login.id, issuer: link.login.metadata.issuer, status: statusOf(link) },
        ]),
      );
      known.failed = false;
    } catch (error) {
      this.report(error);
      known.failed = true;
      // The caller may have an account wherever anybody has, and must not act as the operator in its place.
      known.links ??= new Map(this.changes?.servers.map((key) => [key, { owner, id: "", status: "linked" }]));
    }
    if (this.serving && before && !isDeepStrictEqual(before, known.links)) this.onChange?.(known.who);
  }

  private async poll(): Promise<void> {
    try {
      const last = this.changes?.recent.at(-1)?.id;
      const isFirst = !this.changes;
      this.changes = await this.records.readChanges();
      const { recent } = this.changes;
      const seen = recent.findIndex(({ id }) => id === last);
      const missedSome = seen < 0 && recent.at(-1)?.id !== last;
      const changed = new Set(recent.slice(seen + 1).map(({ owner }) => owner));
      for (const { challenged } of isFirst ? [] : recent.slice(seen + 1))
        if (challenged) this.addChallenging(challenged);
      for (const store of this.writing.keys()) void store.flush();
      const due = [...this.known].filter(([owner, { failed }]) => missedSome || failed || changed.has(owner));
      for (const [owner] of due) await this.reload(owner);
      this.failing &&= due.some(([, { failed }]) => failed);
    } catch (error) {
      this.report(error);
    }
    if (this.serving) this.poller = setTimeout(() => void this.poll(), POLL_MS).unref();
  }

  private report(error: unknown): void {
    if (!this.failing && this.serving) log.warn(`Linked accounts cannot be read: ${messageOf(error)}`);
    this.failing = true;
  }
}
