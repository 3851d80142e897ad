// Enterprise-Managed Authorization: a client trades the provider's ID-JAG for an access token, with no browser.
import { errors, type KoaContextWithOIDC } from "oidc-provider";
import { IssuerUnavailable } from "../issuer-keys.ts";
import { ALGORITHMS, SKEW_SECONDS, verify } from "../oidc.ts";
import { HOSTED_SCOPE } from "../scopes.ts";
import type { SignInContext } from "./context.ts";
import { admit, resourceServer, unavailable } from "./token-checks.ts";

/** They describe the assertion, and would make each one another caller. */
const OF_THE_GRANT = ["aud", "client_id", "resource", "scope"];

export async function grantByAssertion(signIn: SignInContext, ctx: KoaContextWithOIDC): Promise<void> {
  const { provider, client, params = {} } = ctx.oidc;
  const { payload } = await verify(String(params.assertion), signIn.issuerKeys, {
    typ: "oauth-id-jag+jwt",
    issuer: signIn.config.issuer,
    audience: [provider.issuer, `${provider.issuer}/`],
    algorithms: ALGORITHMS,
    requiredClaims: ["exp", "iat", "jti"],
    clockTolerance: SKEW_SECONDS,
  }).catch((error) => {
    throw error instanceof IssuerUnavailable ? unavailable() : invalid(`The assertion is not valid: ${error.message}`);
  });
  const { sub, aud } = payload;
  if (typeof sub !== "string" || !sub) throw invalid("The assertion has no subject.");
  if ([aud].flat().length > 1) throw invalid("The assertion must have one audience.");
  if (!client || payload.client_id !== client.clientId) throw invalid("The assertion is for another client.");
  // The gateway has no proof of possession, so it cannot honour a binding to a key.
  if (payload.cnf) throw invalid("The assertion is bound to a key.");
  const named = [payload.resource ?? params.resource ?? `${provider.issuer}/mcp`].flat().map(String);
  const resource = String(params.resource ?? named[0]);
  if (!named.includes(resource)) throw new errors.InvalidTarget("The assertion is for another resource.");
  const claims = Object.fromEntries(Object.entries(payload).filter(([name]) => !OF_THE_GRANT.includes(name)));
  const caller = signIn.callers.of(sub, claims);
  const token = new provider.AccessToken({ accountId: sub, client, grantId: "", gty: "id-jag", scope: HOSTED_SCOPE });
  token.resourceServer = new provider.ResourceServer(resource, resourceServer(signIn, resource));
  admit(signIn, ctx, caller);
  ctx.state.assertedClaims = claims;
  await signIn.store.keepClient(client.clientId);
  const value = await token.save();
  signIn.audit(ctx.req, caller, client.clientId);
  ctx.body = { access_token: value, token_type: "Bearer", expires_in: token.expiration, scope: HOSTED_SCOPE };
}

function invalid(description: string): Error {
  return Object.assign(new errors.InvalidGrant(), { error_description: description.replaceAll('"', "'") });
}
