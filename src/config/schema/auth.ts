import { createHash } from "node:crypto";
import * as z from "zod";

import { oidcSchema } from "./oidc.ts";
import { nonEmptyText, secretList } from "./values.ts";
import { emptiable, who } from "./who.ts";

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
    expires: z
      .union(
        [z.iso.date(), z.iso.datetime({ offset: true })],
        "must be a date such as 2027-06-30, or a time such as 2027-06-30T18:00:00Z.",
      )
      .optional()
      .describe("When the key stops working. A date means its start, in UTC."),
  })
  .refine((entry) => (entry.key === undefined) !== (entry.sha256 === undefined), "needs either key or sha256.");

const credentials = z
  .strictObject({
    secret: secretList
      .optional()
      .describe("Seals tokens, sessions and stored logins. In a list the first seals, and all open."),
    keys: emptiable(apiKey).optional().describe("The API keys that may connect. An empty list admits none."),
    admins: emptiable(who).prefault([]).describe("Who may use the administrative endpoints, such as /metrics."),
    scrapers: emptiable(
      who.refine((one) => one !== "*", "would keep every caller from /mcp. Name a key, a user or a group."),
    )
      .prefault([])
      .describe("Who may read /metrics and nothing else."),
    oidc: oidcSchema.optional().describe("The identity provider at which people sign in."),
  })
  .superRefine(({ keys = [] }, context) => {
    const refuse = (path: PropertyKey[], message: string): void => context.addIssue({ code: "custom", path, message });
    const groupsByName = new Map<string, string>();
    const hashes = new Set<string>();
    for (const [index, { name, sha256: hash, groups }] of keys.map(hashed).entries()) {
      const own = JSON.stringify(groups.toSorted());
      if (groupsByName.getOrInsert(name, own) !== own) {
        refuse(
          ["keys", index, "name"],
          "is the name of an earlier key with other groups. Give both the same groups, or each its own name.",
        );
      }
      if (hashes.has(hash)) refuse(["keys", index], "has the same value as an earlier key. Give each its own.");
      hashes.add(hash);
    }
  });

export const AUTH_SETTINGS = Object.keys(credentials.shape);
export const keySchema = apiKey.transform(hashed);

export const authSchema = z
  .union([z.literal("none"), credentials], 'must be "none", or a mapping with keys or oidc.')
  .transform((auth) => (auth === "none" ? auth : { ...auth, keys: auth.keys?.map(hashed) }));

function hashed({ name, key = "", sha256: hash, groups, expires }: z.output<typeof apiKey>): ApiKey {
  return { name, sha256: hash?.toLowerCase() ?? sha256(key), groups, ...(expires && { expires: Date.parse(expires) }) };
}

export function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

export interface ApiKey {
  name: string;
  /** In lower-case hex. */
  sha256: string;
  groups: string[];
  /** In milliseconds since 1970. */
  expires?: number;
}
