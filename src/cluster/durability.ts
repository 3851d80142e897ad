import type { Redis } from "ioredis";
import { log } from "../telemetry/log.ts";

/** Warns if Redis says that it may lose records. One that refuses INFO says nothing. */
export async function warnUnlessDurable(redis: Redis): Promise<void> {
  const info = await redis.info().catch(() => "");
  const risks = [
    /^aof_enabled:0/m.test(info) && "has no append-only file (set appendonly yes)",
    /^maxmemory:[1-9]/m.test(info) &&
      /^maxmemory_policy:(?!noeviction)/m.test(info) &&
      "may evict keys (set maxmemory-policy noeviction)",
  ].filter(Boolean);
  if (risks.length > 0)
    log.warn(`Redis (cluster.redis) ${risks.join(" and ")}, so it can lose blocks, linked accounts and sign-ins.`);
}
