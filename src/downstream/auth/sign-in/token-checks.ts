// What every grant checks before it issues a token. Each throws the OAuth error for the client.
import { errors, type KoaContextWithOIDC, type ResourceServer } from "oidc-provider";
import type { Caller } from "../../../protocol/client.ts";
import { HOSTED_SCOPE } from "../scopes.ts";
import type { SignInContext } from "./context.ts";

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
