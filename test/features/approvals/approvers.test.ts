import { expect, test } from "vitest";
import type { RuleConfig } from "../../../src/config/policy.ts";
import { Authenticator } from "../../../src/downstream/auth/authenticator.ts";
import { AdminApi } from "../../support/admin-api.ts";
import { caller, decideAt, pendingId, waiting } from "../../support/approvals.ts";
import { eras, Sandbox, scripted, serve } from "../../support/index.ts";
import { reconfigure } from "../../support/reload.ts";

const keyOf = (name: string) => `${name}-key-0123456789abcdef0123456789abcdef`;
const groups = { root: [], ann: [], fay: ["finance"], fin: ["finance"], sam: [] };
const auth = {
  keys: Object.entries(groups).map(([name, groups]) => ({ name, key: keyOf(name), groups })),
  admins: ["key:root"],
};
const refunds = { name: "refunds", effect: "approve", tools: ["s/refund"], approvers: ["group:finance"] };
const wipes = { name: "wipes", effect: "approve", tools: ["s/wipe"] };
const security = { ...refunds, name: "security", approvers: ["key:sam"] };

async function start(rules: object[], wait = "20ms") {
  const server = scripted({ name: "s", tools: ["refund", "wipe"] });
  const config = (rules: object[]) => ({ auth, servers: { s: server.entry }, policy: { rules, approvals: { wait } } });
  const sandbox = new Sandbox(config(rules));
  const gateway = await serve(sandbox);
  const api = (name: string) => new AdminApi(gateway.url, keyOf(name));
  return {
    server,
    sandbox,
    gateway,
    api,
    use: await caller("legacy", gateway, { key: keyOf("ann") }),
    reload: (rules: object[]) => reconfigure(sandbox, config(rules)),
    decide: async (name: string, verb: string, id: string, body?: unknown) =>
      (await decideAt(api(name), verb, id, body)).status,
  };
}

test("an approver sees and decides only the requests of their rules, and has no other route", async () => {
  const { gateway, api, use, decide } = await start([refunds, wipes]);
  const [refund, wipe] = [pendingId(await use("s__refund")), pendingId(await use("s__wipe"))];
  for (const fay of [api("fay"), await AdminApi.signIn(gateway.url, keyOf("fay"))]) {
    expect((await fay.ask("GET /api/approvals")).approvals).toMatchObject([{ id: refund }]);
    const closed = [
      "GET /api/activity",
      "GET /api/marks",
      "POST /api/codes",
      "GET /api/approvals/x",
      "GET /api/servers",
    ];
    for (const route of closed) expect(await fay.status(route), route).toBe(403);
  }
  expect(await api("fay").status("GET /metrics")).toBe(403);
  expect(await api("sam").status("GET /api/approvals")).toBe(403);
  expect([await decide("fay", "approve", wipe), await decide("fay", "deny", wipe)]).toEqual([404, 404]);
  expect(await decide("root", "approve", refund)).toBe(403);
  expect(await decide("fay", "approve", refund)).toBe(200);
  expect(await use("s__refund")).toBe("s:refund");
  expect(await decide("root", "deny", pendingId(await use("s__refund")))).toBe(200);

  const own = pendingId(await (await caller("modern", gateway, { key: keyOf("fay") }))("s__refund"));
  expect([await decide("fay", "approve", own), await decide("fin", "approve", own)]).toEqual([403, 200]);
});

test("only those who could see a request learn who decided it", async () => {
  const { api, use, decide } = await start([refunds, wipes]);
  const wipe = pendingId(await use("s__wipe"));
  const outcome = (name: string) => api(name).send(`GET /api/approvals/${wipe}/outcome`);
  expect((await outcome("root")).status).toBe(404);
  await decide("root", "deny", wipe);
  expect(JSON.parse((await outcome("root")).body).decision).toEqual({ approved: false, approver: "key:root" });
  expect([(await outcome("fay")).status, await decide("fay", "deny", wipe)]).toEqual([404, 404]);
  expect(await decide("root", "approve", wipe)).toBe(409);
});

test("every matching rule must be satisfied, one without approvers by an admin", async () => {
  const { sandbox, use, decide } = await start([refunds, security, { ...wipes, tools: ["s/*"] }]);
  const id = pendingId(await use("s__refund"));
  expect([await decide("fay", "approve", id), await decide("fin", "approve", id)]).toEqual([200, 409]);
  expect(await decide("root", "approve", id)).toBe(200);
  expect(pendingId(await use("s__refund"))).toBe(id);
  expect((await sandbox.run("approvals", "list")).stdout).toContain("rule:refunds, approved by key:fay");
  expect(await decide("sam", "approve", id)).toBe(200);
  expect(await use("s__refund")).toBe("s:refund");
  expect(sandbox.storedText()).toContain("granted by key:root and key:fay and key:sam");
});

test("a reload or a block that removes an approver ends their rights and their session", async () => {
  const { sandbox, gateway, use, reload, decide } = await start([refunds]);
  const id = pendingId(await use("s__refund"));
  const [fay, fin] = await Promise.all(["fay", "fin"].map((name) => AdminApi.signIn(gateway.url, keyOf(name))));
  await reload([{ ...refunds, approvers: ["key:fin", "key:sam"] }]);
  expect([await fay?.status("GET /api/approvals"), await decide("fay", "approve", id)]).toEqual([401, 403]);
  await sandbox.run("block", "key:fin");
  await expect.poll(() => fin?.status("GET /api/approvals")).toBe(401);
  expect([await decide("fin", "approve", id), await decide("sam", "approve", id)]).toEqual([403, 200]);
});

test("an approver who is taken out of a config that is refused goes all the same", async () => {
  const { sandbox, use, decide, api } = await start([refunds]);
  const id = pendingId(await use("s__refund"));
  const rules = [{ ...refunds, approvers: ["key:fin", "key:sam"], typo: 1 }];
  sandbox.configure({ auth, servers: {}, policy: { rules } });
  await expect.poll(() => api("fay").status("GET /api/approvals"), { timeout: 20_000 }).toBe(403);
  expect([await decide("sam", "approve", id), await decide("fin", "approve", id)]).toEqual([403, 200]);
});

test("a grant does not cover a rule that came while the call waited", async () => {
  const { sandbox, server, use, reload, decide } = await start([refunds], "30s");
  const result = use("s__refund");
  const [{ id }] = await waiting(sandbox);
  await reload([refunds, security]);
  expect(await decide("fay", "approve", id)).toBe(200);
  expect(await result).toContain("other approvers");
  expect(server.received("tools/call")).toEqual([]);
});

test.each(eras)("a reason reaches a %s caller and the log, as text", async (era) => {
  const { sandbox, gateway, decide } = await start([refunds]);
  const use = await caller(era, gateway, { key: keyOf("ann") });
  const id = pendingId(await use("s__refund"));
  for (const body of [{ reason: "x".repeat(1001) }, { reason: 1 }, { reson: "x" }, []])
    expect(await decide("fay", "deny", id, body)).toBe(400);
  expect(await decide("fay", "deny", id, { reason: "x".repeat(9000) })).toBe(413);
  const reason = '<b>No</b> "é"\n\u001b[2J';
  await sandbox.run("approvals", "deny", id, "--reason", reason);
  expect(await use("s__refund")).toContain('Reason: <b>No</b> "é"\\n\\u001b[2J');

  sandbox.env.MANIFOLD_TOKEN = keyOf("fay");
  await sandbox.run(
    "approvals",
    "approve",
    pendingId(await use("s__refund")),
    "--url",
    gateway.url,
    "--reason",
    "Once",
  );
  expect(await use("s__refund")).toMatch(/^s:refund\s*This call was approved. Reason: Once$/);
  const decisions = sandbox.auditFiles().flat();
  expect(decisions.filter(({ approver }) => approver)).toMatchObject([
    { reason },
    { reason: "Once", approver: "key:fay" },
  ]);
});

test.each([
  [{ rules: [{ ...refunds, effect: "confirm" }] }, 'is only for "effect: approve"'],
  [{ rules: [{ ...refunds, approvers: ["finance"] }] }, "group:NAME"],
  [{ approvals: { webhookSecret: "not base64" } }, "24 to 64 bytes"],
])("check refuses %j", async (policy, why) => {
  expect((await new Sandbox({ servers: { s: { command: "s" } }, policy }).run("check")).stderr).toContain(why);
});

test("only somebody else who is surely named counts as an approver to ask", async () => {
  const keys = Object.entries(groups).map(([name, groups]) => ({ name, sha256: name, groups }));
  const config = { auth: { keys, admins: [], scrapers: [] }, profiles: new Map() };
  const authenticator = await Authenticator.create(config, { rules: () => [refunds as RuleConfig] });
  const fay = { id: "key:fay", groups: ["finance"] };
  expect(authenticator.hasAdminBesides(fay, ["group:finance"])).toBe(true);
  expect(authenticator.hasAdminBesides(fay, ["key:fay"])).toBe(false);
  const groupDoubt = { possible: "any", incomplete: true, report() {} } as const;
  expect(authenticator.isApprover({ id: "user:x", groups: ["Finance"], groupDoubt })).toBe(false);
});
