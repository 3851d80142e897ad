import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { Json } from "../../src/json/json.ts";
import { Call } from "../../src/protocol/call.ts";
import { complete, fail } from "../../src/protocol/outcome.ts";
import { LegacyTasks } from "../../src/upstream/legacy/tasks.ts";
import { Lifetime } from "../../src/upstream/lifetime.ts";
import { ServerLists } from "../../src/upstream/lists/server-lists.ts";
import { SlotTable } from "../../src/util/slot-table.ts";

test("a list that keeps failing is tried again at one pace, however often it was asked for", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const send = vi.fn(async () => fail("bad_reply", "No list."));
  const server = { config: { name: "s" }, limits: {}, lifetime: new Lifetime() };
  const lists = new ServerLists({ server, cached: { holds: () => false, noteInfo() {} }, listReplaced() {} });
  lists.connected({ link: {}, info: { capabilities: Json.of({ tools: {} }) }, send });
  for (let asked = 0; asked < 3; asked++) {
    await vi.advanceTimersByTimeAsync(500);
    lists.refresh("tools");
  }
  send.mockClear();
  await vi.advanceTimersByTimeAsync(11_000);
  expect(send).toHaveBeenCalledTimes(2);
});

test("a legacy task keeps its way back to the client, and not its request", () => {
  const [client, channel] = [{}, {}];
  const params = Json.of({ arguments: { text: "x".repeat(1e6) }, _meta: { progressToken: "p" } });
  const tasks = new LegacyTasks();
  tasks.note(new Call(client, "tools/call", params, channel), 7, complete(Json.of({ task: { taskId: "t" } })));
  const kept = tasks.callOf(Json.of({ taskId: "t" }));
  expect(kept.channel).toBe(channel);
  expect(kept.progressToken.string).toBe("p");
  expect(kept.params.bytes.buffer.byteLength).toBeLessThan(1e5);
});

test("a slot table finds the oldest match, whatever has come and gone", async () => {
  await fc.assert(
    fc.property(fc.array(fc.tuple(fc.nat(3), fc.boolean()), { size: "medium" }), (steps) => {
      const table = new SlotTable();
      for (const [kind, leaves] of steps) {
        const ticket = table.add({ kind });
        if (leaves) table.delete(ticket);
      }
      const wanted = ({ kind }) => kind === 0;
      expect(table.find(wanted)).toBe([...table].find(wanted));
    }),
    { seed: 1 },
  );
});
