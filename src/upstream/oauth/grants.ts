import { resourceOf } from "./discovery.ts";
import type { Remote } from "./guarded-fetch.ts";
import type { Login, Tokens } from "./login-store.ts";
import { describeIssuer, ownMetadata } from "./metadata.ts";
import { requestRevocation, requestTokens, TokenRefusal } from "./token-endpoint.ts";

const ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token";
/** The answers that mean that a login is over: the standard's, GitHub's and Slack's. After any other, its tokens are kept. */
const FINAL = ["invalid_grant", "invalid_client", "unauthorized_client", "bad_refresh_token", "invalid_refresh_token"];

/**
 * The login with new tokens, or with none if the authorization server has ended it. A refusal that another login may
 * cure is returned, and one that may pass by itself is thrown.
 */
export async function refresh(launch: Remote, login: Login): Promise<Login | TokenRefusal> {
  const refresh_token = login.tokens?.refresh ?? "";
  const client = { client_secret: await secretFor(launch, login), ...login.client };
  const parameters = { grant_type: "refresh_token", refresh_token };
  try {
    const tokens = await requestTokens(launch, { ...login, client, parameters, resourceOptional: true });
    return { ...login, tokens: { ...tokens, refresh: tokens.refresh ?? refresh_token } };
  } catch (thrown) {
    if (!(thrown instanceof TokenRefusal)) throw thrown;
    if (FINAL.includes(thrown.code)) return { ...login, tokens: undefined, endedBy: thrown.code };
    if (thrown.temporary) throw thrown;
    return thrown;
  }
}

/** Asks the authorization server to end a login (RFC 7009). Resolves to whether it did. */
export async function revoke(launch: Remote, login: Login): Promise<boolean> {
  const client = { client_secret: await secretFor(launch, login), ...login.client };
  const { access, refresh } = login.tokens ?? {};
  const done: boolean[] = [];
  // Not every provider ends the access token along with the refresh token.
  for (const [token_type_hint, token] of Object.entries({ refresh_token: refresh, access_token: access })) {
    if (token) done.push(await requestRevocation(launch, { ...login, client }, { token, token_type_hint }));
  }
  return done[0] === true;
}

/** A login made without the secret may hold metadata that was only claimed, so the issuer must confirm its endpoint. */
async function secretFor(launch: Remote, { secretless, metadata }: Login): Promise<string | undefined> {
  const { issuer, clientSecret } = launch.oauth ?? {};
  if (!clientSecret || !secretless) return clientSecret;
  const own = issuer ? await ownMetadata(launch, issuer) : undefined;
  return own?.token_endpoint === metadata.token_endpoint ? clientSecret : undefined;
}

/** The client credentials grant or, given a caller's token, an RFC 8693 exchange. The MCP server cannot influence either. */
export async function requestToken(launch: Remote, scope?: string, subject?: string): Promise<Tokens> {
  const { issuer = "", clientId = "", clientSecret, audience } = launch.oauth ?? {};
  return requestTokens(launch, {
    metadata: await describeIssuer(launch, issuer),
    client: { client_id: clientId, client_secret: clientSecret },
    resource: resourceOf(launch),
    resourceOptional: isTargetConfigured(launch, scope),
    parameters: {
      grant_type: subject ? "urn:ietf:params:oauth:grant-type:token-exchange" : "client_credentials",
      ...(subject && { subject_token: subject, subject_token_type: ACCESS_TOKEN, requested_token_type: ACCESS_TOKEN }),
      ...(scope && { scope }),
      ...(audience && { audience }),
    },
  });
}

/** Whether the config alone says what a token is for. If not, only `resource` keeps it from being for another API. */
export function isTargetConfigured({ oauth }: Remote, scope: string | undefined): boolean {
  const { audience, scopes = [] } = oauth ?? {};
  const allowed = [...scopes.join(" ").split(" "), "offline_access", ""];
  return Boolean(audience || scopes.length) && (scope ?? "").split(" ").every((each) => allowed.includes(each));
}
