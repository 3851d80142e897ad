import type { OidcConfig } from "../../config/types.ts";
import type { Caller } from "../../protocol/client.ts";
import { log } from "../../telemetry/log.ts";
import { identityIn } from "./claims.ts";
import { groupsIn } from "./groups.ts";

const DOUBT_EVERY_MS = 600_000;
const MAX_DOUBTS = 20;

/** Makes callers from the claims that an identity provider has vouched for. */
export class ProviderCallers {
  /** One `Caller` for each subject and set of groups, for as long as a token or a session refers to it. */
  private readonly callers = new Map<string, WeakRef<Caller>>();
  private readonly cleanup = new FinalizationRegistry<string>((key) => {
    if (!this.callers.get(key)?.deref()) this.callers.delete(key);
  });
  private readonly verified = new WeakSet<Caller>();
  /** The causes of doubt that have been logged lately. */
  private readonly doubts = new Set<string>();
  private doubtsSince = 0;
  private readonly config: OidcConfig;

  constructor(config: OidcConfig) {
    this.config = config;
  }

  has(caller: Caller): boolean {
    return this.verified.has(caller);
  }

  of(subject: string, claims: Record<string, unknown>): Caller {
    return this.intern(this.callerOf(`user:${subject}`, claims));
  }

  private callerOf(id: string, claims: Record<string, unknown>): Caller {
    const { groups, doubt } = groupsIn(claims, this.config);
    const caller = { id, groups, ...identityIn(claims, this.config.claimReaders) };
    if (!doubt) return caller;
    const { why, ...open } = doubt;
    return { ...caller, groupDoubt: { ...open, report: () => this.reportDoubt(id, why) } };
  }

  private reportDoubt(caller: string, why: string): void {
    if (Date.now() - this.doubtsSince > DOUBT_EVERY_MS) {
      this.doubtsSince = Date.now();
      this.doubts.clear();
    }
    if (this.doubts.has(why) || this.doubts.size >= MAX_DOUBTS) return;
    this.doubts.add(why);
    const effect =
      "The config names a group that this caller may be in, so it gets its restrictions and not its rights.";
    log.warn(`${effect} The token ${why}`, { caller });
  }

  private intern(caller: Caller): Caller {
    const key = JSON.stringify(caller);
    const known = this.callers.get(key)?.deref();
    if (known) return known;
    this.callers.set(key, new WeakRef(caller));
    this.cleanup.register(caller, key);
    this.verified.add(caller);
    return caller;
  }
}
