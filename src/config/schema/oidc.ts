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
    .describe("The identity provider's URL, exactly as in its tokens' iss claim."),
  audience: nonEmptyText.optional().describe("What a token's aud claim must hold. Not used with clientId."),
  clientId: nonEmptyText
    .optional()
    .describe("The gateway's client at the provider. With it, the gateway hosts the sign-in."),
  clientSecret: nonEmptyText.optional().describe("That client's secret, unless it is a public client."),
  allow: allowSchema.optional().describe("Who may sign in. Default: everyone at the provider."),
  groupsClaim: nonEmptyText
    .default("groups")
    .describe("The claim that lists the caller's groups; dots lead into objects."),
  missingGroups: z
    .enum(["unknown", "none"])
    .default("unknown")
    .describe("The groups of a token without that claim. While they are unknown, every group's restrictions apply."),
  scopes: z
    .array(
      scope.refine((one) => one !== "offline_access", "is for clients to ask for, and cannot be required. Remove it."),
    )
    .default([])
    .describe("The scopes that every token must have. With clientId: more scopes to ask the provider for."),
  advertisedScopes: z
    .array(scope)
    .optional()
    .describe("The scopes that clients are told to ask for, if tokens name them otherwise. Default: scopes."),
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
