// The OAuth server that MCP clients talk to: oidc-provider, and its settings.
import { createPrivateKey } from "node:crypto";
import Provider, { type Configuration, type JWK, type KoaContextWithOIDC } from "oidc-provider";
import type { RequestInit } from "undici";
import { messageOf } from "../../../protocol/errors.ts";
import type { Keyring } from "../../../state/keyring.ts";
import { log } from "../../../telemetry/log.ts";
import { LoginFailure } from "../login-failures.ts";
import { HOSTED_SCOPE } from "../scopes.ts";
import { newRefreshToken } from "./adapter.ts";
import { JWT_BEARER, normalizeClient } from "./clients.ts";
import type { SignInContext } from "./context.ts";
import { grantByAssertion } from "./enterprise-grant.ts";
import { SECONDS } from "./lifetimes.ts";
import { oauthErrorPage, show } from "./pages.ts";
import { findAccount, resourceServer } from "./token-checks.ts";

const OFF = { enabled: false };
const MAX_KEYS_BYTES = 64 * 1024;
/** What precedes the 32 bytes of an Ed25519 key in PKCS #8. */
const ED25519_PREFIX = Buffer.from("302e020100300506032b657004220420", "hex");
/** Parameters for ID tokens, which clients do not get. The library would refuse them without the `openid` scope. */
const OPENID_PARAMETERS = ["nonce", "max_age", "acr_values", "claims", "claims_locales", "id_token_hint"];

export function authorizationServer(signIn: SignInContext, keyring: Keyring): Provider {
  const provider = new Provider(signIn.base, configuration(signIn, keyring));
  provider.proxy = true;
  provider.registerGrantType(JWT_BEARER, (ctx) => grantByAssertion(signIn, ctx), ["assertion", "resource"]);
  Object.assign(provider.RefreshToken.prototype, {
    generateTokenId(this: { grantId: string }) {
      return newRefreshToken(this.grantId);
    },
  });
  // There is one scope, whatever a client asks for.
  provider.use((ctx, next) => {
    if (ctx.path === "/oauth/authorize") {
      const kept = Object.entries(ctx.query).filter(([name]) => !OPENID_PARAMETERS.includes(name));
      ctx.query = { ...Object.fromEntries(kept), scope: HOSTED_SCOPE };
    }
    return next();
  });
  provider.use(async (ctx, next) => {
    await next();
    await ctx.state.settle?.({ status: ctx.status, body: ctx.body });
    if (ctx.state.sharedAnswer) Object.assign(ctx, ctx.state.sharedAnswer);
  });
  const refused = (ctx: KoaContextWithOIDC, { error }: { error: string }): void => {
    // The callback has recorded a sign-in that it refused.
    if ((ctx.oidc.route === "resume" && error === "access_denied") || ctx.state.sharedAnswer) return;
    signIn.refused(ctx.req, ctx.state.refusal ?? new LoginFailure(401, error, ""));
  };
  provider.on("authorization.error", refused).on("grant.error", refused);
  provider.on("server_error", (_, error) => log.error(`A sign-in failed: ${messageOf(error)}`));
  return provider;
}

function configuration(signIn: SignInContext, keyring: Keyring): Configuration {
  const { base, store } = signIn;
  return {
    adapter(model) {
      const adapter = store.adapter(model);
      if (model !== "RefreshToken") return adapter;
      // A refresh may repeat the scopes that were asked for. This is the last step before the library would refuse them.
      const find: typeof adapter.find = (id) => {
        delete Provider.ctx?.oidc.params?.scope;
        return adapter.find(id);
      };
      return { ...adapter, find };
    },
    routes: {
      authorization: "/oauth/authorize",
      token: "/oauth/token",
      registration: "/oauth/register",
      revocation: "/oauth/revoke",
      jwks: "/oauth/jwks",
    },
    interactions: { url: (_, { uid }) => `${base}/oauth/consent/${uid}` },
    jwks: { keys: [signingKey(keyring)] },
    cookies: {
      keys: keyring.keys("sign-in cookies").map((key) => key.toString("base64url")),
      names: { session: "manifold_oauth", interaction: "manifold_consent", resume: "manifold_resume" },
      long: { httpOnly: true, sameSite: "lax", path: new URL(`${base}/oauth/authorize`).pathname },
    },
    responseTypes: ["code"],
    scopes: [HOSTED_SCOPE],
    pkce: { required: () => true },
    clientAuthMethods: ["none", "client_secret_basic", "client_secret_post", "private_key_jwt"],
    clientDefaults: { id_token_signed_response_alg: "Ed25519" },
    extraClientMetadata: {
      properties: ["application_type"],
      validator: (_ctx, _name, _value, metadata) => normalizeClient(metadata),
    },
    // `http.allowedOrigins` has been applied by now.
    clientBasedCORS: () => true,
    fetch: (url, options) => signIn.web.fetch(String(url), options as RequestInit),
    fetchResponseBodyLimits: { jwks_uri: MAX_KEYS_BYTES },
    discovery: { authorization_grant_profiles_supported: ["urn:ietf:params:oauth:grant-profile:id-jag"] },
    features: {
      devInteractions: OFF,
      dPoP: OFF,
      pushedAuthorizationRequests: OFF,
      rpInitiatedLogout: OFF,
      userinfo: OFF,
      clientIdMetadataDocument: { enabled: true, ack: "draft-03" },
      registration: { enabled: true, issueRegistrationAccessToken: false },
      revocation: { enabled: true, allowedPolicy: (_, client, token) => token.clientId === client.clientId },
      resourceIndicators: {
        enabled: true,
        defaultResource: (_ctx, _client, granted) => granted?.[0] ?? `${base}/mcp`,
        useGrantedResource: () => true,
        getResourceServerInfo: (_, resource) => resourceServer(signIn, resource),
      },
    },
    findAccount: (ctx, account, source) => findAccount(signIn, ctx, account, source),
    extraTokenClaims: (ctx) => ctx.state.assertedClaims,
    revokeGrantPolicy: () => true,
    expiresWithSession: () => false,
    issueRefreshToken: () => true,
    rotateRefreshToken: true,
    ttl: {
      AccessToken: (ctx) => ctx.state.accessSeconds ?? SECONDS.accessToken,
      AuthorizationCode: SECONDS.code,
      RefreshToken: SECONDS.refreshToken,
      Grant: SECONDS.grant,
      Interaction: SECONDS.signIn,
      Session: SECONDS.signIn,
    },
    renderError: (ctx, out) => show(ctx, ctx.status, oauthErrorPage(out)),
  };
}

/** The library and OpenID discovery need a key, though every token is opaque. */
function signingKey(keyring: Keyring): JWK {
  const key = Buffer.concat([ED25519_PREFIX, ...keyring.keys("sign-in signatures").slice(0, 1)]);
  return createPrivateKey({ key, format: "der", type: "pkcs8" }).export({ format: "jwk" });
}
