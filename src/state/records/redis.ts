import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { SharedStore } from "../shared-store.ts";
import type { RecordStore } from "./store.ts";

/** A lock whose holder was killed lapses after this long. */
const LOCK_MS = 10_000;
const LOCK_WAIT_MS = 45_000;
const RETRY_MS = 25;

/** An absent value is passed as the empty string, which no record is. */
const SWAP = `
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[2], unpack(ARGV, 3))
return 1`;
const IF_HELD = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end";

export class RedisRecords implements RecordStore {
  private readonly store: Pick<SharedStore, "redis" | "prefix">;

  constructor(store: Pick<SharedStore, "redis" | "prefix">) {
    this.store = store;
  }

  async get(kind: string, name: string): Promise<string | undefined> {
    return (await this.store.redis.get(this.keyOf(kind, name))) ?? undefined;
  }

  async set(kind: string, name: string, value: string, expires?: number): Promise<void> {
    await this.store.redis.call("SET", this.keyOf(kind, name), value, ...lifetime(expires));
  }

  async swap(
    kind: string,
    name: string,
    expected: string | undefined,
    value: string,
    expires?: number,
  ): Promise<boolean> {
    return (
      (await this.store.redis.eval(SWAP, 1, this.keyOf(kind, name), expected ?? "", value, ...lifetime(expires))) === 1
    );
  }

  async delete(kind: string, name: string): Promise<void> {
    await this.store.redis.del(this.keyOf(kind, name));
  }

  async *names(only = "*"): AsyncIterable<[string, string]> {
    for await (const keys of this.store.redis.scanStream({ match: this.keyOf(only, "*"), count: 1000 })) {
      for (const key of keys as string[]) yield key.split(":").slice(-2) as [string, string];
    }
  }

  async locked<T>(kind: string, name: string, work: () => Promise<T>): Promise<T> {
    const { redis, prefix } = this.store;
    const [key, holder] = [`${prefix}lock:${kind}:${name}`, randomUUID()];
    const late = AbortSignal.timeout(LOCK_WAIT_MS);
    while (!(await redis.set(key, holder, "PX", LOCK_MS, "NX"))) await sleep(RETRY_MS, undefined, { signal: late });
    const holdFor = (ms: number): Promise<unknown> => redis.eval(IF_HELD, 1, key, holder, ms).catch(() => {});
    const renewal = setInterval(() => void holdFor(LOCK_MS), LOCK_MS / 3).unref();
    try {
      return await work();
    } finally {
      clearInterval(renewal);
      await holdFor(0);
    }
  }

  private keyOf(kind: string, name: string): string {
    return `${this.store.prefix}record:${kind}:${name}`;
  }
}

/** Relative, since Redis's clock may differ from ours. */
function lifetime(expires: number | undefined): (string | number)[] {
  return expires === undefined ? [] : ["PX", Math.max(1, Math.ceil(expires - Date.now()))];
}
