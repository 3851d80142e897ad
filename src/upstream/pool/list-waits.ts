import type { Limits } from "../../config/types.ts";
import type { GatewayError } from "../../protocol/errors.ts";
import type { ListKind } from "../../protocol/lists.ts";
import { withTimeout } from "../../util/timeout.ts";
import { EMPTY_LIST } from "../lists/listing.ts";
import { REFRESH_WAIT_MS, type ServerLists } from "../lists/server-lists.ts";
import type { Supervisor } from "./supervisor.ts";

/** How long a merged list waits for a server that a reload started. If it comes later, clients are notified. */
const RELOAD_WAIT_MS = 1000;
/** The two waits that apply unless `limits.firstList` is set. The SDKs' clients give a request up after a minute. */
const FIRST_LIST_MS = 10_000;
const EMPTY_LIST_WAIT_MS = 55_000;

interface Awaited {
  readonly lists: ServerLists;
  readonly supervisor: Supervisor;
  readonly server: { readonly limits: Limits; readonly startedByReload: boolean };
  start(): GatewayError | undefined;
  settled(): Promise<void>;
}

/** How long a client waits for an instance's lists, and when that starts the instance. */
export class ListWaits {
  private readonly instance: Awaited;

  constructor(instance: Awaited) {
    this.instance = instance;
  }

  /** Fetches a stale list again. With `wake`, an idle server is started for it, and briefly waited for. */
  async revalidate(kind: ListKind, wake: boolean): Promise<void> {
    const { lists, supervisor } = this.instance;
    if (!wake || supervisor.state !== "idle") return void (lists.isStale(kind) && lists.refresh(kind));
    if (lists.list(kind) === EMPTY_LIST || !lists.list(kind) || this.instance.start()) return;
    await withTimeout(this.instance.settled(), { milliseconds: REFRESH_WAIT_MS, message: false });
  }

  /** What a client that wants this list should wait for first, if anything. The wait is bounded. */
  awaiting(kind: ListKind, merged = false): Promise<unknown> | undefined {
    const { lists } = this.instance;
    if (lists.list(kind)) {
      const newer = lists.fetching(kind);
      return newer && withTimeout(newer, { milliseconds: REFRESH_WAIT_MS, message: false });
    }
    this.instance.start();
    const { limits, startedByReload } = this.instance.server;
    const { firstList = FIRST_LIST_MS } = limits;
    const wait = merged && startedByReload ? Math.min(RELOAD_WAIT_MS, firstList) : firstList;
    return this.listWithin(kind, wait);
  }

  /** What to wait for, if anything, rather than give a client an empty list. Some clients never ask again. */
  awaitingAnyList(kind: ListKind): Promise<unknown> | undefined {
    const { limits, startedByReload } = this.instance.server;
    const mayWait = limits.firstList === undefined && !startedByReload && !this.instance.lists.list(kind);
    return mayWait ? this.listWithin(kind, EMPTY_LIST_WAIT_MS) : undefined;
  }

  /** `wait` counts from the start of the server. */
  private listWithin(kind: ListKind, wait: number): Promise<unknown> | undefined {
    const { lists, supervisor } = this.instance;
    const left = supervisor.startedAt + wait - performance.now();
    if (left < 1 || !(supervisor.isStarting || lists.fetching(kind))) return undefined;
    return withTimeout(
      this.instance.settled().then(() => lists.fetching(kind)),
      { milliseconds: left, message: false },
    );
  }
}
