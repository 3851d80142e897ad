import * as z from "zod";
import { isSecureUrl, nonEmptyText, webUrl } from "./values.ts";

const scope = z.string().regex(/^[!#-[\]-~]+$/, "must be one scope, without spaces or quotes.");

export const oidcSchema = z.strictObject({
  issuer: webUrl
    .refine(isSecureUrl, "must start with https://, unless it is on loopback.")
    .describe("The identity provider's URL, exactly as in its tokens' iss claim."),
  audience: nonEmptyText.describe("What a token's aud claim must hold."),
  clientId: nonEmptyText
    .optional()
    .describe("The gateway's client at the provider. With it, the gateway hosts the sign-in."),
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
    .describe("The scopes that every token must have."),
  advertisedScopes: z
    .array(scope)
    .optional()
    .describe("The scopes that clients are told to ask for, if tokens name them otherwise. Default: scopes."),
});

export type OidcConfig = z.output<typeof oidcSchema> & {
  /** The text of the rules and headers that read `caller.claims`, if any do. */
  claimReaders?: string | undefined;
};
