import { setTimeout as sleep } from "node:timers/promises";
import { ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect, test } from "vitest";
import { connectModern, type HeaderMap, http, post, rpc, scripted, textOf } from "../support/index.ts";
import { eventually } from "../support/reload.ts";
import { CALLERS, keyOf, Rig } from "./cluster-rig.ts";

test("through a rolling restart under load, SDK clients of both eras go on, and no call runs twice", async () => {
  const server = scripted({ tools: [{ name: "work", does: { sleep: 20, text: "done" } }] });
  const rig = await Rig.start({ servers: { s: server.entry } });
  const told = new Set<string>();
  const clients = [];
  for (const caller of CALLERS) {
    const legacy = await rig.front.connect({ key: keyOf(caller) });
    legacy.setNotificationHandler(ToolListChangedNotificationSchema, () => void told.add(caller));
    clients.push(legacy, await connectModern(rig.front, { key: keyOf(caller) }));
  }
  // It makes no call, so only its stream can tell it.
  const listener = await rig.front.connect({ key: keyOf("root") });
  listener.setNotificationHandler(ToolListChangedNotificationSchema, () => void told.add("root"));

  let [made, restarting] = [0, true];
  const failures: string[] = [];
  const load = clients.map(async (client) => {
    for (let last = false; !last && made < 50_000; await sleep(30)) {
      last = !restarting;
      const text = await client.callTool({ name: "s__work", arguments: { tag: ++made } }).then(textOf, String);
      if (text !== "done") failures.push(text);
    }
  });
  try {
    for (const index of [0, 1, 2]) await rig.restart(index);
  } finally {
    restarting = false;
    await Promise.all(load);
  }

  console.log(`${made} calls made, ${failures.length} failed`);
  expect(failures).toEqual([]);
  const tags = server.received("tools/call").map(({ params }) => JSON.stringify(params?.arguments));
  expect([tags.length, new Set(tags).size]).toEqual([made, made]);
  await eventually(() => [...told].sort()).toEqual([...CALLERS, "root"]);
}, 120_000);

test("another replica resumes a session but not a deleted one, and answers 503 while Redis is down", async () => {
  const rig = await Rig.start({ servers: {} }, 2);
  const [owner, other] = [rig.replica(0), rig.replica(1)];
  const open = async () => (await owner.raw()).headers;
  const ping = async (headers: HeaderMap) => (await post(other.url, rpc(1, "ping"), headers)).status;
  const [kept, deleted, unused] = [await open(), await open(), await open()];
  expect((await http(other.url, { method: "DELETE", headers: deleted })).status).toBe(204);
  await owner.stop();
  expect([await ping(kept), await ping(deleted)]).toEqual([200, 404]);

  await rig.redis.stop();
  expect([await ping(kept), await ping(unused)]).toEqual([200, 503]);
  await rig.redis.start();
  // The owner stores what it holds again, and what was deleted stays so.
  await eventually(() => rig.redis.command("keys", "*:sessions:*")).toHaveLength(1);
  expect(await ping(deleted)).toBe(404);
});
