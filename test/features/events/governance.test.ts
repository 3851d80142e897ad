import { generateWebhookSecret } from "@modelcontextprotocol/client/ext/events";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { describe, expect, test } from "vitest";
import { ann, auth } from "../../support/callers.ts";
import { eventually, reconfigure, round, Sandbox, serve } from "../../support/index.ts";
import { connectEvents, listenOnLoopback, mailServer, RECEIVED } from "./support.ts";

const DELETED = "mail__email.deleted";
const rule = (more: object) => ({ policy: { rules: [{ name: "mine", tools: ["mail/email.received"], ...more }] } });

describe("an event type is hidden as a tool of its name would be", () => {
  test.each([
    { reason: "denyTools", server: { denyTools: ["email.received"] } },
    { reason: "allowTools", server: { allowTools: ["email.deleted"] } },
    { reason: "mine", config: rule({ effect: "deny" }) },
    {
      reason: "default",
      config: { policy: { default: "deny", rules: [{ name: "few", effect: "allow", tools: ["mail/*.deleted"] }] } },
    },
    { reason: "profiles.few", config: { profiles: { few: { tools: ["mail/*.deleted"] } } }, path: "/few" },
  ])("by $reason", async ({ reason, server, config, path = "" }) => {
    const whole = await serve({ servers: { mail: { ...(await mailServer()), ...server } }, ...config });
    const gateway = whole.at(whole.url + path);
    expect(Object.keys(await (await connectEvents(gateway)).listed())).toEqual([DELETED]);
    for (const method of ["events/poll", "events/stream", "events/subscribe"]) {
      const { error } = await round(gateway, method, { name: RECEIVED });
      expect(error).toEqual({ code: -32023, message: `Unknown event type: ${RECEIVED}`, data: { kind: "event" } });
    }
    await eventually(() => gateway.sandbox.auditedCalls()).toMatchObject(Array(3).fill({ decision: "deny", reason }));
  });
});

test("a rule judges a subscription's arguments", async () => {
  const config = rule({ effect: "deny", when: 'args.folder == "payroll"' });
  const peer = await connectEvents(await serve({ servers: { mail: await mailServer() }, ...config }));
  await expect(peer.subscribe({ arguments: { folder: "payroll" } })).rejects.toMatchObject({ code: -32024 });
  await peer.subscribe({ arguments: { folder: "work" } });
  expect(await peer.subscriptions()).toEqual(["push"]);
});

test("a subscription that needs a person's consent is refused", async () => {
  const gateway = await serve({ servers: { mail: await mailServer() }, ...rule({ effect: "confirm" }) });
  expect((await round(gateway, "events/stream", { name: RECEIVED })).error.code).toBe(-32024);
});

test("a reload that denies an event type ends its open stream", async () => {
  const servers = { mail: await mailServer() };
  const gateway = await serve({ servers });
  const peer = await connectEvents(gateway);
  const ended = expect((await peer.subscribe({ delivery: "push" })).next()).rejects.toMatchObject({ code: -32023 });
  await reconfigure(gateway.sandbox, { servers, ...rule({ effect: "deny" }) });
  await ended;
  await eventually(peer.subscriptions).toEqual([]);
});

test.each(["poll", "push"] as const)("events are redacted on %s, but keep their ids and cursors", async (delivery) => {
  const policy = { redactResults: [{ pattern: "\\d+" }] };
  const peer = await connectEvents(await serve({ servers: { mail: await mailServer() }, policy }));
  const subscription = await peer.subscribe({ delivery });
  for (const eventId of ["evt_1", "evt_2"]) {
    const timestamp = "2026-02-19T15:30:00Z";
    await peer.emit({ eventId, timestamp, data: { cursor: "card 4111" } });
    const event = await subscription.next();
    expect(event).toMatchObject({ eventId, timestamp, data: { cursor: expect.stringMatching(/^card \D+$/) } });
  }
});

test("a lock pins event types, and holds back a new one", async () => {
  const sandbox = new Sandbox({ servers: { mail: await mailServer({ types: ["email.received"] }) } });
  expect((await sandbox.run("lock")).stdout).toContain("1 event type");
  const servers = { mail: await mailServer() };
  sandbox.configure({ servers });
  expect((await sandbox.run("lock", "--check")).stdout).toContain("new: the event type email.deleted of mail");
  const gateway = await serve(sandbox);
  const peer = await connectEvents(gateway);
  expect(Object.keys(await peer.listed())).toEqual([RECEIVED]);
  expect((await round(gateway, "events/poll", { name: DELETED })).error.code).toBe(-32023);

  const stream = await peer.subscribe({ delivery: "push" });
  await reconfigure(sandbox, { servers, limits: { rounds: 5 } });
  await peer.emit({ eventId: "pinned", data: {} });
  expect(await stream.next()).toMatchObject({ eventId: "pinned" });
});

test("a rate limit counts polls and streams", async () => {
  const policy = { rateLimits: [{ tools: ["mail/email.*"], rate: "1/h" }] };
  const gateway = await serve({ servers: { mail: await mailServer() }, policy });
  expect((await round(gateway, "events/poll", { name: RECEIVED })).result.events).toEqual([]);
  for (const method of ["events/poll", "events/stream"])
    expect((await round(gateway, method, { name: RECEIVED })).error.message).toContain("rate limit");
});

test("doctor knows that a restriction may name an event type", async () => {
  const mail = { ...(await mailServer()), denyTools: ["email.deleted", "email.delted"] };
  const rules = [{ name: "mine", effect: "deny", tools: ["mail/*"], when: 'has(args.folder) && args.folder == "x"' }];
  const { stdout } = await new Sandbox({ servers: { mail }, policy: { rules } }).run("doctor", "--json");
  expect(JSON.parse(stdout).findings).toMatchObject([{ level: "error", fix: 'Did you mean "email.deleted"?' }]);
});

describe("webhook delivery", () => {
  const withWebhooks = (more = {}) => mailServer({ getPrincipal: () => "gateway", webhookTtlMs: 86_400_000, ...more });

  test("goes from the server to the client's URL until the client unsubscribes, and lapses within an hour", async () => {
    const origin = await listenOnLoopback(toNodeHandler({ fetch: (request: Request) => receive(request) }));
    const webhookSender = async ({ url, headers, body }: { url: string; headers: HeadersInit; body: string }) => {
      const response = await fetch(url, { method: "POST", headers, body });
      return { status: response.status, body: await response.text() };
    };
    const gateway = await serve({ servers: { mail: await withWebhooks({ webhookSender, trustedOrigins: [origin] }) } });
    const url = `${origin}/hook`;
    const peer = await connectEvents(gateway, { webhook: { url } });
    const receive = peer.events.createWebhookHandler();
    const subscription = await peer.subscribe({ delivery: "webhook" });
    await peer.emit({ eventId: "posted", data: {} });
    expect(await subscription.next()).toMatchObject({ eventId: "posted", name: "email.received" });

    const secret = generateWebhookSecret();
    const delivery = { mode: "webhook", url, secret };
    const { result } = await round(gateway, "events/subscribe", { name: RECEIVED, delivery, ttlMs: null });
    expect(Date.parse(result.refreshBefore)).toBeLessThanOrEqual(Date.now() + 3_600_000);
    expect(gateway.sandbox.storedText()).not.toContain(secret);
    await subscription.cancel();
    expect(await peer.subscriptions()).toEqual([]);
  });

  test.each([
    { reason: "policy.redactResults", config: { policy: { redactResults: ["secrets"] } }, modes: ["poll", "push"] },
    { reason: "mine", config: rule({ effect: "deny", when: "now.getFullYear() < 2000" }), modes: ["poll", "push"] },
    { reason: "shared login", config: { auth }, key: ann, modes: ["poll", "push"] },
    { reason: "plugins", config: { plugins: ["./check.js"] }, modes: ["poll"] },
  ])("is withheld for $reason", async ({ reason, config, key, modes }) => {
    const webhookSender = async () => ({ error: "connection_refused" });
    const sandbox = new Sandbox({ servers: { mail: await withWebhooks({ webhookSender }) }, ...config });
    sandbox.write("check.js", 'export default { name: "check", afterCall() {} };');
    const gateway = await serve(sandbox);
    expect((await (await connectEvents(gateway, { key })).listed())[RECEIVED].toSorted()).toEqual(modes);
    const { error } = await round(gateway, "events/subscribe", { name: RECEIVED }, { key });
    expect(error).toMatchObject({ code: -32026, data: { feature: "deliveryMode", value: "webhook" } });
    await eventually(() => sandbox.auditedCalls()).toMatchObject([{ decision: "deny", reason }]);
    // Only a shared login keeps a client from ending what it began under an earlier config.
    const leaving = await round(gateway, "events/unsubscribe", { name: RECEIVED }, { key });
    expect(leaving.error.code).toBe(key ? -32026 : -32602);
  });
});
