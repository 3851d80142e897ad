import { randomUUID } from "node:crypto";
import type { Gateway } from "../../gateway/gateway.ts";
import type { Caller } from "../../protocol/client.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { Tally } from "../../util/tally.ts";
import { LegacySession } from "./session.ts";
import { type Owner, SessionRecords } from "./session-records.ts";
import type { SessionState } from "./session-state.ts";
import { type HeldSession, SessionWriter } from "./session-writer.ts";

const LONGEST_SWEEP_MS = 30_000;
const ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;
const NO_STORE = new GatewayError("internal", "The store of sessions cannot be reached. Try again later.");

/**
 * The legacy sessions of the HTTP front end. Each belongs to the caller that opened it, and expires when unused.
 * One that this process does not hold is resumed from its record.
 */
export class HttpSessions {
  private readonly byId = new Map<string, HeldSession>();
  private readonly byCaller = new Tally();
  /** Those that another replica has taken over, and whose calls run on here. */
  private readonly handedOver = new Set<LegacySession>();
  private readonly records: SessionRecords;
  private sweeper: NodeJS.Timeout | undefined;
  private readonly writer: SessionWriter;
  private sessionIdle = 0;
  private closed = false;
  /** Rises whenever a session is deleted, so that a record which was read before that is read again. */
  private deletions = 0;
  private readonly gateway: Gateway;

  constructor(gateway: Gateway) {
    this.gateway = gateway;
    this.records = new SessionRecords(gateway);
    this.writer = new SessionWriter(this.records, {
      holds: (entry) => this.byId.get(entry.session.session) === entry,
      deleted: ({ session }) => this.drop(session),
    });
    this.scheduleSweep();
  }

  /** Returns the refusal if a limit is reached. */
  open(owner: Owner, state: SessionState, id: string = randomUUID()): LegacySession | GatewayError {
    const { caller, profile } = owner;
    const { sessions, sessionsPerCaller = Math.max(1, Math.floor(sessions * 0.75)) } = this.gateway.config.limits;
    const full =
      (this.byId.size >= sessions && `The gateway has limits.sessions (${sessions})`) ||
      (this.byCaller.of(caller.id) >= sessionsPerCaller &&
        `This caller has limits.sessionsPerCaller (${sessionsPerCaller})`);
    if (full) return new GatewayError("over_limit", `${full} open. Try again later.`);
    this.byCaller.add(caller.id, 1);
    const session = new LegacySession(this.gateway, caller, id, state, profile);
    session.onChange = this.storeChange;
    this.byId.set(id, { session, idleMs: 0, storedIdleMs: undefined, unsaved: undefined });
    return session;
  }

  /** A session that this process holds for exactly this caller and profile. */
  find(id: string, { caller, profile }: Owner): LegacySession | undefined {
    const entry = this.byId.get(id);
    if (entry?.session.caller !== caller || entry.session.profile !== profile) return undefined;
    entry.idleMs = 0;
    return entry.session;
  }

  /**
   * Gives `use` the session, a refusal that may pass, or nothing. Another caller's session, or another profile's, is
   * treated as unknown. It is a callback so that no other request can change the session's caller in between.
   */
  async resume(
    id: string,
    owner: Owner,
    isWanted: () => boolean,
    use: (session: LegacySession | GatewayError | undefined) => void,
  ): Promise<void> {
    let stored: SessionState | GatewayError | undefined;
    for (let asOf = -1; !this.byId.has(id) && ID.test(id) && asOf !== this.deletions;) {
      asOf = this.deletions;
      stored = await this.records.load(id, owner).catch(this.unreachable);
      if (!isWanted() || this.closed) return use(NO_STORE);
      if (!stored || stored instanceof GatewayError) break;
    }
    const held = this.byId.get(id)?.session;
    if (held) {
      if (held.caller.id !== owner.caller.id || held.profile !== owner.profile) return use(undefined);
      const refusal = held.caller === owner.caller ? undefined : this.join(held, () => held.changeCaller(owner.caller));
      return use(refusal ?? this.find(id, owner));
    }
    if (!stored || stored instanceof GatewayError) return use(stored);
    const session = this.open(owner, stored, id);
    if (session instanceof GatewayError) return use(session);
    const entry = this.byId.get(id) as HeldSession;
    entry.storedIdleMs = 0;
    const refusal = this.join(session, () => session.resume());
    entry.unsaved = "use";
    if (!refusal) this.writer.writeSoon([entry]);
    use(refusal ?? session);
  }

  /** Ends a session for good. Resolves to the refusal if its record could not be removed. */
  async delete(session: LegacySession): Promise<GatewayError | undefined> {
    const entry = this.byId.get(session.session);
    this.drop(session);
    this.deletions++;
    const refusal = await this.records.delete(session.session).then(() => undefined, this.unreachable);
    return entry?.storedIdleMs === undefined ? undefined : refusal;
  }

  /** Ends a session in this process, with its calls. Its record stays. */
  drop(session: LegacySession): void {
    this.forget(session);
    this.handedOver.delete(session);
    session.close();
  }

  disconnect(matches: (caller: Caller) => boolean): void {
    const entries = [...this.byId.values()].filter(({ session }) => matches(session.caller));
    for (const { session } of entries) this.drop(session);
    this.writer.writeSoon(entries);
    for (const session of this.handedOver) if (matches(session.caller)) this.drop(session);
  }

  /** Leaves every session to another replica. Open calls run on, but their clients' answers now go there. */
  handOver(): void {
    this.writer.writeSoon(this.byId.values());
    for (const { session } of this.byId.values()) {
      this.forget(session);
      session.endStream();
      session.stopAsking();
      this.handedOver.add(session);
    }
    for (const session of this.handedOver) if (!session.active) this.drop(session);
  }

  storeAllAgain(): void {
    for (const entry of this.byId.values()) entry.unsaved ??= "use";
    this.writer.writeSoon(this.byId.values());
  }

  /** Resolves once the last records are written. */
  close(): Promise<void> {
    clearTimeout(this.sweeper);
    this.closed = true;
    this.disconnect(() => true);
    return this.writer.finish();
  }

  /** Called again on a reload, since the period follows `limits.sessionIdle`. */
  scheduleSweep(): void {
    clearTimeout(this.sweeper);
    const { sessionIdle } = this.gateway.config.limits;
    // A record expires by the limit that it was written under.
    if (sessionIdle > this.sessionIdle) this.storeAllAgain();
    this.sessionIdle = sessionIdle;
    const period = Math.min(sessionIdle / 4, LONGEST_SWEEP_MS);
    this.sweeper = setTimeout(() => {
      this.sweep(period, sessionIdle);
      this.scheduleSweep();
    }, period).unref();
  }

  private sweep(period: number, sessionIdle: number): void {
    const due: HeldSession[] = [];
    for (const entry of this.byId.values()) {
      entry.idleMs = entry.session.active ? 0 : entry.idleMs + period;
      if (entry.storedIdleMs !== undefined) entry.storedIdleMs += period;
      if (entry.idleMs > sessionIdle) this.drop(entry.session);
      else if (entry.unsaved || (entry.storedIdleMs ?? 0) >= sessionIdle / 4) due.push(entry);
    }
    for (const session of this.handedOver) if (!session.active) this.drop(session);
    this.writer.writeSoon(due);
  }

  private readonly storeChange = async (session: LegacySession): Promise<void> => {
    const entry = this.byId.get(session.session);
    if (entry?.session === session) await this.writer.writeNow(entry);
  };

  private readonly unreachable = (error: unknown): GatewayError => {
    this.writer.report(error);
    return NO_STORE;
  };

  private join(session: LegacySession, join: () => void): GatewayError | undefined {
    try {
      return void join();
    } catch (thrown) {
      this.drop(session);
      return GatewayError.from(thrown);
    }
  }

  private forget(session: LegacySession): void {
    if (this.byId.get(session.session)?.session !== session) return;
    this.byId.delete(session.session);
    this.byCaller.add(session.caller.id, -1);
  }
}
