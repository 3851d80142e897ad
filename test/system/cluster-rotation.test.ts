import { hkdfSync } from "node:crypto";
import { expect, test } from "vitest";
import { Cluster } from "../../src/cluster/cluster.ts";
import { connectToStore } from "../../src/cluster/store-client.ts";
import { RedisRecords } from "../../src/state/records/redis.ts";
import { AdminApi } from "../support/admin-api.ts";
import { pendingId } from "../support/approvals.ts";
import { defer } from "../support/index.ts";
import { adminAt, call, LONG, listedAt, send, start } from "./cluster-calls.ts";
import { keyOf, SECRET as OLD, type RedisServer, startRedis } from "./cluster-rig.ts";

const NEW = "another-cluster-secret-of-32-characters";
const STAGES = [[OLD], [OLD, NEW], [NEW, OLD], [NEW]];

async function member({ url }: RedisServer, secret: string[]) {
  const cluster = await Cluster.join({ redis: url, secret, advertise: "http://127.0.0.1" });
  defer(() => cluster.leave());
  return cluster;
}

/** How many replicas each sees, once all have renewed their leases. */
async function sizes(members: Cluster[]) {
  for (const { lease } of members) await lease.renew();
  return Promise.all(members.map(async (each) => (await each.replicas().catch(() => [])).length));
}

test.each([
  ["in three steps", STAGES.slice(1)],
  ["in two steps", STAGES.slice(2)],
])("a rotation %s keeps one cluster, with its blocks, counts, approvals and task ids", async (_, stages) => {
  const rig = await start({}, 2);
  const build = async () => (await send(rig.replica(1), "cat", "tools/call", { name: "s__build" })).result.taskId;
  await adminAt(rig.front).ask("POST /api/callers/key:dan/block");
  const id = pendingId(await call(rig.replica(1), "risky"));
  for (let n = 0; n < 10; n++) await call(rig.front, "scarce");
  let taskId = await build();
  for (const secret of stages) {
    const { token } = await AdminApi.signIn(rig.replica(1).url, keyOf("root"));
    await rig.replace(0, { secret });
    expect(await new AdminApi(rig.replica(0).url, token).status("GET /api/servers")).toBe(200);
    for (const replica of rig.replicas) {
      expect(await call(replica, "scarce")).toContain("10/h is reached");
      expect(await listedAt(replica)).toMatchObject([{ id }]);
      expect((await adminAt(replica).ask("GET /api/blocks")).blocks).toMatchObject([{ who: "key:dan" }]);
      expect(await replica.metric("manifold_config_differs")).toBe(0);
    }
    await rig.replace(1, { secret });
    expect((await send(rig.front, "cat", "tasks/get", { taskId })).result).toMatchObject({ taskId });
    if (secret.length > 1) taskId = await build();
  }
  await adminAt(rig.front).ask(`POST /api/approvals/${id}/approve`);
  expect(await call(rig.front, "risky")).toBe("made");
});

test("a reload takes up new secrets, so that a later start finds the cluster", async () => {
  const rig = await start({}, 1);
  await adminAt(rig.front).ask("POST /api/callers/key:dan/block");
  rig.configure(0, { secret: [NEW, OLD] });
  await expect.poll(() => rig.redis.command("KEYS", "*:alias"), LONG).toHaveLength(1);
  expect(rig.replica(0).stderr).not.toContain("next start");
  await rig.replace(0, { secret: NEW });
  expect((await adminAt(rig.front).ask("GET /api/blocks")).blocks).toMatchObject([{ who: "key:dan" }]);
});

test.each(["0123", "3210", "3021", "0312", "1302", "2031"])(
  "replicas that start in the order %s share their records, and an unrelated one sees none",
  async (order) => {
    const redis = await startRedis();
    const members: Cluster[] = [];
    for (const stage of order) {
      members.push(await member(redis, STAGES[Number(stage)]));
      await new RedisRecords(members.at(-1) as Cluster).set("notes", stage, "kept");
    }
    const stranger = await member(redis, ["an-unrelated-secret-of-32-characters-or-more"]);
    expect(await sizes([...members, stranger])).toEqual([4, 4, 4, 4, 1]);
    expect(await Array.fromAsync(new RedisRecords(stranger).names())).toEqual([]);
    for (const secret of STAGES) {
      using store = await connectToStore({ redis: redis.url, secret });
      expect(await Array.fromAsync(new RedisRecords(store).names())).toHaveLength(4);
    }
  },
);

test("replicas find each other if Redis was down at their start, or is emptied", async () => {
  const redis = await startRedis();
  const members = [await member(redis, [OLD])];
  await redis.stop();
  members.push(await member(redis, [NEW]), await member(redis, [NEW, OLD]));
  await redis.start();
  await expect.poll(() => sizes(members), LONG).toEqual([3, 3, 3]);
  await redis.command("FLUSHALL");
  members.push(await member(redis, [NEW]));
  await expect.poll(() => sizes(members), LONG).toEqual([4, 4, 4, 4]);
});

test("the keys of a release without rotation stay in use", async () => {
  const redis = await startRedis();
  const released = `manifold:1:${Buffer.from(hkdfSync("sha256", OLD, "manifold cluster", "prefix", 32)).toString("hex", 0, 6)}:`;
  const early = await member(redis, [NEW]);
  await redis.command("SADD", `${released}replicas`, "stopped");
  const members = [early, await member(redis, [NEW, OLD])];
  await sizes(members);
  expect(members.map(({ prefix }) => prefix)).toEqual([released, released]);
});
