import { messageOf } from "../../protocol/errors.ts";
import { extensionOf, LIST_KINDS, LISTS, type ListKind } from "../../protocol/lists.ts";
import { log } from "../../telemetry/log.ts";
import { Timeout } from "../../util/timeout.ts";
import type { Connection, ServerInfo } from "../connection.ts";
import type { ServerContext } from "../transport.ts";
import type { CachedLists } from "./cached-lists.ts";
import { EMPTY_LIST, fetchList, type List, offers } from "./listing.ts";

/** The least time between two fetches of one list, however often the server announces changes. */
const REFETCH_GAP_MS = 100;
/** A server that announces no changes is asked again when a client lists, but no more often than this. */
const UNANNOUNCED_FRESH_MS = 1000;
const RETRY_MS = 5000;
const LONG_LIST_BYTES = 256 * 1024;
/** How long anything waits for a list that it could do without. */
export const REFRESH_WAIT_MS = 1000;

interface Fetch {
  done?: Promise<void>;
  /** The server announced another change after this fetch began. */
  again: boolean;
}

export interface ListsOwner {
  readonly server: ServerContext;
  readonly cached: CachedLists;
  /** Does ahead, while other calls run, what taking up a long list would do at once. */
  prepareList(kind: ListKind, list: List): Promise<void>;
  /** `first` is true when the list was unknown until now. */
  listReplaced(kind: ListKind, first: boolean): void;
  cachedListChanged(kind: ListKind, first: boolean): void;
}

/** What one instance offers now. It outlives connections: a server that is down keeps its tools and its routes. */
export class ServerLists {
  /** Once the server has had a call or a client's answer, its lists may depend on that caller. */
  personal = false;
  /** Why each list could not be fetched, the last time that it could not. */
  readonly failures: Partial<Record<ListKind, unknown>> = {};
  private firstLists: PromiseWithResolvers<unknown> | undefined;
  private connection: Connection | undefined;
  private ownInfo: ServerInfo | undefined;
  private readonly own: Partial<Record<ListKind, List>> = {};
  private readonly fetches = new Map<ListKind, Fetch>();
  private readonly cancelRetry: Partial<Record<ListKind, () => void>> = {};
  private readonly owner: ListsOwner;

  constructor(owner: ListsOwner) {
    this.owner = owner;
  }

  get info(): ServerInfo | undefined {
    return this.ownInfo ?? this.owner.cached.info;
  }

  /** `undefined` while it is unknown. */
  list(kind: ListKind): List | undefined {
    const { info } = this;
    if (info && !offers(info, kind)) return EMPTY_LIST;
    return this.own[kind] ?? (this.owner.cached.holds(kind) ? this.owner.cached.lists[kind] : undefined);
  }

  /** Whether the server says when this list changes. */
  announces(kind: ListKind): boolean {
    return this.info?.capabilities.get(LISTS[kind].primitive)?.get("listChanged")?.isTrue ?? false;
  }

  /** Whether the server may announce changes, as far as is known. */
  get announcesChanges(): boolean {
    return !this.info || LIST_KINDS.some((kind) => this.announces(kind));
  }

  /** The fetch under way, if any. */
  fetching(kind: ListKind): Promise<void> | undefined {
    return this.fetches.get(kind)?.done;
  }

  /**
   * Runs before a server is given a caller's data. It waits a little for the first lists, since later ones
   * are neither shared nor cached.
   */
  async personalize(timeoutMs = REFRESH_WAIT_MS): Promise<void> {
    if (this.personal) return;
    const { connection } = this;
    // One promise for all who wait, so that they resume in their order.
    if (!this.firstLists) {
      this.firstLists = Promise.withResolvers();
      void Promise.all(this.owner.cached.kinds.map((kind) => this.fetching(kind))).then(this.firstLists.resolve);
    }
    const { firstLists } = this;
    const timer = new Timeout(() => firstLists.resolve(undefined), timeoutMs);
    await this.firstLists.promise;
    timer.clear();
    if (this.connection === connection) this.personal = true;
  }

  connected(connection: Connection): void {
    const before = LIST_KINDS.map((kind) => this.list(kind));
    const { cached } = this.owner;
    this.connection = connection;
    this.personal = false;
    this.firstLists = undefined;
    this.ownInfo = connection.info;
    cached.noteInfo(connection.info);
    this.fetches.clear();
    LIST_KINDS.forEach((kind, index) => {
      if (this.list(kind) !== before[index]) this.owner.listReplaced(kind, !before[index]);
      this.refresh(kind);
    });
  }

  /** The server will be a different program when it next starts. */
  forget(): void {
    this.connection = this.ownInfo = undefined;
    for (const kind of LIST_KINDS) {
      this.own[kind] = undefined;
      this.owner.listReplaced(kind, false);
    }
  }

  /** Whether a list's own time to live has run out, and a change to it might have been missed. */
  isStale(kind: ListKind): boolean {
    const list = this.own[kind];
    // SDKs promise to announce changes to resources, but do not when a callback makes the list.
    const announced = kind !== "resources" && !extensionOf(kind) && this.announces(kind);
    if (!list || this.fetches.has(kind) || (announced && this.connection?.hasListenedSince(list.fetchedAt)))
      return false;
    return performance.now() - list.fetchedAt > Math.max(list.ttlMs, UNANNOUNCED_FRESH_MS);
  }

  refresh(kind: ListKind): void {
    const { connection } = this;
    if (!connection || connection.link.closedBy || !offers(connection.info, kind)) return;
    const running = this.fetches.get(kind);
    if (running) running.again = true;
    else this.begin(connection, kind, 0);
  }

  private begin(connection: Connection, kind: ListKind, delayMs: number): void {
    this.cancelRetry[kind]?.();
    const run = async (): Promise<void> => {
      if (delayMs) await this.owner.server.lifetime.pause(delayMs);
      fetch.again = false;
      await this.fetch(connection, kind);
      if (this.fetches.get(kind) !== fetch) return;
      this.fetches.delete(kind);
      if (fetch.again && !connection.link.closedBy) this.begin(connection, kind, REFETCH_GAP_MS);
    };
    const fetch: Fetch = { again: false };
    fetch.done = run();
    this.fetches.set(kind, fetch);
  }

  private async fetch(connection: Connection, kind: ListKind): Promise<void> {
    const { server, cached } = this.owner;
    try {
      const seen = [this.own[kind], cached.holds(kind) ? cached.lists[kind] : undefined];
      const list = await fetchList(server, connection, kind, seen);
      const isLong = list.items.reduce((bytes, { size }) => bytes + size, 0) > LONG_LIST_BYTES;
      if (isLong && list.id !== this.list(kind)?.id) await this.owner.prepareList(kind, list);
      if (this.connection === connection) this.accept(kind, list);
    } catch (error) {
      if (connection.link.closedBy) return;
      this.failures[kind] = error;
      log.warn(`Cannot fetch ${LISTS[kind].method}: ${messageOf(error)}`, { server: server.config.name });
      if (this.connection !== connection) return;
      this.cancelRetry[kind] = server.lifetime.after(
        RETRY_MS,
        () => this.connection === connection && this.refresh(kind),
      );
    }
  }

  private accept(kind: ListKind, list: List): void {
    const { cached } = this.owner;
    const before = this.list(kind);
    this.own[kind] = list;
    this.owner.server.noteListFetched?.();
    if (before?.id !== list.id) this.owner.listReplaced(kind, !before);
    if (this.personal || !cached.holds(kind) || cached.lists[kind]?.id === list.id) return;
    const first = !cached.lists[kind];
    cached.lists[kind] = list;
    cached.save();
    this.owner.cachedListChanged(kind, first);
  }
}
