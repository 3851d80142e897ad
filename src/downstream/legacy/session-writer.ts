import { messageOf } from "../../protocol/errors.ts";
import { log } from "../../telemetry/log.ts";
import { withTimeout } from "../../util/timeout.ts";
import type { LegacySession } from "./session.ts";
import type { SessionRecords } from "./session-records.ts";

/** How long a client, or shutdown, waits for the store. */
const WAIT_MS = 2000;

/** A session that this process holds. */
export interface HeldSession {
  session: LegacySession;
  /** Advanced by the sweeps, so that a request need not read the clock. */
  idleMs: number;
  /** How long it has been idle according to its record, likewise. Undefined until it has one. */
  storedIdleMs: number | undefined;
  /** What has to be written again: all of it, or only that it exists. */
  unsaved: "state" | "use" | undefined;
}

interface Holder {
  holds(held: HeldSession): boolean;
  /** Another replica has deleted it. */
  deleted(held: HeldSession): void;
}

/** Keeps the records of held sessions up to date. Nothing here rejects: a failed write is tried again later. */
export class SessionWriter {
  private readonly queue = new Set<HeldSession>();
  private working: Promise<void> | undefined;
  private failing = false;
  private readonly records: SessionRecords;
  private readonly holder: Holder;

  constructor(records: SessionRecords, holder: Holder) {
    this.records = records;
    this.holder = holder;
  }

  /** Stores a new or changed session. While the store is failing, its client does not wait for that. */
  async writeNow(held: HeldSession): Promise<void> {
    held.unsaved = "state";
    if (this.failing) return this.writeSoon([held]);
    await withTimeout(this.write(held), { milliseconds: WAIT_MS }).catch((error) => this.report(error));
  }

  /** Stores those whose records are behind, one at a time, so that thousands do not hold up calls. */
  writeSoon(sessions: Iterable<HeldSession>): void {
    for (const held of sessions) if (held.unsaved || held.idleMs < (held.storedIdleMs ?? 0)) this.queue.add(held);
    if (this.queue.size > 0) this.working ??= this.work();
  }

  /** For shutdown. What is not written in time is given up. */
  async finish(): Promise<void> {
    if (!this.failing) await withTimeout(Promise.resolve(this.working), { milliseconds: WAIT_MS, message: false });
    this.queue.clear();
    await withTimeout(this.records.settled(), { milliseconds: WAIT_MS, message: false });
  }

  report(error: unknown): void {
    if (!this.failing) log.warn(`Sessions cannot be stored or resumed just now: ${messageOf(error)}`);
    this.failing = true;
  }

  private async work(): Promise<void> {
    for (const held of this.queue) {
      this.queue.delete(held);
      if (!(await this.write(held))) this.queue.clear();
    }
    this.working = undefined;
  }

  private async write(held: HeldSession): Promise<boolean> {
    const { session, idleMs, unsaved } = held;
    held.unsaved = undefined;
    try {
      const isHeld = (): boolean => this.holder.holds(held);
      if (!(await this.records.save(session, Date.now() - idleMs, unsaved === "state", isHeld)))
        this.holder.deleted(held);
      held.storedIdleMs = idleMs;
      this.failing = false;
      return true;
    } catch (error) {
      held.unsaved = unsaved === "state" ? unsaved : (held.unsaved ?? "use");
      this.report(error);
      return false;
    }
  }
}
