import { createHmac } from "node:crypto";
import { dirname } from "node:path";
import type { Config } from "../config/types.ts";
import type { Feature } from "../gateway/feature.ts";
import type { Snapshot } from "../gateway/snapshot.ts";
import { RecentMap } from "../util/recent-map.ts";
import { restrictionsText } from "./restrictions.ts";

/** An owner may ask for the restrictions of a request that was forwarded just before a reload. */
const VERSIONS_KEPT = 4;
/** A server's settings that may rightly hold something of the machine, such as a pod's name. */
const LOCAL_KEYS = new Set(["position", "cwd", "env", "headers", "secrets"]);

/** What this replica tells the others of its config. A digest is keyed, since a config holds secrets. */
export class OwnConfig {
  /** The same, by `sameDigest`, on replicas that have the same config, apart from addresses and folders. */
  digest = "";
  restrictionsDigest = "";
  /** The texts of its recent restrictions, by their digests. */
  readonly restrictions = new RecentMap<string>(VERSIONS_KEPT);
  private keys: readonly Buffer[] = [];

  adopt(snapshot: Snapshot, features: readonly Feature[], keys: readonly Buffer[]): void {
    this.keys = keys;
    const text = restrictionsText(snapshot, features);
    this.restrictionsDigest = this.digestOf(text);
    this.restrictions.set(this.restrictionsDigest, text);
    const common = commonText(snapshot.config);
    this.digest = keys.map((key) => digestUnder(key, digestUnder(key, text) + common)).join(".");
  }

  digestOf(text: string): string {
    return this.keys.map((key) => digestUnder(key, text)).join(".");
  }
}

/** A digest has a part for each secret, and replicas may have only one secret in common. */
export function sameDigest(one: string, other: string): boolean {
  return one === other || one.split(".").some((part) => other.split(".").includes(part));
}

function digestUnder(key: Buffer, text: string): string {
  return createHmac("sha256", key).update(text).digest("hex").slice(0, 32);
}

function commonText({ path, hash, files, warnings, cluster, http, audit, lock, ...common }: Config): string {
  const { publicUrl, allowedOrigins, trustProxy } = http;
  const folder = dirname(path);
  const settings = [common, publicUrl, allowedOrigins, trustProxy, audit.arguments, audit.retain];
  return JSON.stringify(settings, (key, value) => {
    if (LOCAL_KEYS.has(key)) return undefined;
    if (value instanceof Map || value instanceof Set) return [...value];
    return typeof value === "string" ? value.replace(folder, "") : value;
  });
}
