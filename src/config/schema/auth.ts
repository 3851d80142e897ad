import { createHash } from "node:crypto";
import * as z from "zod";

import { oidcSchema } from "./oidc.ts";
import { nonEmptyText, secretList } from "./values.ts";
import { emptiable, who } from "./who.ts";

const apiKey = z
  .strictObject({
    name: nonEmptyText.describe(
      "The caller's name, in the audit log and in `key:NAME`. Linked accounts belong to the name, so run `logout --as` before you give it to someone else.",
    ),
    key: nonEmptyText
      .regex(/^[!-~]*$/, "may hold only visible ASCII characters, as it is sent in a header. Remove any spaces.")
      .optional()
      .describe("The bearer token that the caller sends."),
    sha256: z
      .string()
      .regex(/^[0-9a-fA-F]{64}$/, "must be 64 hexadecimal digits.")
      .refine((hash) => hash.toLowerCase() !== sha256(""), "is the hash of an empty key. Hash the key again.")
      .optional()
      .describe("The token's SHA-256, in place of `key`. `manifold key` prints it, and it is safe to commit."),
    groups: z
      .array(nonEmptyText)
      .default([])
      .describe("The caller's groups, for `group:NAME`. Restrictions also apply to a name in another letter case."),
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
      .describe(
        "Encrypts stored sign-ins, linked accounts, sessions and logins. To rotate it, give a list: the first secret encrypts, and all of them decrypt. Without it, replicas use `cluster.secret`.",
      ),
    keys: emptiable(apiKey)
      .optional()
      .describe(
        "The API keys that may connect. An empty list admits no key and no generated token. Removing an entry ends that key's sessions, streams and open calls at the reload, even if the rest of the file is refused. To rotate a key, list the new one under the same name and groups, and remove the old one later: sessions carry over. A removed name that rules still mention matches nobody, and `check` warns of it.",
      ),
    admins: emptiable(who)
      .prefault([])
      .describe(
        "Who may use the dashboard, `/api` and `/metrics`, as well as `/mcp`. An admin whom rules deny every tool of every server loses these too. A rule with a condition counts while it holds, if it reads only `now` and `caller`. For an admin who should approve calls but make none, use `policy.default: deny` and allow them nothing.",
      ),
    scrapers: emptiable(
      who.refine((one) => one !== "*", "would keep every caller from /mcp. Name a key, a user or a group."),
    )
      .prefault([])
      .describe(
        "Who may read `/metrics` and nothing else. A user who may or may not be in a group named here is refused at both `/mcp` and `/metrics`.",
      ),
    oidc: oidcSchema
      .optional()
      .describe(
        "The OpenID provider at which people sign in, to become `user:SUB`. With `clientId` the gateway hosts the sign-in, and with `audience` it accepts the provider's own tokens.\n\nHosted access tokens last ten minutes, and each refresh asks the provider about the person again. If it refuses, all their sign-ins end. If it is unreachable, refreshes succeed for an hour and then get 503. A sign-in ends after 30 days without a refresh, after 90 days in all, or when a code or refresh token is used twice. If the provider gives no refresh token, it ends with the provider's access token.\n\nA token's expiry ends its streams, but not its calls or session. Changing these settings, other than `allow`, ends all users' streams and open calls, as does adding the first use of `caller.claims` or removing the last. Sessions go on unless `issuer` changed.",
      ),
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
