import type { Caller } from "../../../protocol/client.ts";
import { Credential } from "../../../protocol/credential.ts";
import { RecentMap } from "../../../util/recent-map.ts";
import { LoginFailure } from "../login-failures.ts";

const MAX_CACHED = 20_000;
/** How soon a token in use is read again, to learn what another replica has revoked. No call waits for that. */
const RECHECK_MS = 10_000;
const SHAPE = /^[\w-]{43}$/;

const UNKNOWN = new LoginFailure(401, "unknown_token", "The token is not one that this gateway issued, or has ended.");
const EXPIRED = new LoginFailure(401, "expired", "The token has expired.");
const UNAVAILABLE = new LoginFailure(
  503,
  "store_unavailable",
  "The token cannot be checked just now. Try again later.",
);

export interface StoredToken {
  caller: Caller;
  expires: number;
  /** The person's token at the provider, for servers that exchange it. */
  providerToken: string | undefined;
  /** The ids of the token, its grant and its account. The end of any is the token's end. */
  dependsOn: (string | undefined)[];
}

type Identity = Credential | LoginFailure;
type Known = Pick<StoredToken, "dependsOn"> & { credential: Credential; checkedAt: number; config: WeakRef<object> };

/** The access tokens that this process has seen, so that a call costs one look-up in memory. */
export class AccessTokens {
  private readonly byHash = new RecentMap<Known>(MAX_CACHED);
  private readonly reading = new Map<string, Promise<Identity>>();
  /** By credential, since an open stream may hold one that has been replaced since. */
  private readonly origins = new WeakMap<Credential, { revoked: boolean }>();
  private revocations = 0;
  private readonly read: (token: string) => Promise<StoredToken | undefined>;
  private readonly gateway: { readonly config: object };
  private readonly onRevoked: () => void;

  constructor(read: AccessTokens["read"], gateway: AccessTokens["gateway"], onRevoked: () => void) {
    this.read = read;
    this.gateway = gateway;
    this.onRevoked = onRevoked;
  }

  /** Never rejects. */
  identify(token: string, hash: string): Identity | Promise<Identity> {
    const known = this.byHash.get(hash);
    if (known?.credential.expired) return EXPIRED;
    if (known?.config.deref() !== this.gateway.config) return SHAPE.test(token) ? this.check(token, hash) : UNKNOWN;
    if (Math.abs(Date.now() - known.checkedAt) > RECHECK_MS) void this.check(token, hash);
    return known.credential.markAsLatest();
  }

  isRevoked(credential: Credential): boolean {
    return this.origins.get(credential)?.revoked === true;
  }

  /** Takes the id of a token, a grant or an account that has been removed from the store. */
  revoke(id: string): void {
    this.revocations++;
    for (const [hash, { dependsOn }] of this.byHash) if (dependsOn.includes(id)) this.forget(hash);
  }

  private check(token: string, hash: string): Promise<Identity> {
    return this.reading.getOrInsertComputed(hash, () =>
      this.load(token, hash).finally(() => this.reading.delete(hash)),
    );
  }

  private async load(token: string, hash: string): Promise<Identity> {
    const { revocations } = this;
    const checked = { checkedAt: Date.now(), config: new WeakRef(this.gateway.config) };
    const stored = await this.read(token).catch(() => UNAVAILABLE);
    // It may have been revoked after it was read.
    if (revocations !== this.revocations) return this.load(token, hash);
    const known = this.byHash.get(hash);
    // An outage must not end the access of those who had it.
    if (stored instanceof LoginFailure) return known ? Object.assign(known, checked).credential : stored;
    if (!stored) {
      this.forget(hash);
      return UNKNOWN;
    }
    const credential = new Credential(stored.caller, stored.expires, stored.providerToken);
    if (credential.expired) return EXPIRED;
    for (const [oldest, entry] of this.byHash) {
      if (!entry.credential.expired) break;
      this.byHash.delete(oldest);
    }
    this.origins.set(credential, (known && this.origins.get(known.credential)) ?? { revoked: false });
    this.byHash.set(hash, { credential, dependsOn: stored.dependsOn, ...checked });
    return credential.markAsLatest();
  }

  private forget(hash: string): void {
    const known = this.byHash.get(hash);
    const origin = known && this.origins.get(known.credential);
    if (!origin) return;
    origin.revoked = true;
    this.byHash.delete(hash);
    this.onRevoked();
  }
}
