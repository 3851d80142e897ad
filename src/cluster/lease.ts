import { EventEmitter } from "node:events";
import type { Redis } from "ioredis";
import { FIND_PREFIX, moveRecords } from "./prefix.ts";

export const HEARTBEAT_MS = 1000;
const LEASE_MS = 5000;
/** No heartbeat from any replica for this long means that Redis was down. Less than a lease minus a heartbeat. */
const PULSE_MS = 3000;
/** How long owners then have to reconnect and claim their callers again. */
const SETTLE_MS = 3000;

export interface Replica {
  id: string;
  advertise: string;
  /** Whether it takes no callers. */
  draining: boolean;
  auditFailing?: true | undefined;
  /** The digest of its config. Absent while it starts. */
  config?: string;
}

/** Lua: the replicas whose leases live, as JSON texts. ARGV[1] is the key prefix. */
export const LIVING = `
local prefix = ARGV[1]
local function living()
  local found = {}
  for _, id in ipairs(redis.call("SMEMBERS", prefix .. "replicas")) do
    local lease = redis.call("GET", prefix .. "lease:" .. id)
    if lease then found[#found + 1] = lease else redis.call("SREM", prefix .. "replicas", id) end
  end
  return found
end`;

const RENEW = `${LIVING}${FIND_PREFIX}
local merged
prefix, merged = findPrefix(prefix, { unpack(ARGV, 5) })
local id, lease, rejoining = ARGV[2], ARGV[3], ARGV[4] == "true"
if not redis.call("SET", prefix .. "pulse", 1, "PX", ${PULSE_MS}, "GET") and rejoining then
  redis.call("SET", prefix .. "settling", 1, "PX", ${SETTLE_MS})
end
local before = redis.call("SET", prefix .. "lease:" .. id, lease, "PX", ${LEASE_MS}, "GET")
redis.call("SADD", prefix .. "replicas", id)
return { before and 1 or 0, redis.call("EXISTS", prefix .. "settling"), living(), prefix, merged }`;

export interface Heartbeat {
  /** Whether others may have taken this replica's callers, or Redis may have forgotten them. */
  lapsed: boolean;
  /** Redis has just come back, so a replica that is missing may only be late. */
  settling: boolean;
  replicas: Replica[];
}

/** The Redis key that shows this replica to be alive. It emits `heartbeat` at each renewal. */
export class Lease extends EventEmitter<{ heartbeat: [Heartbeat] }> {
  /** Where it was last held. Each renewal looks the prefix up again, since Redis may have been emptied. */
  private heldAt: string | undefined;
  /** See `ownPrefixes`. */
  ownPrefixes: string[] = [];
  /** While set, the others see it as draining, though it is not about to stop. */
  standsAside = false;
  private interrupted = false;
  private readonly timer = setInterval(() => void this.renew(), HEARTBEAT_MS).unref();
  private readonly redis: Redis;
  readonly self: Replica;

  constructor(redis: Redis, self: Replica) {
    super();
    this.redis = redis;
    this.self = self;
    redis.on("ready", this.reconnected);
  }

  /** Whether it has ever been held. */
  get joined(): boolean {
    return this.heldAt !== undefined;
  }

  /** Throws until Redis has named it: under a guess, a replica would find nobody blocked. */
  get prefix(): string {
    if (this.heldAt === undefined) throw new Error("Redis (cluster.redis) has not been reached yet.");
    return this.heldAt;
  }

  /** Returns whether Redis took it. */
  async renew(): Promise<boolean> {
    const { redis, self, ownPrefixes, heldAt = ownPrefixes[0] as string } = this;
    const shown = { ...self, draining: self.draining || this.standsAside };
    const reply = await redis
      .eval(RENEW, 0, heldAt, self.id, JSON.stringify(shown), String(this.joined), ...ownPrefixes)
      .catch(this.refused);
    if (!reply) return false;
    const [held, settling, living, prefix, merged] = reply as [number, number, string[], string, string[]];
    const lapsed = !held || this.interrupted;
    this.heldAt = prefix;
    this.interrupted = false;
    this.emit("heartbeat", { lapsed, settling: settling === 1, replicas: living.map(readReplica) });
    await moveRecords(redis, merged, prefix).catch(this.refused);
    return true;
  }

  async replicas(): Promise<Replica[]> {
    return ((await this.redis.eval(`${LIVING} return living()`, 0, this.prefix)) as string[]).map(readReplica);
  }

  async end(): Promise<void> {
    clearInterval(this.timer);
    this.redis.off("ready", this.reconnected);
    if (this.joined) await this.redis.del(`${this.prefix}lease:${this.self.id}`).catch(() => {});
  }

  private readonly reconnected = (): void => {
    this.interrupted = true;
    void this.renew();
  };

  /** A Redis that is connected but read-only or full is reported like one that is down. */
  private readonly refused = (error: Error): undefined => {
    this.interrupted = true;
    this.redis.emit("error", error);
  };
}

export function readReplica(lease: string): Replica {
  return JSON.parse(lease);
}
