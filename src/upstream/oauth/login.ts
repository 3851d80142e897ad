import { randomUUID } from "node:crypto";
import {
  type AuthorizationServerMetadata,
  exchangeAuthorization,
  registerClient,
  startAuthorization,
  validateAuthorizationResponseIssuer,
} from "@modelcontextprotocol/client";
import type { HttpLaunch } from "../../config/types.ts";
import { withTimeout } from "../../util/timeout.ts";
import { Callback } from "./callback.ts";
import { allScopes } from "./challenge.ts";
import { discover, requestChallenge } from "./discovery.ts";
import { tokenFailure, tokensFrom } from "./grants.ts";
import { checkAuthorizationAddress, guardedFetch } from "./guarded-fetch.ts";
import type { Login, TokenFile } from "./token-file.ts";

const TIMEOUT_MS = 10 * 60_000;

/** Runs the authorization code flow, and stores the result. `send` gets the user to the authorization server. */
export async function logIn(
  launch: HttpLaunch,
  file: TokenFile,
  send: (authorization: URL, callback: Callback) => void,
): Promise<Login> {
  const { oauth } = launch;
  const { login: earlier, wanted } = file.read();
  const challenge = await requestChallenge(launch);
  const found = await discover(launch, challenge?.resourceMetadata ?? wanted?.resourceMetadata);
  const { metadata, resource } = found;
  const { issuer } = metadata;
  if (!metadata.code_challenge_methods_supported?.includes("S256")) {
    throw new Error(`${issuer} does not offer PKCE with S256, without which a login is not safe.`);
  }
  checkAuthorizationAddress(metadata.authorization_endpoint, launch);
  checkAuthorizationAddress(metadata.token_endpoint, launch);
  const moved = earlier && earlier.metadata.issuer !== issuer;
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

  using callback = await Callback.open(oauth);
  const redirectUrl = callback.url;
  const client = await clientFor(launch, metadata, redirectUrl, scope);
  // A secret from the config stays there, and is not copied into the token file.
  const clientInformation = { client_secret: oauth?.clientSecret, ...client };
  const shared = { metadata, clientInformation, resource };
  const started = await startAuthorization(issuer, { ...shared, redirectUrl, scope, state: callback.state });
  send(started.authorizationUrl, callback);
  const message = "The login was not finished within 10 minutes.";
  const answer = await withTimeout(callback.answer.promise, { milliseconds: TIMEOUT_MS, message });
  const authorizationCode = codeIn(answer, metadata);
  const { codeVerifier } = started;
  const issued = await exchangeAuthorization(issuer, {
    ...shared,
    authorizationCode,
    codeVerifier,
    iss: answer.get("iss") ?? undefined,
    redirectUri: redirectUrl,
    fetchFn: guardedFetch(launch),
  }).catch((thrown) => {
    throw tokenFailure(thrown, [authorizationCode, codeVerifier, clientInformation.client_secret]);
  });
  const tokens = tokensFrom(issued);
  const secretless = !oauth?.clientSecret;
  const login = { id: randomUUID(), metadata, resource, client, secretless, scope: needed, tokens };
  await file.update(() => ({ login }));
  return login;
}

/** Each login registers afresh, so a registration is never stale or used with another issuer or port. */
async function clientFor(
  launch: HttpLaunch,
  metadata: AuthorizationServerMetadata,
  redirectUrl: string,
  scope: string | undefined,
): Promise<Login["client"]> {
  const { clientId, clientMetadataUrl } = launch.oauth ?? {};
  if (clientId) return { client_id: clientId };
  if (clientMetadataUrl && metadata.client_id_metadata_document_supported) return { client_id: clientMetadataUrl };
  if (!metadata.registration_endpoint) {
    throw new Error(`${metadata.issuer} does not register clients itself. Register one, and set oauth.clientId.`);
  }
  checkAuthorizationAddress(metadata.registration_endpoint, launch);
  const methods = metadata.token_endpoint_auth_methods_supported ?? ["client_secret_basic"];
  const clientMetadata = {
    client_name: "Manifold",
    application_type: "native",
    redirect_uris: [redirectUrl],
    response_types: ["code"],
    grant_types: ["authorization_code", "refresh_token"],
    token_endpoint_auth_method: ["none", "client_secret_basic", "client_secret_post"].find((m) => methods.includes(m)),
  };
  return registerClient(metadata.issuer, { metadata, clientMetadata, scope, fetchFn: guardedFetch(launch) });
}

/** The issuer is checked first (RFC 9207): an error from someone else is not to be believed either. */
function codeIn(answer: URLSearchParams, metadata: AuthorizationServerMetadata): string {
  validateAuthorizationResponseIssuer({
    iss: answer.get("iss") ?? undefined,
    expectedIssuer: metadata.issuer,
    issParameterSupported: metadata.authorization_response_iss_parameter_supported === true,
  });
  const code = answer.get("code");
  if (code) return code;
  const why = [answer.get("error") ?? "no code came back", ...answer.getAll("error_description")];
  throw new Error(`The login was refused: ${why.join(": ")}`);
}
