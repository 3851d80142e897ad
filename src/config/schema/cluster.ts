import * as z from "zod";
import { secretList } from "./values.ts";

/** ioredis would let a query override our options, read any other path as database 0, and throw on a stray `%`. */
function isRedisUrl(url: string): boolean {
  try {
    decodeURIComponent(url);
    return /^rediss?:\/\/[^/?#]+(\/\d*)?$/.test(url) && URL.canParse(url);
  } catch {
    return false;
  }
}

/** Each message is fixed text, since the URL may hold a password. */
export const clusterSchema = z.strictObject({
  redis: z
    .string()
    .refine(isRedisUrl, {
      error: "must be redis:// or rediss://, then [USER:PASSWORD@]HOST[:PORT][/DATABASE]. Percent-encode the password.",
    })
    .describe(
      "The URL of the Redis (6.2 or later, not Redis Cluster) or Valkey that the replicas share. Use `rediss://` for TLS, with `NODE_EXTRA_CA_CERTS` for a private authority. Its user needs `~manifold:* +@all -@dangerous +info`; without `INFO`, approvals are dropped whenever a replica connects. To restore a backup, restart Redis from its files, and list the secrets of that time. Links and sign-ins return to the backup's state, approvals are dropped, and replicas write newer blocks back.",
    ),
  secret: secretList.describe(
    "Proves one replica to another, and seals task ids. Clusters with unrelated secrets can share a Redis. To rotate it, give every replica `[OLD, NEW]`, then `[NEW, OLD]`, then `NEW`, and finish each step before the next. The second step encrypts stored records again, which the log reports. Let older tasks finish before the last. With `auth.secret` set, you can skip the first.",
  ),
  advertise: z
    .string()
    .refine((url) => /^https?:\/\/[^/?#@]+\/?$/i.test(url) && URL.canParse(url), {
      error: "must be this replica's own address, such as http://10.0.0.5:8931, with no path.",
      abort: true,
    })
    .transform((url) => new URL(url).origin)
    .describe(
      "Where the other replicas reach this one. Credentials and results travel there, so use a private network, or `http.tls` and an `https://` address.",
    ),
});

export type ClusterConfig = z.output<typeof clusterSchema>;
