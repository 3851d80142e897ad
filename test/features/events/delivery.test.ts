import { describe, expect, test } from "vitest";
import { ann, auth, bob } from "../../support/callers.ts";
import { eventually, reconfigure, round, scripted, serve, start, transports } from "../../support/index.ts";
import { connectEvents, EVENTS, mailServer, RECEIVED } from "./support.ts";

describe.each(transports.flatMap((front) => transports.map((back) => ({ front, back }))))(
  "from a client on $front to a server on $back",
  ({ front, back }) => {
    test("events are polled and pushed, each to its own subscription, until it is cancelled", async () => {
      const peer = await connectEvents(await start(front, { servers: { mail: await mailServer({}, back) } }));
      const work = await peer.subscribe({ delivery: "push", arguments: { folder: "work" } });
      const home = await peer.subscribe({ delivery: "push", arguments: { folder: "home" } });
      const polled = await peer.subscribe({ delivery: "poll", arguments: { folder: "home" } });
      for (const folder of ["work", "home"]) await peer.emit({ eventId: folder, data: { folder } });
      expect(await work.next()).toMatchObject({ name: RECEIVED, eventId: "work", data: { folder: "work" } });
      for (const each of [home, polled]) expect(await each.next()).toMatchObject({ name: RECEIVED, eventId: "home" });

      await work.cancel();
      await eventually(async () => (await peer.subscriptions()).toSorted()).toEqual(["poll", "push"]);
      await peer.emit({ eventId: "later", data: { folder: "home" } });
      expect(await home.next()).toMatchObject({ eventId: "later" });
    });
  },
);

test("the event types of all servers are listed under their prefixes, and lead to their own server", async () => {
  const servers = {
    mail: await mailServer(),
    other: await mailServer({ types: ["email.received"] }),
    plain: scripted({ tools: ["say"] }).entry,
  };
  const peer = await connectEvents(await serve({ servers }));
  expect(Object.keys(await peer.listed())).toEqual([RECEIVED, "mail__email.deleted", "other__email.received"]);
  const other = await peer.subscribe({ name: "other__email.received" });
  for (const server of ["mail", "other"]) await peer.emit({ eventId: server, data: {} }, server);
  expect(await other.next()).toMatchObject({ eventId: "other" });
});

test("a server without a prefix cannot take another's names", async () => {
  const bare = { ...(await mailServer({ types: ["mail__email.sent", "tick"] })), prefix: "" };
  const gateway = await serve({ servers: { bare, mail: await mailServer({ types: ["email.received"] }) } });
  expect(Object.keys(await (await connectEvents(gateway)).listed())).toEqual(["tick", RECEIVED]);
  expect((await round(gateway, "events/poll", { name: "tick" })).result.events).toEqual([]);
  expect((await round(gateway, "events/poll", { name: "mail__email.sent" })).error.code).toBe(-32023);
});

test("the extension is declared only to a modern client, and only if a server has it", async () => {
  const without = await serve({ servers: { plain: scripted({ tools: ["say"] }).entry } });
  expect((await connectEvents(without)).events.supported).toBe(false);
  const gateway = await serve({ servers: { mail: await mailServer() } });
  expect((await connectEvents(gateway)).events.supported).toBe(true);
  expect((await gateway.connect()).getServerCapabilities()?.extensions?.[EVENTS]).toBeUndefined();
  expect((await (await gateway.raw()).request("events/list")).error?.code).toBe(-32601);
});

test("a server that is down is not taken for one without the event type", async () => {
  const broken = { command: process.execPath, args: ["-e", "process.exit(1)"] };
  const gateway = await serve({ servers: { broken, mail: await mailServer() } });
  expect(await (await connectEvents(gateway)).listed()).toHaveProperty([RECEIVED]);
  expect((await round(gateway, "events/poll", { name: "broken__tick" })).error.code).toBe(-31003);
});

test("a malformed event type is left out, and a list that never ends is cut", async () => {
  const tick = { name: "tick", delivery: ["poll", "pigeon"], inputSchema: {}, payloadSchema: {} };
  const result = { events: [{ name: "odd", delivery: ["poll"] }, 7, tick], nextCursor: "again" };
  const capabilities = { extensions: { [EVENTS]: {} } };
  const server = scripted({ modern: true, capabilities, on: { "events/list": { result } } });
  const gateway = await serve({ servers: { s: server.entry } });
  expect(await (await connectEvents(gateway)).listed()).toEqual({ s__tick: ["poll"] });
  expect(gateway.stderr).toMatch(/odd.* out of events\/list: inputSchema/);
  expect(gateway.stderr).toContain("it repeats a cursor");
});

test("headers must mirror the name and the marked arguments", async () => {
  const gateway = await serve({ servers: { mail: await mailServer() } });
  const poll = (headers: Record<string, string>) =>
    round(gateway, "events/poll", { name: RECEIVED, arguments: { folder: "work" } }, { headers });
  expect((await poll({ "mcp-param-folder": "work" })).status).toBe(200);
  expect((await poll({ "mcp-param-folder": "home" })).error.code).toBe(-32020);
  expect((await poll({ "mcp-param-folder": "work", "mcp-name": "other" })).error.code).toBe(-32020);
});

describe("a stream", () => {
  test("on a shared process reaches only its own caller", async () => {
    const mail = { ...(await mailServer({}, "stdio")), isolation: "shared" };
    const gateway = await serve({ servers: { mail }, auth });
    const [anns, bobs] = [await connectEvents(gateway, { key: ann }), await connectEvents(gateway, { key: bob })];
    const streams = [
      await anns.subscribe({ delivery: "push", arguments: { folder: "ann" } }),
      await bobs.subscribe({ delivery: "push", arguments: { folder: "bob" } }),
    ];
    for (const folder of ["ann", "bob"]) await anns.emit({ eventId: folder, data: { folder } });
    expect(await Promise.all(streams.map(async (each) => (await each.next()).eventId))).toEqual(["ann", "bob"]);
  });

  test("outlasts the timeouts, and a reload that does not concern it", async () => {
    const slow = scripted({ tools: [{ name: "wait", does: { hang: true } }] });
    const mail = { ...(await mailServer({ heartbeatMs: 20_000 })), timeout: "500ms", stallTimeout: "500ms" };
    const servers = { mail, slow: { ...slow.entry, timeout: "1s" } };
    const gateway = await serve({ servers });
    const peer = await connectEvents(gateway);
    const stream = await peer.subscribe({ delivery: "push" });
    expect((await peer.client.callTool({ name: "slow__wait" })).isError).toBe(true);
    await reconfigure(gateway.sandbox, { servers, limits: { rounds: 5 } });
    await peer.emit({ eventId: "late", data: {} });
    expect(await stream.next()).toMatchObject({ eventId: "late" });
    const streams = gateway.sandbox.auditedCalls().filter(({ method }) => method === "events/stream");
    expect(streams).toMatchObject([{ server: "mail", tool: "email.received", result: undefined }]);
  });

  test("that the server never confirms times out", async () => {
    const result = { events: [{ name: "tick", delivery: ["push"], inputSchema: {}, payloadSchema: {} }] };
    const on = { "events/list": { result }, "events/stream": { hang: true } };
    const server = scripted({ modern: true, capabilities: { extensions: { [EVENTS]: {} } }, on });
    const gateway = await serve({ servers: { s: { ...server.entry, timeout: "100ms" } } });
    expect((await round(gateway, "events/stream", { name: "s__tick" })).error.code).toBe(-31004);
    await eventually(() => server.received("notifications/cancelled")).toHaveLength(1);
  });

  test("does not hold up the gateway's end, and is told to come back", async () => {
    const gateway = await serve({ servers: { mail: await mailServer() }, limits: { drain: "10m" } });
    const peer = await connectEvents(gateway);
    const stream = round(gateway, "events/stream", { name: RECEIVED });
    await eventually(peer.subscriptions).toEqual(["push"]);
    await peer.emit({ data: {} });
    await gateway.stop();
    const { error, notifications } = await stream;
    expect(error.message).toContain("Open the stream again");
    expect(notifications[0]).toMatchObject({
      method: "notifications/events/active",
      params: { _meta: { "io.modelcontextprotocol/subscriptionId": 1 } },
    });
  });

  test("moves to the server's new process after a reload", async () => {
    const gateway = await serve({ servers: { mail: await mailServer({}, "stdio") } });
    const peer = await connectEvents(gateway);
    await peer.subscribe({ delivery: "push" });
    await reconfigure(gateway.sandbox, { servers: { mail: await mailServer({ maxSubscriptions: 9 }, "stdio") } });
    await eventually(peer.subscriptions).toEqual(["push"]);
  });

  test("ends, and skips no event, if its client cannot take one", async () => {
    const gateway = await serve({ servers: { mail: await mailServer() } });
    const headers = { accept: "application/json" };
    expect((await round(gateway, "events/stream", { name: RECEIVED }, { headers })).error.message).toContain(
      "not reading",
    );
    await eventually((await connectEvents(gateway)).subscriptions).toEqual([]);
  });
});
