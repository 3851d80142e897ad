import { createHash } from "node:crypto";
import * as z from "zod";

import { isSecureUrl, nonEmptyText, webUrl } from "./values.ts";

export const who = z
  .string()
  .regex(/^(\*|local|(key|user|group):\S.*)$/, 'must be "*", local, key:NAME, user:SUB or group:NAME.')
  // A group's name may hold commas, as one from LDAP does, and stars.
  .refine(
    (one) => !/[,;\s](key|user|group):|,\s*local$/.test(one),
    'holds several callers. Write each in its own quotes, as in ["group:a", "group:b"].',
  )
  .refine(
    (one) => !/^user:.*\*/.test(one),
    'has a "*", which is no wildcard in a name. Use a group, or in a rule a condition such as caller.id.endsWith("@example.com").',
  );

const apiKey = z
  .strictObject({
    name: nonEmptyText.describe("The caller's name, in the audit log and in key:NAME."),
    key: nonEmptyText
      .regex(/^[!-~]*$/, "may hold only visible ASCII characters, as it is sent in a header. Remove any spaces.")
      .optional()
      .describe("The bearer token that the caller sends."),
    sha256: z
      .string()
      .regex(/^[0-9a-fA-F]{64}$/, "must be 64 hexadecimal digits.")
      .refine((hash) => hash.toLowerCase() !== sha256(""), "is the hash of an empty key. Hash the key again.")
      .optional()
      .describe("The token's SHA-256, in place of key."),
    groups: z.array(nonEmptyText).default([]).describe("The caller's groups, for group:NAME."),
  })
  .refine((entry) => (entry.key === undefined) !== (entry.sha256 === undefined), "needs either key or sha256.");

const scope = z.string().regex(/^[!#-[\]-~]+$/, "must be one scope, without spaces or quotes.");

const oidc = z.strictObject({
  issuer: webUrl
    .refine(isSecureUrl, "must start with https://, unless it is on loopback.")
    .describe("The identity provider's URL, exactly as in its tokens' iss claim."),
  audience: nonEmptyText.describe("What a token's aud claim must hold."),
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

/** Deleting a list's last line leaves it with no value. To refuse that would keep a revoked key in force. */
function emptiable<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return z
    .array(item)
    .nullable()
    .transform((list) => list ?? []);
}

const credentials = z
  .strictObject({
    keys: emptiable(apiKey).optional().describe("The API keys that may connect. An empty list admits none."),
    admins: emptiable(who).prefault([]).describe("Who may use the administrative endpoints, such as /metrics."),
    scrapers: emptiable(
      who.refine((one) => one !== "*", "would keep every caller from /mcp. Name a key, a user or a group."),
    )
      .prefault([])
      .describe("Who may read /metrics and nothing else."),
    oidc: oidc.optional().describe("The identity provider whose access tokens are accepted."),
  })
  .superRefine(({ keys = [] }, context) => {
    const refuse = (path: PropertyKey[], message: string): void => context.addIssue({ code: "custom", path, message });
    const names = new Set<string>();
    const hashes = new Set<string>();
    for (const [index, { name, sha256: hash }] of keys.map(hashed).entries()) {
      if (names.has(name)) refuse(["keys", index, "name"], "is the name of an earlier key. Give each its own.");
      if (hashes.has(hash)) refuse(["keys", index], "has the same value as an earlier key. Give each its own.");
      names.add(name);
      hashes.add(hash);
    }
  });

export const AUTH_SETTINGS = Object.keys(credentials.shape);
export const keySchema = apiKey.transform(hashed);

export const authSchema = z
  .union([z.literal("none"), credentials], 'must be "none", or a mapping with keys or oidc.')
  .transform((auth) => (auth === "none" ? auth : { ...auth, keys: auth.keys?.map(hashed) }));

function hashed({ name, key = "", sha256: hash, groups }: z.output<typeof apiKey>): ApiKey {
  return { name, sha256: hash?.toLowerCase() ?? sha256(key), groups };
}

export function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

export interface ApiKey {
  name: string;
  /** In lower-case hex. */
  sha256: string;
  groups: string[];
}
