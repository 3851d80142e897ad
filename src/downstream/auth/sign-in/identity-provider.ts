// The gateway as the one registered client of the organization's identity provider.
import * as client from "openid-client";
import { fetch, type RequestInit } from "undici";
import { dispatcherFor } from "../../../config/proxy.ts";
import type { OidcConfig } from "../../../config/types.ts";
import { messageOf } from "../../../protocol/errors.ts";
import { timeoutSignal } from "../../../util/timeout.ts";

const TIMEOUT_MS = 10_000;
const DISCOVERY_MS = 3_600_000;
const USUAL_SCOPES = ["email", "profile", "offline_access"];
/** A provider may offer these, and yet refuse them to this client. They are given up in this order. */
export const DISPENSABLE_SCOPES = ["groups", "offline_access"];
/** These OAuth errors are about the gateway's client or the provider, not about the person. */
const NOT_THE_PERSON = ["invalid_client", "unauthorized_client", "temporarily_unavailable", "server_error"];

export type Claims = Record<string, unknown>;

/** What ties the provider's answer to the request that the browser took there. */
export interface Checks {
  state: string;
  nonce: string;
  verifier: string;
}

export interface ProviderTokens {
  access: string;
  refresh?: string | undefined;
  /** When `access` expires, in milliseconds since 1970. */
  expires: number;
  idClaims?: client.IDToken | undefined;
}

export class IdentityProvider {
  private readonly dispatcher = dispatcherFor(process.env);
  private discovered: { at: number; configuration: client.Configuration } | undefined;
  private readonly config: OidcConfig;

  constructor(config: OidcConfig) {
    this.config = config;
  }

  /** Waits for open requests, since an answer may hold the only copy of a rotated refresh token. */
  close(): Promise<void> {
    return this.dispatcher.close().catch(() => {});
  }

  /** `refusals` is how often the provider has refused the scopes in this sign-in. */
  async scopes(refusals = 0): Promise<string[]> {
    const offered = (await this.configuration()).serverMetadata().scopes_supported ?? USUAL_SCOPES;
    const usual = [...USUAL_SCOPES, "groups"].filter(
      (scope) => offered.includes(scope) && !DISPENSABLE_SCOPES.slice(0, refusals).includes(scope),
    );
    return [...new Set(["openid", ...usual, ...this.config.scopes])];
  }

  async begin(redirectUri: string, refusals: number): Promise<{ url: URL; checks: Checks }> {
    const checks = {
      state: client.randomState(),
      nonce: client.randomNonce(),
      verifier: client.randomPKCECodeVerifier(),
    };
    const scopes = await this.scopes(refusals);
    const { hostname } = new URL(this.config.issuer);
    const isGoogle = hostname === "accounts.google.com";
    // OpenID Connect gives a refresh token only with this prompt. Entra ID needs none, and would ask for an admin.
    const prompts = isGoogle || (scopes.includes("offline_access") && !/\.(microsoftonline|windows)\./.test(hostname));
    const url = client.buildAuthorizationUrl(await this.configuration(), {
      redirect_uri: redirectUri,
      scope: scopes.join(" "),
      state: checks.state,
      nonce: checks.nonce,
      code_challenge: await client.calculatePKCECodeChallenge(checks.verifier),
      code_challenge_method: "S256",
      ...(prompts && { prompt: "consent" }),
      ...(isGoogle && { access_type: "offline" }),
    });
    return { url, checks };
  }

  async finish(callback: URL, { state, nonce, verifier }: Checks): Promise<ProviderTokens> {
    const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
    return tokensIn(await client.authorizationCodeGrant(await this.configuration(), callback, checks));
  }

  /** Nothing if the provider refuses the person. Rejects if it cannot say. */
  async refresh(token: string): Promise<ProviderTokens | undefined> {
    return client.refreshTokenGrant(await this.configuration(), token).then(tokensIn, (error) => {
      const isRefusal = error instanceof client.ResponseBodyError && [400, 401, 403].includes(error.status);
      if (!isRefusal || NOT_THE_PERSON.includes(error.error)) throw error;
      return undefined;
    });
  }

  /** Nothing if the provider refuses the token, or has no such endpoint. Rejects if it cannot say. */
  async userinfo(token: string, subject: string): Promise<Claims | undefined> {
    const configuration = await this.configuration();
    if (!configuration.serverMetadata().userinfo_endpoint) return undefined;
    return client.fetchUserInfo(configuration, token, subject).catch((error) => {
      if (![401, 403].includes(error.status ?? error.cause?.status)) throw error;
      return undefined;
    });
  }

  private async configuration(): Promise<client.Configuration> {
    if (this.discovered && Date.now() - this.discovered.at < DISCOVERY_MS) return this.discovered.configuration;
    const { issuer, clientId = "", clientSecret } = this.config;
    const { dispatcher } = this;
    const configuration = await client.discovery(new URL(issuer), clientId, {}, clientAuth(clientSecret), {
      [client.customFetch]: (url, options) =>
        fetch(url, { ...(options as RequestInit), dispatcher, signal: timeoutSignal(TIMEOUT_MS) }) as Promise<Response>,
      // The config allows http only on loopback.
      execute: issuer.startsWith("http:") ? [client.allowInsecureRequests] : [],
    });
    this.discovered = { at: Date.now(), configuration };
    return configuration;
  }
}

/** Why a request to the provider failed. It quotes no token. */
export function providerFault(error: unknown): string {
  const { error: code, error_description: description, status, cause } = error as client.ResponseBodyError;
  if (NOT_THE_PERSON.slice(0, 2).includes(code) || (status === 401 && !code))
    return "It does not accept the gateway's client. Check auth.oidc.clientId and auth.oidc.clientSecret.";
  if (code) return `It answered ${code}${description ? ` (${description})` : ""}.`;
  return `${messageOf(cause instanceof Error ? cause : error)}.`;
}

function clientAuth(secret: string | undefined): client.ClientAuth {
  if (!secret) return client.None();
  return (server, metadata, body, headers) => {
    if (server.token_endpoint_auth_methods_supported?.includes("client_secret_basic") === false)
      return client.ClientSecretPost(secret)(server, metadata, body, headers);
    // The library would also escape "-", "." and "_", which not every provider decodes.
    headers.set("authorization", `Basic ${btoa([metadata.client_id, secret].map(encodeURIComponent).join(":"))}`);
  };
}

function tokensIn(response: client.TokenEndpointResponse & client.TokenEndpointResponseHelpers): ProviderTokens {
  const { access_token: access, refresh_token: refresh, expires_in: seconds = 3600 } = response;
  return { access, refresh, expires: Date.now() + seconds * 1000, idClaims: response.claims() };
}
