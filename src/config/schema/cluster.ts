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
    .describe("The URL of the Redis or Valkey server that the replicas share."),
  secret: secretList.describe("The same on every replica. It proves one replica to another. A list rotates it."),
  advertise: z
    .string()
    .refine((url) => /^https?:\/\/[^/?#@]+\/?$/i.test(url) && URL.canParse(url), {
      error: "must be this replica's own address, such as http://10.0.0.5:8931, with no path.",
      abort: true,
    })
    .transform((url) => new URL(url).origin)
    .describe("Where the other replicas reach this one."),
});

export type ClusterConfig = z.output<typeof clusterSchema>;
