import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { AdminApi } from "../support/admin-api.ts";
import { caller } from "../support/approvals.ts";
import { reconfigure, scripted, scriptedHttp } from "../support/index.ts";
import { keyOf, Rig } from "./cluster-rig.ts";

test("a mark holds on every replica at once, until an admin clears it through any", async () => {
  // Calls to a modern remote server are served where they land.
  const { entry } = await scriptedHttp({ modern: true, tools: ["read", "send"] });
  const rules = [{ name: "no-leaks", effect: "deny", tools: ["s/send"], when: '"private" in seen' }];
  const rig = await Rig.start({ servers: { s: entry }, policy: { marks: { private: ["s/read"] }, rules } }, 2);
  const [here, there] = await Promise.all(rig.replicas.map((replica) => caller("modern", replica)));
  expect(await there("s__send")).toBe("scripted:send");
  await here("s__read");
  expect(await there("s__send")).toContain("private (s/read)");
  await new AdminApi(rig.replica(1).url, keyOf("root")).ask("POST /api/callers/key:ann/clear-marks");
  expect(await here("s__send")).toBe("scripted:send");
  await rig.redis.stop();
  await expect(there("s__send").catch(String)).resolves.not.toBe("scripted:send");
});

test("a rule on seen holds while only the replica that a call enters by has it", async () => {
  const marks = { private: ["s/read"] };
  const rig = await Rig.start({ servers: { s: scripted({ tools: ["read", "send"] }).entry }, policy: { marks } }, 2);
  const [owner, entry] = [await caller("modern", rig.replica(0)), await caller("modern", rig.replica(1))];
  await owner("s__read");
  const { sandbox } = rig.replica(1);
  const config = JSON.parse(readFileSync(sandbox.env.MANIFOLD_CONFIG, "utf8"));
  const rules = [{ name: "no-leaks", effect: "deny", tools: ["s/send"], when: '"private" in seen' }];
  await reconfigure(sandbox, { ...config, policy: { marks, rules } });
  expect(await entry("s__send")).toContain("private (s/read)");
});
