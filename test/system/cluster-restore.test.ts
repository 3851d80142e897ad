// An earlier state of Redis must bring back no approval.
import { expect, test } from "vitest";
import { pendingId } from "../support/approvals.ts";
import { adminAt, call, LONG, listedAt, start } from "./cluster-calls.ts";
import { REDIS_PASSWORD, type Rig, startRedis } from "./cluster-rig.ts";

/** Each takes a copy, and returns what puts it back. */
const COPIES = {
  async "a saved file"({ redis }: Rig) {
    await redis.command("SAVE");
    return async () => {
      await redis.stop();
      await redis.start(redis.dir);
    };
  },
  async "a lagging copy"({ redis }: Rig) {
    const copy = await startRedis();
    for (const each of [redis, copy]) {
      await each.command("CONFIG", "SET", "repl-diskless-sync-delay", "0");
      await each.command("CONFIG", "SET", "masterauth", REDIS_PASSWORD);
    }
    const follow = async (follower: typeof redis, { port }: typeof redis) => {
      await follower.command("REPLICAOF", "127.0.0.1", `${port}`);
      await expect.poll(() => follower.command("INFO", "replication"), LONG).toContain("master_link_status:up");
      await follower.command("REPLICAOF", "NO", "ONE");
    };
    await follow(copy, redis);
    return () => follow(redis, copy);
  },
  async "keys copied in place"({ redis }: Rig) {
    const keys = (await redis.command("KEYS", "*:approval*")) as string[];
    for (const key of keys) await redis.command("COPY", key, `copy:${key}`);
    return async () => {
      for (const key of keys) await redis.command("RENAME", `copy:${key}`, key);
    };
  },
};

test.each([
  ["a saved file", "run on", "+info"],
  ["a saved file", "restart", "+info"],
  ["a saved file", "run on", "-info"],
  ["a saved file", "restart", "-info"],
  ["a lagging copy", "run on", "+info"],
  ["keys copied in place", "run on", "+info"],
] as const)("%s revives no approval when replicas %s (%s)", async (copy, replicas, permission) => {
  const rig = await start({ wait: "20ms" }, 1);
  if (permission === "-info") {
    await rig.redis.stop();
    rig.redis.options = ["--user", "gateway", "on", ">password", "~manifold:*", "+@all", "-@dangerous"];
    await rig.redis.start();
    await rig.replace(0, { redis: `redis://gateway:password@127.0.0.1:${rig.redis.port}` });
  }
  const ask = (n: number) => call(rig.replica(0), "risky", "ann", { n });
  const decide = (id: string, how: string) => adminAt(rig.replica(0)).status(`POST /api/approvals/${id}/${how}`);
  // The first copy that follows a primary changes its replication id.
  if (copy === "a lagging copy") await COPIES[copy](rig);
  const [used, denied] = [pendingId(await ask(1)), pendingId(await ask(2))];
  expect(await decide(used, "approve")).toBe(200);
  const restore = await COPIES[copy](rig);
  expect(await ask(1)).toBe("made");
  expect(await decide(denied, "deny")).toBe(200);

  if (replicas === "restart") rig.replica(0).child.process.kill("SIGKILL");
  await restore();
  if (replicas === "restart") await rig.replace(0);
  await expect.poll(() => adminAt(rig.replica(0)).ask("GET /api/approvals"), LONG).not.toHaveProperty("unlisted");
  expect(await listedAt(rig.replica(0))).toEqual([]);
  expect(await decide(denied, "approve")).toBe(404);
  const again = pendingId(await ask(1));
  expect(again).not.toBe(used);
  await decide(again, "approve");
  expect(await ask(1)).toBe("made");
});
