import { expect, test } from "vitest";
import { AdminApi } from "../support/admin-api.ts";
import {
  bearer,
  callText,
  type HttpGateway,
  initializeRequest,
  post,
  Sandbox,
  scriptedProcess,
} from "../support/index.ts";
import { isRunning } from "../support/processes.ts";
import { adminAt, LONG, listedAt } from "./cluster-calls.ts";
import { keyOf, Rig, SECRET } from "./cluster-rig.ts";

const auth = {
  keys: ["ann", "bob", "root"].map((name) => ({ name, key: keyOf(name) })),
  admins: ["key:root", "key:ann"],
};
const greet = async ({ url }: HttpGateway, who: string) =>
  (await post(url, initializeRequest(), bearer(keyOf(who)))).status;
const everywhere = (rig: Rig, who: string) => Promise.all(rig.replicas.map((replica) => greet(replica, who)));

const WAYS = {
  "the command beside a replica": (rig: Rig) => rig.replica(1).sandbox.run("block", "key:ann"),
  "the command with only a broken config": ({ redis }: Rig) =>
    new Sandbox(
      `servers: { s: { comand: "\${UNSET}" } }\npolicy: 7\ncluster: { redis: "${redis.url}", secret: ${SECRET}, advertise: "\${POD_IP}" }`,
    ).run("block", "key:ann"),
  "the admin API": (rig: Rig) => adminAt(rig.replica(1)).ask("POST /api/callers/key:ann/block"),
};

test.for(Object.entries(WAYS))("a block by %s ends all that the caller has, on every replica", async ([way, block]) => {
  const server = scriptedProcess({ tools: ["pay", { name: "hang", does: { hang: true } }] });
  const policy = { rules: [{ name: "pay", effect: "approve", tools: ["s/pay"] }] };
  const rig = await Rig.start({ auth, servers: { s: server.entry }, policy }, 2);
  const [owner, other] = rig.replicas;
  const clients = [await owner.connect(), await other.connect()];
  const open = clients.flatMap((ann) =>
    ["s__hang", "s__pay"].map((tool) => callText(ann, tool).catch(() => "cut off")),
  );
  const dashboards = await Promise.all(rig.replicas.map(({ url }) => AdminApi.signIn(url, keyOf("ann"))));
  await expect.poll(() => server.received("tools/call"), LONG).toHaveLength(2);
  await expect.poll(() => listedAt(other), LONG).toHaveLength(1);

  await block(rig);
  await expect.poll(() => everywhere(rig, "ann")).toEqual([403, 403]);
  // How each ends depends on which replica reads the block first.
  for (const ending of await Promise.all(open)) expect(ending).toMatch(/cut off|outcome is unknown|was not made/);
  for (const dashboard of dashboards) await expect.poll(() => dashboard.status("GET /api/servers")).toBe(401);
  for (const { url } of rig.replicas)
    expect(await new AdminApi(url, keyOf("ann")).status("POST /api/callers/key:ann/unblock")).toBe(403);
  await expect.poll(() => listedAt(other)).toEqual([]);
  await expect.poll(() => server.received("tools/call").some(({ pid }) => isRunning(pid))).toBe(false);
  await expect.poll(() => owner.metric("manifold_sessions")).toBe(0);
  expect(await everywhere(rig, "bob")).toEqual([200, 200]);
  if (way.includes("broken")) return;
  const audited = () => rig.replicas.flatMap(({ sandbox }) => sandbox.auditFiles().flat());
  await expect
    .poll(() => audited().filter(({ type }) => type === "block"))
    .toMatchObject([{ caller: "key:ann", admin: way === "the admin API" ? "key:root" : "operator" }]);
});

test("a block lasts through restarts of replicas and of Redis, and a replica without Redis admits nobody", async () => {
  const rig = await Rig.start({ auth, servers: {} }, 2);
  const { redis } = rig;
  await adminAt(rig.front).ask("POST /api/callers/key:ann/block");
  await expect.poll(() => everywhere(rig, "ann")).toEqual([403, 403]);
  await redis.stop();
  await rig.replace(0);
  expect(await everywhere(rig, "ann")).toEqual([503, 403]);

  // It comes back empty, and the replica that ran on writes the list again.
  redis.options = ["--appendonly", "yes"];
  await redis.start();
  await expect.poll(() => everywhere(rig, "ann"), LONG).toEqual([403, 403]);

  for (const { child } of rig.replicas) child.process.kill("SIGKILL");
  await redis.stop();
  await redis.start(redis.dir);
  await Promise.all([rig.replace(0), rig.replace(1)]);
  expect(await everywhere(rig, "ann")).toEqual([403, 403]);
  await rig.replica(0).sandbox.run("unblock", "key:ann");
  await expect.poll(() => everywhere(rig, "ann"), LONG).toEqual([200, 200]);
});
