import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { describe, expect, test } from "vitest";
import { AdminApi, codeIn } from "../support/admin-api.ts";
import { caller, pendingId, waiting } from "../support/approvals.ts";
import { bearer, defer, type HttpGateway, http, initializeRequest, post, serve } from "../support/index.ts";
import { adminAt, call, LONG, listedAt, made, send, start } from "./cluster-calls.ts";
import { CALLERS, keyOf, Rig } from "./cluster-rig.ts";

test("rate limits are exact across replicas, under concurrency", async () => {
  const { front, replicas } = await start();
  // Gives the callers different owners.
  for (const [index, replica] of replicas.entries()) await call(replica, "plenty", CALLERS[index]);
  const burst = (who: string) => Promise.all(Array.from({ length: 40 }, () => call(front, "scarce", who)));
  const first = await burst("ann");
  expect(made(first)).toBe(10);
  expect(first).toContainEqual(expect.stringMatching(/rate limit of 10\/h is reached\. Retry in 3\d{3}s/));
  expect(made((await Promise.all(CALLERS.map(burst))).flat())).toBe(15);
  for (const replica of replicas) expect(await call(replica, "scarce", "root")).toContain("25/h is reached");
});

test("a task id from one replica is good on every other, for its caller alone", async () => {
  const rig = await start();
  const { taskId } = (await send(rig.replica(0), "ann", "tools/call", { name: "s__build" })).result;
  // Whichever replica owns the caller now, the other two are then left to read the id.
  for (const index of [0, 1, 2]) {
    await rig.replica(index).child.stop();
    const other = rig.replica((index + 1) % 3);
    expect((await send(other, "ann", "tasks/get", { taskId })).result).toMatchObject({ taskId });
    expect((await send(other, "bob", "tasks/get", { taskId })).error.code).toBe(-32602);
    await rig.startReplica(index);
  }
});

describe("an approval", () => {
  test("is listed once and decided on any replica, and its grant is used once, however slow Redis is", async () => {
    const rig = await start({ wait: "20ms", perCaller: 1 });
    const asked = await Promise.all(rig.replicas.map((replica) => call(replica, "risky", "ann", { n: 1 })));
    const [id, ...others] = new Set(asked.map(pendingId));
    expect(others).toEqual([]);
    for (const replica of rig.replicas) expect(await listedAt(replica)).toMatchObject([{ id, arguments: '{"n":1}' }]);

    const decisions = await Promise.all(
      rig.replicas.map((each) => adminAt(each).status(`POST /api/approvals/${id}/approve`)),
    );
    expect(decisions.sort()).toEqual([200, 409, 409]);
    const unequal = [call(rig.front, "risky", "ann", { n: 2 }), call(rig.front, "risky", "bob", { n: 1 })];
    for (const answer of await Promise.all(unequal)) expect(answer).toContain("is pending");
    await rig.redis.command("CLIENT", "PAUSE", "300");
    expect(made(await Promise.all(Array.from({ length: 9 }, () => call(rig.front, "risky", "ann", { n: 1 }))))).toBe(1);
  });

  test("wakes a legacy client's waiting call, and the command lists it once", async () => {
    const rig = await start({ wait: "30s" });
    const { sandbox } = rig.replica(1);
    const answer = (await caller("legacy", rig.replica(0)))("s__risky");
    await waiting(sandbox, 1);
    // A fourth replica, in the state folder of the second.
    await sandbox.spawn("serve", "--port", "0", "--json").firstLine();
    const [{ id }] = await waiting(sandbox, 1);
    await sandbox.run("approvals", "deny", id);
    expect(await answer).toContain("An admin denied this call");
  });

  test("counts against its caller's limit, and takes its arguments with it when it expires", async () => {
    const rig = await start({ wait: "30s", expire: "3s", perCaller: 1 });
    const kept = () => rig.redis.command("KEYS", "*:approval:*");
    const answer = call(rig.replica(0), "risky", "ann", { n: 1 });
    await expect.poll(kept, LONG).toHaveLength(1);
    expect(await call(rig.replica(1), "risky", "ann", { n: 2 })).toContain("Too many calls wait for approval");
    expect(await answer).toContain("Nobody decided approval");
    expect(await kept()).toEqual([]);
  });
});

test("while Redis is down, only calls that need a limit or an approval are refused, until it is back", async () => {
  const rig = await start({ wait: "30s" });
  const { front, replicas } = rig;
  const down = () => Promise.all(replicas.map((replica) => replica.metric("manifold_redis_down")));
  expect(await down()).toEqual([0, 0, 0]);
  // Each replica learns who owns the caller.
  for (const replica of replicas) expect(await call(replica, "plenty")).toBe("made");
  const held = call(front, "risky");
  for (const replica of replicas) await expect.poll(() => listedAt(replica), LONG).toHaveLength(1);

  await rig.redis.stop();
  expect(await held).toMatch(/cannot check an approval .* the call was not made\. Retry/);
  for (const replica of replicas) {
    expect(await call(replica, "plenty")).toMatch(/cannot check a rate limit .* the call was not made\. Retry/);
    expect(await call(replica, "risky")).toContain("cannot check an approval");
    expect(await call(replica, "free")).toBe("made");
  }
  const refusals = () =>
    replicas
      .flatMap(({ sandbox }) => sandbox.auditedCalls())
      .filter(({ reason }) => reason === "cluster.redis is unreachable");
  await expect.poll(refusals).toHaveLength(7);
  expect(await down()).toEqual([1, 1, 1]);
  const status = await rig.replica(0).sandbox.run("status");
  expect(status).toMatchObject({ status: 1, stdout: expect.stringContaining("cluster.redis cannot be used") });
  expect((await adminAt(front).ask("GET /api/approvals")).unlisted).toContain("cluster.redis is unreachable");
  expect((await adminAt(front).ask("GET /api/processes")).processes).toHaveLength(3);

  await rig.redis.start();
  await expect.poll(down, LONG).toEqual([0, 0, 0]);
  expect(await call(front, "plenty")).toBe("made");
  const again = call(front, "risky");
  await expect.poll(() => listedAt(front), LONG).toHaveLength(1);
  await adminAt(front).status(`POST /api/approvals/${(await listedAt(front))[0]?.id}/approve`);
  expect(await again).toBe("made");
});

test("a Redis that goes silent is treated as down", async () => {
  const rig = await start();
  expect(await call(rig.replica(0), "plenty")).toBe("made");
  rig.redis.child.process.kill("SIGSTOP");
  const refusal = await call(rig.replica(0), "plenty").finally(() => rig.redis.child.process.kill("SIGCONT"));
  expect(refusal).toContain("cannot check a rate limit");
  await expect.poll(() => call(rig.replica(0), "plenty"), LONG).toBe("made");
});

describe("the dashboard", () => {
  test("signs in behind the balancer: a link works once, and a session until it is ended", async () => {
    const { front, replicas } = await start();
    const code = codeIn(JSON.parse(await replicas[0].child.firstLine()).dashboard);
    const { token } = await AdminApi.signIn(replicas[1].url, code);
    const everywhere = (route: string, secret = token) =>
      Promise.all([front, ...replicas].map(({ url }) => new AdminApi(url, secret).status(route)));
    expect(await everywhere("POST /api/session", code)).toEqual([401, 401, 401, 401]);
    expect(await everywhere("GET /api/servers")).toEqual([200, 200, 200, 200]);
    await new AdminApi(replicas[2].url, token).ask("POST /api/session/end");
    expect(await everywhere("GET /api/servers")).toEqual([401, 401, 401, 401]);
  });

  test("shows every replica's servers, calls and log, and names one that does not answer", async () => {
    const rig = await start();
    const { front, replicas } = rig;
    for (const [index, replica] of replicas.entries()) {
      for (let n = 0; n < 4; n++) await call(replica, "free", CALLERS[index]);
    }
    const admin = await AdminApi.signIn(front.url, keyOf("root"));
    const { processes } = await admin.ask("GET /api/processes");
    expect(processes.map(({ pid }) => pid).sort()).toEqual(replicas.map(({ child }) => child.process.pid).sort());
    expect((await admin.ask("GET /api/servers")).servers.map(({ process }) => process)).toEqual(
      processes.map(({ id }) => id),
    );
    await expect.poll(async () => (await admin.ask("GET /api/overview")).total.ok, LONG).toBe(12);
    await expect.poll(async () => (await admin.ask("GET /api/chain")).state, LONG).toBe("intact");
    expect((await admin.ask("POST /api/chain/check")).problems).toEqual([]);

    const ids: string[] = [];
    for (let before: string | null = ""; before !== null;) {
      const page = await admin.ask("GET /api/activity", { tool: "free", limit: 5, before });
      ids.push(...page.rows.map(({ id }) => id));
      before = page.older;
    }
    expect([ids.length, new Set(ids).size]).toEqual([12, 12]);
    const { newer } = await admin.ask("GET /api/activity");
    await call(front, "plenty");
    expect((await admin.ask("GET /api/activity", { after: newer, tool: "plenty" })).rows).toHaveLength(1);

    const survivor = adminAt(rig.replica(0));
    const silent = async () =>
      (await survivor.ask("GET /api/processes")).processes.map(({ unreachable }) => unreachable);
    await silent();
    rig.replica(2).child.process.kill("SIGKILL");
    await rig.replica(2).child.exited;
    expect((await silent()).filter(Boolean)).toEqual([expect.stringContaining(new URL(rig.replica(2).url).origin)]);
    await expect.poll(silent, LONG).toEqual([undefined, undefined]);
  });

  test("answers no peer request that is not signed", async () => {
    const { front } = await start();
    const body = JSON.stringify({ method: "POST", url: "/api/link", admin: "operator" });
    for (const signature of [{}, { "manifold-peer": `id.1.${"a".repeat(43)}` }, bearer(keyOf("root"))]) {
      const headers = { "content-type": "application/json", ...signature };
      expect((await http(new URL("/peer/admin", front.url), { method: "POST", headers, body })).status).toBe(421);
    }
  });
});

test("a replica that advertises a wrong address is named in its peer's log", async () => {
  const rig = await Rig.start({ servers: {} }, 1);
  const deaf = createServer((socket) => socket.once("data", () => socket.destroy())).listen(0, "127.0.0.1");
  defer(() => deaf.close());
  await once(deaf, "listening");
  const advertise = `http://127.0.0.1:${deaf.address().port}`;
  const config = JSON.parse(readFileSync(rig.replica(0).sandbox.env.MANIFOLD_CONFIG, "utf8"));
  const lost = await serve({ ...config, cluster: { ...config.cluster, advertise } });
  // A caller belongs to the replica that it first greets, once that has joined.
  const greet = (gateway: HttpGateway) => post(gateway.url, initializeRequest(), bearer(keyOf("ann")));
  await expect.poll(async () => (await greet(lost)).status, LONG).toBe(200);
  await greet(rig.replica(0));
  await expect.poll(() => rig.replica(0).stderr, LONG).toMatch(new RegExp(`${advertise}.*check cluster.advertise`));
});
