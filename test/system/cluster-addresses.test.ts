import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { call, scripted } from "../support/index.ts";
import { Rig } from "./cluster-rig.ts";

test("a forwarded call is recorded with its client's address, and not the replica's", async () => {
  // Only the replica that the client reaches believes the header, so the owner cannot work the address out itself.
  const rig = await Rig.start({ servers: { s: scripted({ tools: ["read"] }).entry } }, 2);
  await call(await rig.replica(0).connect(), "s__read");
  const owner = rig.replicas.findIndex(({ sandbox }) => sandbox.auditedCalls().length > 0);
  const { sandbox } = rig.replica(1 - owner);
  const config = JSON.parse(readFileSync(sandbox.env.MANIFOLD_CONFIG, "utf8"));
  sandbox.configure({ ...config, http: { trustProxy: ["127.0.0.1"] } });
  await rig.replace(1 - owner);
  await call(await rig.replica(1 - owner).connect({ headers: { "x-forwarded-for": "192.0.2.1" } }), "s__read");
  const calls = rig.replica(owner).sandbox.auditedCalls();
  expect(calls.map(({ address }) => address)).toEqual(["127.0.0.1", "192.0.2.1"]);
});
