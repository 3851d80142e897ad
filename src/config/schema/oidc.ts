import * as z from "zod";
import { isSecureUrl, nonEmptyText, webUrl } from "./values.ts";
import { emptiable, who } from "./who.ts";

const scope = z.string().regex(/^[!#-[\]-~]+$/, "must be one scope, without spaces or quotes.");

/** Providers at which anybody can make an account. */
const PUBLIC_ISSUER =
  /^https:\/\/((www\.)?(accounts\.google|appleid\.apple|gitlab|github|slack|linkedin|facebook|discord|login\.(live|yahoo|salesforce))\.com|huggingface\.co|codeberg\.org|orcid\.org|login\.microsoftonline\.com\/(common|consumers|organizations|9188040d-6c67-4c5b-b112-36a304b66dad))(\/|$)/i;

export const allowSchema = emptiable(
  who.refine((one) => !/^(key:|local$)/.test(one), "is no person. Name a user, an email or a group."),
);

const settings = z.strictObject({
  issuer: webUrl
    .refine(isSecureUrl, "must start with https://, unless it is on loopback.")
    .describe(
      "The identity provider's URL, exactly as in its tokens' `iss` claim. Its keys are found by discovery, through `HTTPS_PROXY` if that is set, and are fetched again after ten minutes or for an unknown key. A token that was already accepted stays so while the issuer is unreachable.",
    ),
  audience: nonEmptyText
    .optional()
    .describe(
      "What the `aud` claim of the provider's JWT access tokens must hold, if there is no `clientId`. Use the gateway's `/mcp` URL, never a client's id, whose ID tokens would pass. `audience/PROFILE` passes too; register each profile's address if the provider checks `resource`. A token needs `sub`, `exp` and an RSA, ECDSA or Ed25519 signature. The provider must know each client or let it register. A token revoked there works until it expires, so keep lifetimes short.",
    ),
  clientId: nonEmptyText
    .optional()
    .describe(
      "The gateway's client at the provider. With it, the gateway hosts the sign-in, and refuses the provider's own tokens. Its redirect URI is `http.publicUrl`, less any final `/mcp`, plus `/oauth/callback`. MCP clients register dynamically or by an `https` metadata document, and must use PKCE. Their redirect URIs must be `https`, loopback or an application's own scheme. A client in a web page needs its origin in `http.allowedOrigins`.",
    ),
  clientSecret: nonEmptyText.optional().describe("That client's secret, unless it is a public client."),
  allow: allowSchema
    .optional()
    .describe(
      "Who may sign in, as `user:`, `email:` and `group:` entries. Default: everyone at the provider. It is required with `clientId` at well-known public issuers such as Google's; set it for any other where people can make their own accounts. An `email:` entry needs `email_verified`. Those whom a reload drops are refused at once, and lose their streams and open calls.",
    ),
  groupsClaim: nonEmptyText
    .default("groups")
    .describe(
      "The claim that lists the caller's groups. Dots lead into objects, as in `realm_access.roles`. A user gets the restrictions, but not the rights, of each group that they may be in. That is any group if the claim is not names, or if Entra ID sent `hasgroups` or `_claim_names` instead. It is also each part of `staff,contractors`, `/org/contractors` or `CN=contractors,DC=example`, and a name in another letter case. Conditions ignore case only for a whole name.",
    ),
  missingGroups: z
    .enum(["unknown", "none"])
    .default("unknown")
    .describe(
      "The groups of a token without that claim. While they are `unknown`, every group's restrictions apply, and a plug-in that reads them fails. Entra ID and Keycloak omit the claim for a user in no group, but a wrong `groupsClaim` looks the same. Set `none` once you have seen that members' tokens carry the claim, whichever scopes a client asks for.",
    ),
  scopes: z
    .array(
      scope.refine((one) => one !== "offline_access", "is for clients to ask for, and cannot be required. Remove it."),
    )
    .default([])
    .describe(
      "The scopes that every token must have in `scope` or `scp`. None implies another. One that starts with `api://APP/`, or with `audience` and a slash, is also met by the rest of it in `scp`, as Entra ID writes it. With `clientId`, these are scopes to ask the provider for, beside `openid` and whichever of `email`, `profile`, `groups` and `offline_access` it offers.",
    ),
  advertisedScopes: z
    .array(scope)
    .optional()
    .describe("The scopes that clients are told to ask for, if tokens name them otherwise. Default: `scopes`."),
});

export const oidcSchema = settings.superRefine((oidc, context) => {
  const refuse = (name: string, message: string): void => context.addIssue({ code: "custom", path: [name], message });
  if (!oidc.clientId) {
    if (oidc.clientSecret) refuse("clientSecret", "needs clientId.");
    else if (!oidc.audience) refuse("audience", "is missing. Set it, or set clientId to host the sign-in.");
    return;
  }
  if (oidc.advertisedScopes) refuse("advertisedScopes", "is not used with clientId. Remove it.");
  if (!oidc.allow && PUBLIC_ISSUER.test(oidc.issuer)) {
    refuse("allow", 'is required, as anybody can have an account at this issuer. Try ["email:*@example.com"].');
  }
});

export type OidcConfig = z.output<typeof oidcSchema> & {
  /** The text of the rules and headers that read `caller.claims`, if any do. */
  claimReaders?: string | undefined;
};
