import * as z from "zod";
import { nonEmptyText, webUrl } from "./values.ts";
import { who } from "./who.ts";

const PORT = "must be a port, from 1 to 65535.";
const LOOPBACK_REDIRECT = /^http:\/\/(localhost|127\.0\.0\.1|\[::1\])(:[1-9]\d*)?([/?][^\s#]*)?$/i;

const settings = z.strictObject({
  grant: z
    .enum(["authorization_code", "client_credentials", "token_exchange"])
    .default("authorization_code")
    .describe(
      "Whose token the server gets: that of whoever ran `manifold login`, the gateway's own " +
        "(`client_credentials`), or each caller's (`token_exchange`). The last two need `issuer`, `clientId` and " +
        "`clientSecret`, and store no token. `token_exchange` trades the caller's OIDC token (RFC 8693) and gives " +
        "each caller their own connection. Callers without such a token, as under `stdio` or with an API key, " +
        "cannot use that server, and it cannot be `required`.",
    ),
  sharedWith: z
    .array(who)
    .nullable()
    .transform((list) => list ?? [])
    .optional()
    .describe(
      "The callers who may use the login, besides the local user and the generated tokens. They act as you. " +
        "Others are refused, and offered a linked account. A change reconnects the server, and ends the " +
        "subscriptions of those it drops.",
    ),
  issuer: webUrl
    .optional()
    .describe(
      "The authorization server, spelled as in its metadata. Default: the one that the server names. It must be " +
        "on https or loopback. Adding it keeps a login that this issuer granted.",
    ),
  clientId: nonEmptyText
    .optional()
    .describe(
      "A client that is already registered with the authorization server. Without it, a login uses " +
        "`clientMetadataUrl` where that is supported, or else registers a new client. Without `issuer`, a login " +
        "stops if the server names another issuer than last time.",
    ),
  clientSecret: nonEmptyText
    .optional()
    .describe(
      "That client's secret. It needs `issuer`, so that the server cannot choose where the secret goes: " +
        "`manifold login` prints the line to add. Signed assertions and DPoP are not supported.",
    ),
  clientMetadataUrl: webUrl.optional().describe("The https address of a client metadata document, as the client ID."),
  scopes: z
    .array(nonEmptyText)
    .optional()
    .describe(
      "The scopes to ask for. Default: those that the server names. A login adds those that the server has " +
        "since demanded, and `offline_access` where it is offered. Under `client_credentials`, the server cannot " +
        "add to this list.",
    ),
  callbackPort: z.coerce
    .number(PORT)
    .int(PORT)
    .min(1, PORT)
    .max(65535, PORT)
    .optional()
    .describe("The port in the redirect URI, `http://127.0.0.1:PORT/callback`. Default: any free one."),
  redirectUri: nonEmptyText
    .refine(
      (uri) => LOOPBACK_REDIRECT.test(uri) && URL.canParse(uri),
      "must be an http URL at localhost, 127.0.0.1 or [::1], such as http://localhost:3118/callback.",
    )
    .optional()
    .describe(
      "The redirect URI, exactly as the client is registered. It must be `http` at `localhost`, `127.0.0.1` or " +
        "`[::1]`.",
    ),
  resource: nonEmptyText
    .optional()
    .describe(
      "The resource to ask for a token for (RFC 8707), or `none` to leave that out. Default: the server's " +
        "address. If the token endpoint refuses the parameter, it is left out of a refresh, and of a grant for " +
        "which the config names `scopes` or `audience` and the server added no scope.",
    ),
  audience: nonEmptyText
    .optional()
    .describe(
      "The audience to ask for, where the authorization server needs one. Auth0 may need it in place of " +
        "`resource`.",
    ),
});

export type OAuthConfig = z.output<typeof settings>;

export const oauthSchema = settings.superRefine((oauth, context) => {
  const refuse = (key: keyof OAuthConfig, message: string): void =>
    context.addIssue({ code: "custom", path: [key], message });
  if (oauth.clientSecret && !oauth.clientId) refuse("clientSecret", "needs a clientId.");
  if (oauth.clientMetadataUrl && !/^https:\/\/[^/]+\/./i.test(oauth.clientMetadataUrl)) {
    refuse("clientMetadataUrl", "must be an https URL with a path.");
  }
  const redirect = oauth.redirectUri && URL.parse(oauth.redirectUri);
  if (redirect && oauth.callbackPort && oauth.callbackPort !== Number(redirect.port)) {
    refuse("callbackPort", "is not the port in redirectUri. Write the port there, and remove this.");
  }
  if (oauth.grant === "authorization_code") return;
  // With nobody watching, the server must not get to choose where a secret or a caller's token is sent.
  if (!oauth.issuer || !oauth.clientSecret) refuse("grant", "needs an issuer, a clientId and a clientSecret.");
  // Under token_exchange, the operator may log in to pin the server's tools.
  const forLogin = oauth.grant === "token_exchange" ? [] : (["callbackPort", "redirectUri"] as const);
  for (const key of ["clientMetadataUrl", "sharedWith", ...forLogin] as const) {
    if (oauth[key]) refuse(key, "applies only to authorization_code. Remove it.");
  }
});
