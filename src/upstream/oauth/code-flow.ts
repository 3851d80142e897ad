// The steps of the authorization code flow, for `manifold login` and for linking an account in a browser.
import { hash, randomBytes, randomUUID } from "node:crypto";
import { validateAuthorizationResponseIssuer } from "@modelcontextprotocol/client";
import type { HttpLaunch } from "../../config/types.ts";
import { allScopes } from "./challenge.ts";
import { type Discovery, discover, requestChallenge } from "./discovery.ts";
import { isTargetConfigured } from "./grants.ts";
import { checkAuthorizationAddress } from "./guarded-fetch.ts";
import { isSameIssuer } from "./issuer.ts";
import type { Login, Stored } from "./login-store.ts";
import type { Metadata } from "./metadata.ts";
import { refusesResource, requestTokens } from "./token-endpoint.ts";

/** Where to log in, and what to ask for. */
export interface LoginPlan {
  found: Discovery;
  page: string;
  /** The scopes that the server needs. */
  needed: string | undefined;
  /** Those, and `offline_access` where it is offered. */
  scope: string | undefined;
}

/** What must be kept, in secret, while the user is at the authorization server. It is JSON. */
export interface PendingLogin extends LoginPlan {
  client: Login["client"];
  redirectUri: string;
  verifier: string;
}

export async function planLogin(launch: HttpLaunch, { login: earlier, wanted }: Stored): Promise<LoginPlan> {
  const { oauth } = launch;
  const challenge = await requestChallenge(launch);
  const found = await discover(launch, challenge?.resourceMetadata ?? wanted?.resourceMetadata);
  const { metadata } = found;
  const { issuer, authorization_endpoint: page, code_challenge_methods_supported: methods } = metadata;
  // Entra ID and Cognito do S256 and list no methods.
  if (methods?.length && !methods.includes("S256")) {
    throw new Error(`${issuer} does not offer PKCE with S256, without which a login is not safe.`);
  }
  if (!page) throw new Error(`${issuer} has no page to log in at. Set oauth.grant, or another oauth.issuer.`);
  checkAuthorizationAddress(page, launch);
  checkAuthorizationAddress(metadata.token_endpoint, launch);
  const moved = earlier && !isSameIssuer(earlier.metadata.issuer, issuer);
  if (moved && oauth?.clientId) {
    const change = `The server now names ${issuer}, but oauth.clientId was used with ${earlier.metadata.issuer}.`;
    throw new Error(`${change} If that is right, set oauth.issuer.`);
  }
  // The server must not get to choose where the secret goes.
  if (oauth?.clientSecret && !oauth.issuer) {
    throw new Error(
      "oauth.clientSecret is sent only to oauth.issuer, which is not set. The server names the one below. If you " +
        `registered the client there, add this line beside clientSecret and log in again:\n\n  issuer: ${JSON.stringify(issuer)}`,
    );
  }
  const asked = allScopes(oauth?.scopes?.join(" ") ?? challenge?.scope, wanted?.scope);
  // Scopes in the config replace the earlier ones, except in a step-up: it must not undo the one before it.
  const kept = moved || (oauth?.scopes && !wanted?.scope) ? undefined : earlier?.scope;
  const needed = allScopes(oauth?.scopes ? asked : (asked ?? found.scope), kept);
  const offline = needed && metadata.scopes_supported?.includes("offline_access");
  const scope = allScopes(needed, offline ? "offline_access" : undefined);
  return { found, page, needed, scope };
}

/** The address to send the user to. */
export function beginLogin(
  { oauth }: HttpLaunch,
  plan: LoginPlan,
  { client, redirectUri, state }: Pick<PendingLogin, "client" | "redirectUri"> & { state: string },
): { authorization: URL; pending: PendingLogin } {
  const { page, scope } = plan;
  const { metadata, resource } = plan.found;
  const verifier = randomBytes(32).toString("base64url");
  const authorization = withQuery(page, {
    response_type: "code",
    client_id: client.client_id,
    code_challenge: hash("sha256", verifier, "base64url"),
    code_challenge_method: "S256",
    redirect_uri: redirectUri,
    state,
    scope,
    resource,
    audience: oauth?.audience,
    // Google's way to ask for a refresh token. A server must ignore a parameter that it does not know (RFC 6749, 3.1).
    access_type: "offline",
  });
  if (needsConsent(metadata, scope, oauth?.clientId) && !authorization.searchParams.has("prompt")) {
    authorization.searchParams.set("prompt", "consent");
  }
  return { authorization, pending: { ...plan, client, redirectUri, verifier } };
}

/** Trades the code for tokens. The caller has checked the `state` in `answer`. */
export async function finishLogin(launch: HttpLaunch, pending: PendingLogin, answer: URLSearchParams): Promise<Login> {
  const { oauth } = launch;
  const { client, scope, needed, verifier, redirectUri } = pending;
  const { metadata, resource } = pending.found;
  const code = codeIn(answer, metadata);
  const tokens = await requestTokens(launch, {
    metadata,
    // A secret from the config stays there, and is not copied into the stored login.
    client: { client_secret: oauth?.clientSecret, ...client },
    resource,
    resourceOptional: isTargetConfigured(launch, scope),
    parameters: { grant_type: "authorization_code", code, code_verifier: verifier, redirect_uri: redirectUri },
  });
  const secretless = !oauth?.clientSecret;
  return { id: randomUUID(), metadata, resource, client, secretless, scope: needed, tokens };
}

/** The endpoint's own query is kept. */
function withQuery(endpoint: string, parameters: Record<string, string | undefined>): URL {
  const url = new URL(endpoint);
  for (const [name, value] of Object.entries(parameters)) if (value) url.searchParams.set(name, value);
  return url;
}

/**
 * OpenID providers grant `offline_access` only along with consent, and Google gives a client that it has seen before no
 * refresh token without it. Entra ID, known by a member of its metadata, needs none, and would send users to an admin.
 */
function needsConsent(metadata: Metadata, scope: string | undefined, clientId: string | undefined): boolean {
  if ("tenant_region_scope" in metadata) return false;
  return clientId !== undefined || scope?.split(" ").includes("offline_access") === true;
}

/** The issuer is checked first (RFC 9207): an error from someone else is not to be believed either. */
function codeIn(answer: URLSearchParams, metadata: Metadata): string {
  validateAuthorizationResponseIssuer({
    iss: answer.get("iss") ?? undefined,
    expectedIssuer: metadata.issuer,
    issParameterSupported: metadata.authorization_response_iss_parameter_supported === true,
  });
  const code = answer.get("code");
  if (code) return code;
  const why = [answer.get("error") ?? "no code came back", ...answer.getAll("error_description")].join(": ");
  const remedy = "If it takes no resource parameter, add this line under the server's oauth:\n\n  resource: none";
  throw new Error(`The login was refused: ${why}${refusesResource(why) ? `\n${remedy}` : ""}`);
}
