import { hash, randomBytes } from "node:crypto";
import { RecentMap } from "../util/recent-map.ts";
import type { Session } from "./model.ts";
import { OPERATOR } from "./route.ts";

const CODE_MS = 15 * 60_000;
const SESSION_MS = 12 * 3_600_000;
const MAX_KEPT = 1000;

/** An admin's or an approver's permission to use the dashboard. A code or a session made from it lasts no longer than it does. */
export interface Grant {
  admin: string;
  /** For one who is no admin, and so may use only the routes that are `forApprovers`. */
  approverOnly?: boolean;
  /** As they are now. Absent for the operator. */
  roles?(): string[];
  isValid(): boolean;
  until: number;
}

export const OPERATOR_GRANT: Grant = { admin: OPERATOR, isValid: () => true, until: Infinity };

/** Grants by token. Only hashes are kept, so the time of a look-up says nothing about a token. */
class Tokens {
  private readonly byHash = new RecentMap<{ grant: Grant; expiresAt: number }>(MAX_KEPT);

  add(grant: Grant, expiresAt: number, issuer: string | undefined): string {
    const token = (issuer ? `${issuer}~` : "") + randomBytes(32).toString("base64url");
    this.byHash.set(hash("sha256", token), { grant, expiresAt });
    return token;
  }

  find(token: string): Grant | undefined {
    const found = this.byHash.get(hash("sha256", token));
    if (found && Date.now() < found.expiresAt && found.grant.isValid()) return found.grant;
    this.remove(token);
    return undefined;
  }

  remove(token: string): void {
    this.byHash.delete(hash("sha256", token));
  }
}

export function issuerOf(token: string): string | undefined {
  return /^([\w-]+)~[\w-]{43}$/.exec(token)?.[1];
}

/** The links' codes and the page's sessions. They live in memory, and so end with the process. */
export class SignIns {
  /** The replica that each token names, so that the others know where to take it. */
  private readonly issuer: string | undefined;
  private readonly codes = new Tokens();
  readonly sessions = new Tokens();

  constructor(issuer?: string) {
    this.issuer = issuer;
  }

  code(grant: Grant): string {
    return this.codes.add(grant, Math.min(grant.until, Date.now() + CODE_MS), this.issuer);
  }

  /** The code is in the fragment, which a browser sends to no server and no proxy's log. */
  link(base: string): string {
    return `${base}/#code=${this.code(OPERATOR_GRANT)}`;
  }

  redeem(code: string): Grant | undefined {
    const grant = this.codes.find(code);
    this.codes.remove(code);
    return grant;
  }

  open(grant: Grant): Session {
    const until = Math.min(grant.until, Date.now() + SESSION_MS);
    const token = this.sessions.add({ ...grant, until }, until, this.issuer);
    return { token, admin: grant.admin, ...(grant.approverOnly && { approverOnly: true }), expiresAt: until };
  }
}
