import { expect, test } from "vitest";
import { connectToStore } from "../../src/cluster/store-client.ts";
import { SealedRecords } from "../../src/state/records/sealed.ts";
import { GatewayStorage } from "../../src/state/records/storage.ts";
import { defer, temporaryFolder } from "../support/index.ts";
import { type RedisServer, SECRET, startRedis } from "./cluster-rig.ts";

const NEW = "another-cluster-secret-of-32-characters";

/** As one replica has them, on a connection of its own. */
async function recordsAt({ url }: RedisServer, secret = [SECRET]) {
  const config = { auth: "none", cluster: { redis: url, secret, advertise: "" } } as const;
  const store = await connectToStore(config.cluster);
  defer(() => store[Symbol.dispose]());
  const storage = new GatewayStorage(() => config, temporaryFolder(), store);
  return { storage, counts: new SealedRecords<number>(storage, "counts") };
}

test("a swap needs the expected value, so concurrent updates all count", async () => {
  const redis = await startRedis();
  const [one, other] = [await recordsAt(redis), await recordsAt(redis)];
  const { records } = one.storage;
  expect(await records.swap("plain", "a", "absent", "1")).toBe(false);
  expect(await records.swap("plain", "a", undefined, "1")).toBe(true);
  expect(await records.swap("plain", "a", undefined, "2")).toBe(false);
  await Promise.all(
    Array.from({ length: 20 }, (_, n) => (n % 2 ? one : other).counts.update("n", (was = 0) => was + 1)),
  );
  expect(await Array.fromAsync(other.counts.entries())).toEqual([["n", 20]]);
  await one.counts.delete("n");
  expect(await other.counts.get("n")).toBeUndefined();
});

test("a record expires, also after an update, unless it is set again without an expiry", async () => {
  const { counts } = await recordsAt(await startRedis());
  const soon = Date.now() + 500;
  for (const id of ["kept", "updated"]) await counts.set(id, 1, soon);
  await counts.set("past", 1, Date.now() - 1000);
  await counts.set("kept", 2);
  await counts.update("updated", (was) => was && was + 1);
  await expect.poll(() => Array.fromAsync(counts.entries())).toEqual([["kept", 2]]);
});

test("a lock admits one holder at a time, and is released by one that fails", async () => {
  const redis = await startRedis();
  const holders = [await recordsAt(redis), await recordsAt(redis), await recordsAt(redis)];
  await expect(holders[0].counts.locked("n", () => Promise.reject(new Error("failed")))).rejects.toThrow("failed");
  expect(await redis.command("KEYS", "*:lock:*")).toEqual([]);
  await Promise.all(
    holders.map(({ counts }) => counts.locked("n", async () => counts.set("n", ((await counts.get("n")) ?? 0) + 1))),
  );
  expect(await holders[0].counts.get("n")).toBe(3);
});

test("records are sealed again after a rotation, and keep their expiry", async () => {
  const redis = await startRedis();
  await (await recordsAt(redis)).counts.set("n", 1, Date.now() + 60_000);
  const [rotating, rotated] = [await recordsAt(redis, [NEW, SECRET]), await recordsAt(redis, [NEW])];
  expect(await rotated.counts.get("n")).toBeUndefined();
  await rotating.storage.maintain(new AbortController().signal);
  expect(await rotated.counts.get("n")).toBe(1);
  const [key] = (await redis.command("KEYS", "*:record:*")) as string[];
  expect(await redis.command("PTTL", key)).toBeGreaterThan(0);
});
