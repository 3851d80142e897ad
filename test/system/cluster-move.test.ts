// A deployment that moves between the state folder and Redis.
import { expect, test } from "vitest";
import { keys, tracker } from "../features/accounts/support.ts";
import { bearer, initializeRequest, post, Sandbox, serve } from "../support/index.ts";
import { SECRET, startRedis } from "./cluster-rig.ts";

/** A gateway starts many times here, and its being a process is not the point. */
class InProcess extends Sandbox {
  override get needsProcesses() {
    return false;
  }
}

async function setUp(servers = {}) {
  const redis = await startRedis();
  const alone = { servers, auth: { keys } };
  const replica = { ...alone, cluster: { redis: redis.url, secret: SECRET, advertise: "http://127.0.0.1:${PORT}" } };
  const sandbox = new InProcess(alone, { PORT: "1" });
  /** Serves a config, runs these commands beside it, and tells whom it then refuses. */
  const run = async (config: typeof alone, commands: string[][] = [], at = sandbox) => {
    at.configure(config);
    const gateway = await serve(at);
    for (const command of commands) expect((await at.run(...command)).status).toBe(0);
    const blocked = [];
    for (const { key } of keys)
      if ((await post(gateway.url, initializeRequest(), bearer(key))).status === 403) blocked.push(key);
    await gateway.stop();
    return { blocked, log: gateway.stderr };
  };
  return { redis, alone, replica, sandbox, run };
}

test("blocks follow a gateway to Redis, and one that is lifted there stays lifted", async () => {
  const { redis, alone, replica, run } = await setUp();
  const elsewhere = new InProcess(replica, { PORT: "1" });
  await run(alone, [["block", "key:ann"]]);
  await run(replica, [["block", "key:bob"]], elsewhere);
  expect(await run(replica)).toEqual({ blocked: ["ann", "bob"], log: expect.stringContaining("key:ann") });
  expect((await run(replica, [], elsewhere)).blocked).toEqual(["ann", "bob"]);

  await run(replica, [["unblock", "key:ann"]], elsewhere);
  expect((await run(replica)).blocked).toEqual(["bob"]);
  await redis.command("FLUSHALL");
  for (const _start of [1, 2]) expect((await run(replica)).blocked).toEqual(["bob"]);
});

test("a replica that missed an unblock does not undo it after Redis has lost its data", async () => {
  const { redis, replica, run } = await setUp();
  const stale = new InProcess(replica, { PORT: "1" });
  await run(
    replica,
    [
      ["block", "key:ann"],
      ["block", "key:bob"],
    ],
    stale,
  );
  await run(replica, [["unblock", "key:ann"]]);
  await redis.command("FLUSHALL");
  await run(replica, [], stale);
  expect((await run(replica)).blocked).toEqual(["bob"]);
  expect((await run(replica, [], stale)).blocked).toEqual(["bob"]);
});

test("a lift in one Redis leaves the same caller's block in another", async () => {
  const [here, there] = [await setUp(), await setUp()];
  await there.run(there.replica, [["block", "key:ann"]]);
  await here.run(here.replica, [
    ["block", "key:ann"],
    ["unblock", "key:ann"],
  ]);
  for (const _start of [1, 2]) expect((await here.run(there.replica)).blocked).toEqual(["ann"]);
});

test("a move back names the folder's blocks that hold again", async () => {
  const { alone, replica, run } = await setUp();
  await run(alone, [["block", "key:ann"]]);
  await run(replica, [["unblock", "key:ann"]]);
  expect(await run(alone)).toEqual({ blocked: ["ann"], log: expect.stringMatching(/key:ann.*lifted in Redis/) });
});

test("blocks follow a gateway back to the state folder", async () => {
  const { alone, replica, run } = await setUp();
  await run(replica, [["block", "key:bob"]]);
  expect(await run(alone)).toEqual({ blocked: ["bob"], log: expect.stringContaining("stay in Redis") });
  await run(alone, [["unblock", "key:bob"]]);
  expect(await run(alone)).toEqual({ blocked: [], log: expect.not.stringContaining("Redis") });
});

test("a replica warns of the linked accounts that stay in the state folder", async () => {
  const remote = await tracker();
  const { alone, replica, sandbox, run } = await setUp({ remote: { url: remote.server.url } });
  expect((await run(replica)).log).not.toContain("does not use");
  sandbox.configure(alone);
  await remote.logIn(sandbox, "ann's", "--as", "key:ann");
  expect((await run(replica)).log).toContain("does not use the linked accounts");
});
