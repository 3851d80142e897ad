import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { beforeAll, describe, expect, test } from "vitest";
import {
  answering,
  bearer,
  callText,
  connectModern,
  type HttpGateway,
  initializeRequest,
  post,
  round,
  rpc,
  scripted,
  scriptedHttp,
  temporaryFolder,
  textOf,
} from "../support/index.ts";
import { keyOf, REDIS_PASSWORD, Rig, SECRET } from "./cluster-rig.ts";

const LARGE = "x".repeat(3_000_000);
const local = (gate = "") =>
  scripted({
    tools: [
      { name: "count", does: { count: true } },
      { name: "work", does: { sleep: 20, text: "done" } },
      { name: "ask", does: { elicit: 1 } },
      { name: "hang", does: { hang: true } },
      { name: "talk", does: { progress: { steps: 1 }, hang: true } },
      { name: "gated", does: { until: gate, text: "done" } },
      { name: "large", does: { text: LARGE } },
    ],
  });

/** One modern request. */
const use = (gateway: HttpGateway, name: string, caller = "ann", more = {}) =>
  round(gateway, "tools/call", { name, arguments: { tag: caller }, ...more }, { key: keyOf(caller) });
const count = async (gateway: HttpGateway, caller?: string) => textOf((await use(gateway, "s__count", caller)).result);
const callsTo = (server: ReturnType<typeof local>, tool: string) =>
  server.received("tools/call").filter(({ params }) => params?.name === tool);

describe("three replicas", () => {
  let rig: Rig;
  let server: ReturnType<typeof local>;
  beforeAll(async () => {
    server = local();
    rig = await Rig.start({ servers: { s: server.entry } });
  });

  test("a legacy session and a modern client each reach one process, wherever their requests land", async () => {
    const legacy = await rig.front.connect();
    const modern = await connectModern(rig.front, { key: keyOf("bob") });
    for (const expected of ["1", "2", "3", "4"]) {
      expect(await callText(legacy, "s__count")).toBe(expected);
      expect(textOf(await modern.callTool({ name: "s__count" }))).toBe(expected);
    }
  });

  test("a legacy client's answer finds the call that asked", async () => {
    const client = await rig.front.connect({
      capabilities: { elicitation: {} },
      prepare: (own) => own.setRequestHandler(ElicitRequestSchema, () => ({ action: "decline" })),
    });
    for (const tag of ["a", "b", "c"]) expect(await callText(client, "s__ask", { tag })).toContain("decline");
  });

  test("a modern client is asked through one replica and answers through another", async () => {
    for (const at of [0, 1, 2]) {
      const asked = await use(rig.replica(at), "s__ask");
      const answered = await use(rig.replica((at + 1) % 3), "s__ask", "ann", answering(asked, { action: "decline" }));
      expect(textOf(answered.result)).toContain("decline");
    }
  });

  test("first requests that land everywhere at once agree on one owner", async () => {
    const counts = await Promise.all([...rig.replicas, ...rig.replicas].map((replica) => count(replica, "cat")));
    expect(counts.sort()).toEqual(["1", "2", "3", "4", "5", "6"]);
  });

  test("a large result arrives whole", async () => {
    for (const replica of rig.replicas) expect(textOf((await use(replica, "s__large")).result) === LARGE).toBe(true);
  });

  test("hanging up on a forwarded call cancels it at the server", async () => {
    await count(rig.replica(0), "dan");
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": {},
    };
    const headers = {
      ...bearer(keyOf("dan")),
      "content-type": "application/json",
      "mcp-protocol-version": "2026-07-28",
      "mcp-method": "tools/call",
      "mcp-name": "s__hang",
    };
    const open = request(rig.replica(1).url, { method: "POST", headers }).on("error", () => {});
    open.end(JSON.stringify(rpc(1, "tools/call", { name: "s__hang", _meta })));
    await expect.poll(() => callsTo(server, "hang")).toHaveLength(1);
    open.destroy();
    await expect.poll(() => server.received("notifications/cancelled")).toHaveLength(1);
  });

  test("a request with a signature that no replica made is not served", async () => {
    const headers = { ...bearer(keyOf("ann")), "manifold-peer": `someone.1.${"A".repeat(43)}` };
    for (const { url } of rig.replicas) expect((await post(url, initializeRequest(), headers)).status).toBe(421);
  });

  test("once owners are known, calls send nothing to Redis", async () => {
    for (const replica of rig.replicas) await count(replica);
    await rig.redis.command("config", "resetstat");
    const started = performance.now();
    for (let made = 0; made < 90; made++) await count(rig.front);
    const stats = String(await rig.redis.command("info", "commandstats"));
    const beats = 3 * (Math.ceil((performance.now() - started) / 1000) + 1);
    expect(Number(/cmdstat_eval:calls=(\d+)/.exec(stats)?.[1] ?? 0)).toBeLessThanOrEqual(beats);
  });
});

test("a modern call to a modern HTTP server is served where it lands, unless it may have to wait there", async () => {
  const child = local();
  const remote = await scriptedHttp({ modern: true, tools: ["free", "limited"], capabilities: { resources: null } });
  const policy = { rateLimits: [{ tools: ["r/limited"], rate: "100/min" }] };
  const rig = await Rig.start({ servers: { s: child.entry, r: remote.entry }, policy }, 2);
  const served = (tool: string) =>
    rig.replicas.map(({ sandbox }) => sandbox.auditedCalls().filter((call) => call.tool === tool).length);
  await expect.poll(() => child.received("initialize")).toHaveLength(2);

  for (const replica of rig.replicas) expect(textOf((await use(replica, "r__free")).result)).toContain("free");
  expect(served("free")).toEqual([1, 1]);
  expect(await rig.redis.command("keys", "*owner*")).toEqual([]);
  expect(child.received("initialize")).toHaveLength(2);

  for (const replica of rig.replicas) await use(replica, "r__limited");
  expect(served("limited")).toEqual([2, 0]);
});

test("after kill -9, open calls end as unknown and are not sent again, and callers are served elsewhere", async () => {
  const server = local();
  const rig = await Rig.start({ servers: { s: server.entry } });
  await count(rig.replica(0));
  const session = await rig.replica(1).raw();
  const open = Promise.all([
    session.request("tools/call", { name: "s__hang" }),
    use(rig.replica(1), "s__hang"),
    session.send(rpc("talk", "tools/call", { name: "s__talk", _meta: { progressToken: 1 } })),
  ]);
  await expect.poll(() => callsTo(server, "hang").length + callsTo(server, "talk").length).toBe(3);
  // The same process answers this, so its progress has been passed on by then.
  await session.request("tools/call", { name: "s__work" });
  rig.replica(0).child.process.kill("SIGKILL");

  const [legacy, modern, streamed] = await open;
  for (const reply of [legacy, modern, streamed.replies[0]]) {
    expect(reply?.result?.isError).toBe(true);
    expect(textOf(reply?.result)).toContain("The outcome is unknown");
  }
  expect([legacy?.result?.resultType, modern.result?.resultType]).toEqual([undefined, "complete"]);
  expect(streamed.messages[0]?.method).toBe("notifications/progress");

  // Its successor at the same address must not be mistaken for it. A request that waits 10 s is refused.
  await rig.startReplica(0);
  expect([await count(rig.replica(1)), await count(rig.front), await count(rig.front)]).toEqual(["1", "2", "3"]);
  expect((await session.request("ping"))?.result).toEqual({});
  expect(callsTo(server, "hang")).toHaveLength(2);
});

test("a replica that was frozen gives up the callers that it lost meanwhile", async () => {
  const server = local();
  const rig = await Rig.start({ servers: { s: server.entry } }, 2);
  const [frozen, other] = [rig.replica(0), rig.replica(1)];
  await count(frozen);
  const open = use(other, "s__hang");
  await expect.poll(() => callsTo(server, "hang")).toHaveLength(1);
  frozen.child.process.kill("SIGSTOP");
  expect(textOf((await open).result)).toContain("The outcome is unknown");
  expect([await count(other), await count(other)]).toEqual(["1", "2"]);
  frozen.child.process.kill("SIGCONT");
  await expect.poll(() => frozen.stderr).toContain("took over");
  expect(await count(frozen)).toBe("3");
});

test("a draining replica finishes its calls, parked ones too, and forwards what still arrives", async () => {
  const gate = join(temporaryFolder(), "gate");
  const server = local(gate);
  const rig = await Rig.start({ servers: { s: server.entry }, limits: { drain: "60s" } }, 2);
  const [leaving, staying] = [rig.replica(0), rig.replica(1)];
  await count(leaving);
  const [first, second] = [await use(staying, "s__ask"), await use(staying, "s__ask")];
  const answer = async (at: HttpGateway, asked: typeof first) => {
    const { result, error } = await use(at, "s__ask", "ann", answering(asked, { action: "decline" }));
    return error?.message ?? textOf(result);
  };
  const open = use(staying, "s__gated");
  await expect.poll(() => callsTo(server, "gated")).toHaveLength(1);
  leaving.child.process.kill("SIGTERM");
  await expect.poll(async () => (await leaving.get("/readyz")).status).toBe(503);
  const lingered = performance.now() + 2700;
  await expect.poll(() => count(leaving)).toBe("1");
  expect(await count(staying)).toBe("2");
  writeFileSync(gate, "");
  expect(textOf((await open).result)).toBe("done");
  expect(await answer(leaving, first)).toContain("decline");
  // With nothing parked, it would have stopped listening 2.5 seconds into the drain.
  await sleep(Math.max(0, lingered - performance.now()));
  expect(await answer(staying, second)).toContain("decline");
  expect(callsTo(server, "ask")).toHaveLength(2);
  expect(await leaving.child.exited).toBe(0);
});

test("owners serve on while Redis is down, and keep their callers when it comes back empty", async () => {
  const rig = await Rig.start({ servers: { s: local().entry } });
  const [owner, knowing, stranger] = [rig.replica(0), rig.replica(1), rig.replica(2)];
  expect([await count(owner), await count(knowing)]).toEqual(["1", "2"]);

  await rig.redis.stop();
  await expect.poll(() => stranger.stderr).toContain("cannot be used");
  expect([await count(owner), await count(knowing)]).toEqual(["3", "4"]);
  const refused = await use(stranger, "s__count");
  expect(refused).toMatchObject({ status: 503, id: 1, error: { message: expect.stringContaining("Redis") } });
  expect((await owner.get("/readyz")).status).toBe(200);

  // The owner is the last to be back, and the stranger asks for its caller before then.
  owner.child.process.kill("SIGSTOP");
  await rig.redis.start();
  await expect.poll(() => stranger.stderr).toContain("Redis can be used again");
  const early = count(stranger);
  await stranger.get("/healthz");
  owner.child.process.kill("SIGCONT");
  expect(await early).toBe("5");
  expect(await count(knowing, "bob")).toBe("1");
  for (const { stderr } of rig.replicas) {
    for (const secret of [SECRET, REDIS_PASSWORD, `:${rig.redis.port}`]) expect(stderr).not.toContain(secret);
  }
});
