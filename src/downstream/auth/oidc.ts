import {
  errors,
  type JWTPayload,
  type JWTVerifyGetKey,
  type JWTVerifyOptions,
  type JWTVerifyResult,
  jwtVerify,
} from "jose";
import type { OidcConfig } from "../../config/types.ts";
import type { Caller } from "../../protocol/client.ts";
import { Credential } from "../../protocol/credential.ts";
import { log } from "../../telemetry/log.ts";
import { type IssuerKeys, IssuerUnavailable, issuerKeys } from "./issuer-keys.ts";
import { LoginFailure } from "./login-failures.ts";
import { ProviderCallers } from "./provider-callers.ts";
import { hasScopes } from "./scopes.ts";

/** No HMAC: a public key must never serve as a shared secret. */
export const ALGORITHMS = "RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 ES512 EdDSA Ed25519".split(" ");
/** For `nbf` alone, so that an issuer whose clock is ahead does not have its fresh tokens refused. */
export const SKEW_SECONDS = 30;
const MAX_CACHED = 10_000;
/** As long as the issuer's keys are kept, so that a token does not outlive a withdrawn key by much. */
const RECHECK_MS = 600_000;
const WARN_EVERY_MS = 60_000;

const invalid = (cause: string, message: string): LoginFailure => new LoginFailure(401, cause, message);
const EXPIRED = invalid("expired", "The token has expired.");
const WRONG_CLAIM: Record<string, LoginFailure> = {
  iss: invalid("issuer", "The token is from another issuer."),
  aud: invalid("audience", "The token is for another audience."),
  exp: invalid("no_expiry", "The token has no expiry."),
  nbf: invalid("not_yet_valid", "The token is not valid yet."),
};

/** Verifies one issuer's access tokens, and remembers those that it has accepted until they expire. */
export class OidcVerifier {
  private readonly keys: IssuerKeys;
  private readonly byHash = new Map<string, { credential: Credential; checkedAt: number }>();
  /** A new token may be shown several times before it has been verified. */
  private readonly verifying = new Map<string, Promise<Credential | LoginFailure>>();
  private readonly callers: ProviderCallers;
  private warnedAt = 0;
  readonly config: OidcConfig;

  constructor(config: OidcConfig) {
    this.config = config;
    this.callers = new ProviderCallers(config);
    this.keys = issuerKeys(config.issuer);
  }

  close(): Promise<void> {
    // A fetch that this aborts is not the issuer's fault.
    this.warnedAt = Infinity;
    return this.keys.close();
  }

  knows(caller: Caller): boolean {
    return this.callers.has(caller);
  }

  /** Answers at once for a token that it has accepted lately. Never rejects. */
  identify(
    token: string,
    hash: string,
    audiences: string[],
  ): Credential | LoginFailure | Promise<Credential | LoginFailure> {
    const known = this.byHash.get(hash);
    if (known?.credential.expired) return EXPIRED;
    // A clock that is set back must not put the next check off.
    if (known && Math.abs(Date.now() - known.checkedAt) < RECHECK_MS) return known.credential.markAsLatest();
    return this.verifying.getOrInsertComputed(hash, () =>
      this.verifyNew(token, hash, audiences).finally(() => this.verifying.delete(hash)),
    );
  }

  private verifyNew(token: string, hash: string, audience: string[]): Promise<Credential | LoginFailure> {
    const { issuer } = this.config;
    const checks = { issuer, audience, algorithms: ALGORITHMS, requiredClaims: ["exp"], clockTolerance: SKEW_SECONDS };
    return verify(token, this.keys, checks).then(
      ({ payload }) => this.accept(payload, token, hash),
      (error) => {
        if (error instanceof IssuerUnavailable) return this.unavailable(error, hash);
        this.byHash.delete(hash);
        return failureOf(error);
      },
    );
  }

  private accept(claims: JWTPayload, token: string, hash: string): Credential | LoginFailure {
    const { scopes } = this.config;
    const { sub, exp = 0 } = claims;
    if (exp * 1000 <= Date.now()) return EXPIRED;
    if (typeof sub !== "string" || !sub) return invalid("no_subject", "The token has no subject.");
    const id = `user:${sub}`;
    if (!hasScopes(claims, this.config)) {
      return new LoginFailure(403, "insufficient_scope", `The token needs the scopes: ${scopes.join(" ")}.`, id);
    }
    for (const [oldest, { credential }] of this.byHash) {
      if (!credential.expired && this.byHash.size < MAX_CACHED) break;
      this.byHash.delete(oldest);
    }
    const credential = new Credential(this.callers.of(sub, claims), exp * 1000, token);
    return this.remember(hash, credential);
  }

  private remember(hash: string, credential: Credential): Credential {
    this.byHash.set(hash, { credential, checkedAt: Date.now() });
    return credential.markAsLatest();
  }

  private unavailable({ message }: IssuerUnavailable, hash: string): Credential | LoginFailure {
    if (Date.now() - this.warnedAt > WARN_EVERY_MS) {
      this.warnedAt = Date.now();
      log.warn(`The keys of ${this.config.issuer} could not be fetched. ${message}`);
    }
    // An outage must not end the access of those who had it.
    const known = this.byHash.get(hash)?.credential;
    if (known && !known.expired) return this.remember(hash, known);
    return new LoginFailure(503, "issuer_unavailable", "The token cannot be checked just now. Try again later.");
  }
}

/** jose asks the issuer again only for a key's unknown name, but a new key may have no name, or the old one's. */
export async function verify(token: string, keys: IssuerKeys, checks: JWTVerifyOptions): Promise<JWTVerifyResult> {
  try {
    return await verifyByAny(token, keys.find, checks);
  } catch (error) {
    // With keys at hand, a bad signature is the token's fault even while the issuer is unreachable.
    const refreshed =
      error instanceof errors.JWSSignatureVerificationFailed && (await keys.refresh().catch(() => false));
    if (!refreshed) throw error;
    return verifyByAny(token, keys.find, checks);
  }
}

/** A token need not name its key. While an issuer rotates them, jose then leaves it to us to try each. */
async function verifyByAny(token: string, keys: JWTVerifyGetKey, checks: JWTVerifyOptions): Promise<JWTVerifyResult> {
  try {
    return await jwtVerify(token, keys, checks);
  } catch (error) {
    if (!(error instanceof errors.JWKSMultipleMatchingKeys)) throw error;
    for await (const key of error) {
      try {
        return await jwtVerify(token, key, checks);
      } catch (refusal) {
        // A TypeError is about the key, such as one of RSA with under 2048 bits.
        if (!(refusal instanceof errors.JWSSignatureVerificationFailed || refusal instanceof TypeError)) throw refusal;
      }
    }
    throw new errors.JWSSignatureVerificationFailed();
  }
}

function failureOf(error: unknown): LoginFailure {
  if (error instanceof errors.JWTExpired) return EXPIRED;
  if (error instanceof errors.JOSEAlgNotAllowed) return invalid("algorithm", "The token's algorithm is not accepted.");
  if (error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWSSignatureVerificationFailed) {
    return invalid("signature", "The token is not signed by one of the issuer's keys.");
  }
  const wrong = error instanceof errors.JWTClaimValidationFailed ? WRONG_CLAIM[error.claim] : undefined;
  return wrong ?? invalid("unknown_token", "The token is neither a known key nor a usable JWT.");
}
