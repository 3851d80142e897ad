// The prefix that begins a cluster's Redis keys. Each secret has one of its own, so that unrelated clusters can share a
// Redis. Secrets that have been listed together lead to the same one, so that a rotation keeps the data.
import { hkdfSync } from "node:crypto";
import type { Redis } from "ioredis";

/** 32 bytes from each secret, which differ for each purpose. */
export function clusterKeys(secrets: readonly string[], purpose: string): Buffer[] {
  return secrets.map((secret) => Buffer.from(hkdfSync("sha256", secret, "manifold cluster", purpose, 32)));
}

/** Each secret's own prefix, which carries the keys' version. */
export function ownPrefixes(secrets: readonly string[]): string[] {
  return clusterKeys(secrets, "prefix").map((key) => `manifold:1:${key.toString("hex", 0, 6)}:`);
}

/**
 * Lua: of the prefixes that the `own` ones lead to, picks the longest in use, and makes the rest aliases of it. If none
 * is in use, it is `fallback`. Also returns those that were in use until now.
 */
export const FIND_PREFIX = `
local function resolve(at)
  local alias = redis.call("GET", at .. "alias")
  if alias then return resolve(alias) end
  return at
end
local function usedSince(at)
  -- Replicas of a release without rotation left no date.
  return tonumber(redis.call("GET", at .. "since")) or (redis.call("EXISTS", at .. "replicas") == 1 and 0)
end
local function findPrefix(fallback, own)
  local found, earliest, merged = resolve(fallback), math.huge, {}
  for _, each in ipairs(own) do
    local at = resolve(each)
    local since = usedSince(at)
    if since and since < earliest then found, earliest = at, since end
  end
  if not usedSince(found) then
    local time = redis.call("TIME")
    redis.call("SET", found .. "since", string.format("%d.%06d", time[1], time[2]))
  end
  for _, each in ipairs(own) do
    local at = resolve(each)
    if at ~= found then
      if usedSince(at) then merged[#merged + 1] = at end
      redis.call("SET", at .. "alias", found)
    end
  end
  return found, merged
end`;

export async function findPrefix(redis: Redis, secrets: readonly string[]): Promise<string> {
  const script = `${FIND_PREFIX} return { findPrefix(ARGV[1], ARGV) }`;
  const [prefix, merged] = (await redis.eval(script, 0, ...ownPrefixes(secrets))) as [string, string[]];
  await moveRecords(redis, merged, prefix);
  return prefix;
}

/** Keeps what replicas stored before a list joined their secret to another. Where both have a record, that of `to` stays. */
export async function moveRecords(redis: Redis, merged: readonly string[], to: string): Promise<void> {
  for (const from of merged) {
    for await (const keys of redis.scanStream({ match: `${from}record:*`, count: 1000 })) {
      // A key may have expired since the scan.
      await Promise.allSettled((keys as string[]).map((key) => redis.renamenx(key, to + key.slice(from.length))));
    }
  }
}
