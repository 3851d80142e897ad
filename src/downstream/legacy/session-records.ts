import type { Gateway } from "../../gateway/gateway.ts";
import type { ClientScope } from "../../protocol/client.ts";
import { SealedRecords } from "../../state/records/sealed.ts";
import type { LegacySession } from "./session.ts";
import type { SessionState } from "./session-state.ts";

export type Owner = Pick<ClientScope, "caller" | "profile">;

/** Times are in milliseconds since 1970. */
interface SessionRecord {
  version: 1;
  /** From `ownerOf`. */
  owner: string;
  /** When it was first stored. A block after that has ended it. */
  since: number;
  lastUsed: number;
  state: SessionState;
}

/** Replicas keep a mark, since one that still holds the session would take a missing record for a lost one. */
const DELETED = "deleted";
type Stored = SessionRecord | typeof DELETED;

/** What lets another process go on with a session. Each method rejects if the store cannot be reached. */
export class SessionRecords {
  private readonly sessions: SealedRecords<Stored>;
  /** The latest write of each session that has one under way. */
  private readonly writes = new Map<string, Promise<unknown>>();
  private readonly gateway: Gateway;

  constructor(gateway: Gateway) {
    this.gateway = gateway;
    this.sessions = new SealedRecords(gateway.storage, "sessions");
  }

  /** The same subject at another issuer is another person. */
  private ownerOf({ caller: { id }, profile }: Owner): string {
    const { auth } = this.gateway.config;
    return JSON.stringify([id, profile, id.startsWith("user:") && auth !== "none" ? auth.oidc?.issuer : undefined]);
  }

  /** Nothing unless this caller may go on with the session. */
  async load(id: string, owner: Owner): Promise<SessionState | undefined> {
    await this.writes.get(id);
    const record = await this.sessions.get(id);
    if (record === DELETED || record?.version !== 1 || record.owner !== this.ownerOf(owner)) return undefined;
    if (Date.now() - record.lastUsed > this.idleMs) return undefined;
    return this.gateway.features.wasShutOut(owner.caller, record.since) ? undefined : record.state;
  }

  /**
   * Notes the session's last use and, if it `isChanged`, its state. Otherwise the stored state stays, since another
   * replica may have changed it. A missing record is made only while the session `isHeld`, since it may have been
   * deleted. Resolves to false if one has deleted the session.
   */
  save(session: LegacySession, lastUsed: number, isChanged: boolean, isHeld: () => boolean): Promise<boolean> {
    const own: SessionRecord = {
      version: 1,
      owner: this.ownerOf(session),
      since: Date.now(),
      lastUsed,
      state: session.state,
    };
    const merged = (stored: SessionRecord | undefined): SessionRecord =>
      stored
        ? { ...stored, lastUsed: Math.max(stored.lastUsed, lastUsed), ...(isChanged && { state: own.state }) }
        : own;
    const expires = Date.now() + this.idleMs;
    return this.inTurn(session.session, async () => {
      const change = (stored?: Stored): Stored | undefined =>
        stored === DELETED || !(stored || isHeld()) ? undefined : merged(stored);
      return (await this.sessions.update(session.session, change, expires)) !== DELETED;
    });
  }

  delete(id: string): Promise<void> {
    return this.inTurn(id, () =>
      this.gateway.store ? this.sessions.set(id, DELETED, Date.now() + this.idleMs) : this.sessions.delete(id),
    );
  }

  /** Resolves once the writes that are under way have ended. */
  settled(): Promise<unknown> {
    return Promise.all(this.writes.values());
  }

  private get idleMs(): number {
    return this.gateway.config.limits.sessionIdle;
  }

  /** Keeps a write from overtaking a deletion. */
  private inTurn<T>(id: string, write: () => Promise<T>): Promise<T> {
    const result = (this.writes.get(id) ?? Promise.resolve()).then(write);
    const forget = (): unknown => this.writes.get(id) === ended && this.writes.delete(id);
    const ended: Promise<unknown> = result.then(forget, forget);
    this.writes.set(id, ended);
    return result;
  }
}
