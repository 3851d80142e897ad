import { RecentMap } from "../../util/recent-map.ts";

/** A call that waits for approval. Plain data, so that a store can keep it anywhere. */
export interface Approval {
  id: string;
  caller: string;
  method: string;
  server: string;
  /** The server's own tool or prompt name, or the resource URI. */
  tool: string;
  /** Canonical JSON as text, so that no reader rounds a number. */
  arguments: string;
  rule: string;
  message?: string;
  /** The roles that must all approve: `admins`, or `rule:NAME` for that rule's approvers. Without it, `admins`. */
  needs?: string[];
  /** Those that have, while others have yet to. */
  grants?: Grants;
  requestedAt: string;
  expiresAt: string;
  /** When the last call that waited for it was cancelled. An equal call can still take it up. */
  cancelledAt?: string | undefined;
}

/** What is remembered of a request that no longer waits. One with no decision has expired. */
export interface Ended extends Pick<Approval, "id" | "caller" | "server" | "tool" | "needs" | "expiresAt"> {
  decision?: Decision | undefined;
}

export function endedOf({ id, caller, server, tool, needs, expiresAt }: Approval, decision?: Decision): Ended {
  return { id, caller, server, tool, needs, expiresAt, decision };
}

export interface Decision {
  approved: boolean;
  approver: string;
  reason?: string | undefined;
}

/** `awaiting` holds the roles that have yet to approve. The call waits until there are none. */
export type Decided = Decision & { approval: Approval; awaiting?: string[] };

/** By role. */
export type Grants = Record<string, Decision>;

/** Where approvals are kept. Each method is atomic. */
export interface ApprovalStore {
  /** The live approval with this binding, else `fresh`, now stored. Undefined if there is no room for it. */
  open(binding: string, fresh: Approval, mostPerCaller: number): Promise<Approval | undefined>;
  /** The undecided ones, oldest first. */
  waiting(): Promise<Approval[]>;
  /** Undefined while it waits, and once it is forgotten. */
  ended(id: string): Promise<Ended | undefined>;
  /** Adds the grants for roles that have none. Returns all that it then has, or undefined unless it is waiting. */
  grant(id: string, grants: Grants): Promise<{ grants: Grants; added: boolean } | undefined>;
  /** False unless it was waiting. The decision is kept for `keepMs`. */
  decide(id: string, decision: Decision, keepMs: number): Promise<boolean>;
  /**
   * Waits for the decision, which one taker gets and so uses up. `signal` ends the wait, but a decision that was made by
   * then is still taken, unless the call is `givenUp`.
   */
  take(id: string, signal: AbortSignal, givenUp: () => boolean): Promise<Taken>;
}

export type Taken = Decision | "pending" | "taken" | "expired";

interface Entry {
  binding: string;
  approval: Approval;
  decision?: Decision;
  expiry: NodeJS.Timeout;
  takers: Set<(taken: Taken) => void>;
}

export const MAX_APPROVALS = 10_000;

/** The store of a single process. */
export class MemoryApprovals implements ApprovalStore {
  private readonly byId = new Map<string, Entry>();
  private readonly past = new RecentMap<Ended>(MAX_APPROVALS);

  async open(binding: string, fresh: Approval, mostPerCaller: number): Promise<Approval | undefined> {
    const own = [...this.byId.values()].filter(({ approval }) => approval.caller === fresh.caller);
    const known = own.find((entry) => entry.binding === binding);
    if (known) return known.approval;
    const undecided = own.filter(({ decision }) => !decision);
    if (undecided.length >= mostPerCaller || this.byId.size >= MAX_APPROVALS) return undefined;
    const expiry = this.expireIn(fresh.id, Date.parse(fresh.expiresAt) - Date.now());
    this.byId.set(fresh.id, { binding, approval: fresh, expiry, takers: new Set() });
    return fresh;
  }

  async waiting(): Promise<Approval[]> {
    return [...this.byId.values()].flatMap(({ approval, decision }) => (decision ? [] : approval));
  }

  async ended(id: string): Promise<Ended | undefined> {
    return this.past.get(id);
  }

  async grant(id: string, given: Grants): ReturnType<ApprovalStore["grant"]> {
    const entry = this.byId.get(id);
    if (!entry || entry.decision) return undefined;
    const before = entry.approval.grants;
    const grants = { ...given, ...before };
    entry.approval = { ...entry.approval, grants };
    return { grants, added: Object.keys(given).some((role) => !before?.[role]) };
  }

  async decide(id: string, decision: Decision, keepMs: number): Promise<boolean> {
    const entry = this.byId.get(id);
    if (!entry || entry.decision) return false;
    entry.decision = decision;
    this.past.set(id, endedOf(entry.approval, decision));
    clearTimeout(entry.expiry);
    entry.expiry = this.expireIn(id, keepMs);
    this.handOut(entry);
    return true;
  }

  async take(id: string, signal: AbortSignal, givenUp: () => boolean): Promise<Taken> {
    const entry = this.byId.get(id);
    if (!entry) return "taken";
    const noteCancelled = (): void => {
      const cancelledAt = givenUp() && entry.takers.size === 0 ? new Date().toISOString() : undefined;
      entry.approval = { ...entry.approval, cancelledAt };
    };
    noteCancelled();
    if (givenUp() || (signal.aborted && !entry.decision)) return "pending";
    return new Promise((resolve) => {
      entry.takers.add(resolve);
      signal.addEventListener("abort", () => {
        if (!entry.takers.delete(resolve)) return;
        noteCancelled();
        resolve("pending");
      });
      this.handOut(entry);
    });
  }

  private handOut({ approval, decision, takers }: Entry): void {
    const [first] = takers;
    if (!decision || !first) return;
    takers.delete(first);
    first(decision);
    this.remove(approval.id, "taken");
  }

  private expireIn(id: string, ms: number): NodeJS.Timeout {
    return setTimeout(() => this.remove(id, "expired"), ms).unref();
  }

  private remove(id: string, why: Taken): void {
    const entry = this.byId.get(id);
    this.byId.delete(id);
    if (entry && !entry.decision) this.past.set(id, endedOf(entry.approval));
    clearTimeout(entry?.expiry);
    for (const taker of entry?.takers ?? []) taker(why);
  }
}
