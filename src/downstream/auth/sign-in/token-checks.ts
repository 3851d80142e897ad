// What every grant checks before it issues a token. Each throws the OAuth error for the client.
import { type Account, errors, type KoaContextWithOIDC, type ResourceServer } from "oidc-provider";
import type { Caller } from "../../../protocol/client.ts";
import { LoginFailure } from "../login-failures.ts";
import { HOSTED_SCOPE } from "../scopes.ts";
import type { SignInContext } from "./context.ts";
import { SECONDS } from "./lifetimes.ts";
import type { Answer } from "./parallel-refreshes.ts";
import { ProviderUnavailable, subjectOf } from "./people.ts";

/** Unlike `invalid_grant`, it makes no client throw its tokens away. */
export function unavailable(): Error {
  const error = new errors.TemporarilyUnavailable("The sign-in cannot be confirmed just now. Try again later.");
  return Object.assign(error, { status: 503, statusCode: 503 });
}

export function admit(signIn: SignInContext, ctx: KoaContextWithOIDC, caller: Caller): void {
  const refusal = signIn.authenticator.checkCaller(caller);
  if (!refusal) return;
  if (refusal.status === 503) throw unavailable();
  ctx.state.refusal = refusal;
  throw Object.assign(new errors.InvalidGrant(), { error_description: refusal.message });
}

export function resourceServer(signIn: SignInContext, resource: string): ResourceServer {
  if (signIn.isOwnResource(resource)) return { scope: HOSTED_SCOPE, accessTokenFormat: "opaque" };
  throw new errors.InvalidTarget(`The resource must be ${signIn.base}/mcp, or the address of a profile.`);
}

/** `source` is the code or the refresh token that is being traded. A refresh asks the provider again. */
export async function findAccount(
  signIn: SignInContext,
  ctx: KoaContextWithOIDC,
  accountId: string,
  source?: { kind: string; jti: string; grantId?: string | undefined; consumed?: unknown },
): Promise<Account | undefined> {
  const account = { accountId, claims: () => ({ sub: accountId }) };
  if (!source) return account;
  if (source.kind === "RefreshToken") {
    await joinParallelRefresh(signIn, ctx, String(source.grantId), `${source.jti} ${ctx.oidc.params?.resource}`);
    if (source.consumed) {
      // The library goes on to refuse it, and to revoke its grant.
      ctx.state.refusal = new LoginFailure(401, "refresh_token_reused", "", `user:${subjectOf(accountId)}`);
      return account;
    }
  }
  const { people } = signIn;
  const person = await (source.kind === "RefreshToken" ? people.confirm(accountId) : people.find(accountId)).catch(
    (error) => {
      throw error instanceof ProviderUnavailable ? unavailable() : error;
    },
  );
  if (!person) return undefined;
  admit(signIn, ctx, signIn.callerOf(person));
  if (signIn.exchangesTokens) {
    // The client's refresh is what renews the provider's token, so it must come before that one expires.
    const left = Math.floor((person.expires - Date.now()) / 1000);
    if (left > 0) ctx.state.accessSeconds = Math.min(left, SECONDS.accessToken);
  }
  return account;
}

async function joinParallelRefresh(
  { refreshes }: SignInContext,
  { state }: KoaContextWithOIDC,
  grant: string,
  request: string,
): Promise<void> {
  const joined = await refreshes.join(grant, request);
  if (joined === "first") state.settle = (answer: Answer) => refreshes.settle(grant, request, answer);
  else if (joined) {
    // The error only stops the library. This answer replaces it.
    state.sharedAnswer = joined;
    throw unavailable();
  }
}
