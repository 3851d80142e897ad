import { readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { Webhook } from "standardwebhooks";
import { Agent, request } from "undici";
import { describe, expect, test } from "vitest";
import { type Approval, MemoryApprovals } from "../../../src/features/approvals/store.ts";
import { auth, caller, keys, pendingId, waiting, webhookAt } from "../../support/approvals.ts";
import { eras, Sandbox, scripted, serve, stdio } from "../../support/index.ts";
import { posixTest } from "../../support/posix.ts";
import { eventually, reconfigure } from "../../support/reload.ts";

const rule = { name: "sign-off", effect: "approve", tools: ["s/*"] };

function setUp(approvals = {}, rest = {}) {
  const server = scripted({ name: "s", tools: ["move", "wipe"] });
  const config = { servers: { s: server.entry }, policy: { rules: [rule], approvals }, ...rest };
  return { server, config, sandbox: new Sandbox(config) };
}

describe.each(eras)("approve, with a %s client", (era) => {
  test("the operator lets a waiting stdio call through, and the log names the approver", async () => {
    const { sandbox } = setUp();
    const result = (await caller(era, stdio(sandbox)))("s__move", { to: "private-value" });
    const [approval] = await waiting(sandbox);
    expect(approval).toMatchObject({ caller: "local", server: "s", tool: "move", arguments: '{"to":"private-value"}' });
    expect((await sandbox.run("approvals", "approve", approval.id)).status).toBe(0);
    expect(await result).toBe("s:move");
    expect(
      sandbox
        .auditFiles()
        .flat()
        .filter(({ type }) => type === "approval"),
    ).toMatchObject([
      { action: "requested", id: approval.id },
      { action: "approved", approver: "operator" },
    ]);
    expect(sandbox.storedText()).not.toContain("private-value");
  });

  test("a decision is another admin's, works once, and is bound to caller, tool and arguments", async () => {
    const { sandbox, server } = setUp({ wait: "50ms" }, { auth });
    const gateway = await serve(sandbox);
    const decide = (key: string, verb: string, id: string) => {
      sandbox.env.MANIFOLD_TOKEN = key;
      return sandbox.run("approvals", verb, id, "--url", gateway.url);
    };
    const [ann, eve] = [await caller(era, gateway, { key: keys.ann }), await caller(era, gateway, { key: keys.eve })];
    const id = pendingId(await ann("s__move", { a: 1, b: 2 }));
    expect(pendingId(await ann("s__move", { b: 2, a: 1 }))).toBe(id);
    expect((await gateway.get("/api/approvals")).status).toBe(401);
    expect((await gateway.get("/api/approvals", keys.eve)).status).toBe(403);
    expect((await decide(keys.ann, "approve", id)).stderr).toMatch(/your own call/);
    expect((await decide(keys.bob, "approve", id)).status).toBe(0);

    const others = [await eve("s__move", { a: 1, b: 2 }), await ann("s__wipe", { a: 1, b: 2 }), await ann("s__move")];
    expect(others.map(pendingId)).not.toContain(id);
    const together = await Promise.all([1, 2, 3].map(() => ann("s__move", { a: 1, b: 2 })));
    expect(together.filter((each) => each === "s:move")).toHaveLength(1);

    const second = pendingId(await ann("s__move", { a: 1, b: 2 }));
    await decide(keys.bob, "deny", second);
    expect(await ann("s__move", { a: 1, b: 2 })).toMatch(/An admin denied/);
    expect([id, second]).not.toContain(pendingId(await ann("s__move", { a: 1, b: 2 })));
    expect(server.received("tools/call")).toHaveLength(1);
  });
});

test("equal calls that wait together get one run", async () => {
  const { sandbox, server } = setUp();
  const use = await caller("legacy", stdio(sandbox));
  const results = Promise.all([use("s__move"), use("s__move")]);
  await sandbox.run("approvals", "approve", (await waiting(sandbox))[0].id);
  expect(await results).toEqual(["s:move", expect.stringContaining("an equal call")]);
  expect(server.received("tools/call")).toHaveLength(1);
});

test("a grant goes to a call whose wait is over, but not to one that was given up", async () => {
  const store = new MemoryApprovals();
  const expiresAt = new Date(Date.now() + 60_000).toISOString();
  await store.open("binding", { id: "a", expiresAt } as Approval, 1);
  const take = (givenUp: boolean) => store.take("a", AbortSignal.abort(), () => givenUp);
  expect(await take(false)).toBe("pending");
  await store.decide("a", { approved: true, approver: "key:bob" }, 60_000);
  expect(await take(true)).toBe("pending");
  expect(await take(false)).toMatchObject({ approved: true });
});

test("an approval that has been decided leaves room for another", async () => {
  const store = new MemoryApprovals();
  const open = (id: string) => store.open(id, { id, expiresAt: new Date(Date.now() + 60_000).toISOString() }, 1);
  await open("a");
  expect(await open("b")).toBeUndefined();
  await store.decide("a", { approved: false, approver: "key:bob" }, 60_000);
  expect(await open("b")).toMatchObject({ id: "b" });
});

test("a call that a reload has forbidden is not run by its approval", async () => {
  const { sandbox, server, config } = setUp();
  const result = (await caller("legacy", stdio(sandbox)))("s__move").catch(String);
  const [{ id }] = await waiting(sandbox);
  await reconfigure(sandbox, { ...config, policy: { default: "deny" } });
  await sandbox.run("approvals", "approve", id);
  expect(await result).toMatch(/-32602/);
  expect(server.received("tools/call")).toEqual([]);
});

test("a request expires, and a caller can have only so many", async () => {
  const use = await caller("legacy", stdio(setUp({ expire: "1s", perCaller: 1 }).sandbox));
  expect(await Promise.all([use("s__move"), use("s__wipe")])).toEqual([
    expect.stringContaining("Nobody decided"),
    expect.stringContaining("perCaller"),
  ]);
});

test("with nobody to ask, the call is denied at once", async () => {
  const { sandbox } = setUp({}, { auth: { ...auth, admins: ["key:ann"] } });
  sandbox.write("state/control", "a file, where the sockets' folder should be");
  const gateway = await serve(sandbox);
  expect(await (await caller("legacy", gateway, { key: keys.ann }))("s__move")).toMatch(/nobody to ask/);
});

test("the webhook is signed, retried while the request waits, and gets no values; its URL stays out of the log", async () => {
  const { heard, url: webhook } = await webhookAt(() => 500);
  const webhookSecret = `whsec_${Buffer.alloc(32, 7).toString("base64")}`;
  const { sandbox } = setUp({ wait: "20ms", webhook, webhookSecret });
  const gateway = stdio(sandbox);
  const use = await caller("legacy", gateway);
  const about = (id: string) => heard.filter(({ headers }) => headers["webhook-id"] === `msg_${id}`);
  const denied = pendingId(await use("s__wipe"));
  await sandbox.run("approvals", "deny", denied);
  const id = pendingId(await use("s__move", { to: "private-value" }));
  await use("s__move", { to: "private-value" });
  await eventually(() => about(id).length).toBe(3);
  expect(about(denied).length).toBeLessThan(3);
  for (const { body, headers } of about(id))
    expect(new Webhook(webhookSecret).verify(body, headers)).toMatchObject({ id, caller: "local", tool: "move" });
  expect(gateway.stderr).toContain("HTTP 500");
  expect(JSON.stringify(heard) + gateway.stderr).not.toMatch(/private-value|secret-path|whsec_/);
});

test("manifold call waits for the decision, since it could not call again", async () => {
  const { sandbox } = setUp({ wait: "1ms" });
  const child = sandbox.spawn("call", "s__move");
  const [{ id }] = await waiting(sandbox);
  await sandbox.run("approvals", "approve", id);
  expect(await child.exited).toBe(0);
  expect(child.stderr).toContain(id);
  expect(readdirSync(join(sandbox.stateDir, "control"))).toEqual([]);
});

posixTest(
  "the control socket is open once serve speaks, is private, works under a long path, and is cleared away after a kill",
  async () => {
    const { sandbox } = setUp();
    sandbox.env.MANIFOLD_STATE_DIR = join(sandbox.dir, "long".repeat(30));
    const control = join(sandbox.env.MANIFOLD_STATE_DIR, "control");
    sandbox.env.NODE_OPTIONS = `--import=${new URL("../../fixtures/slow-chmod.js", import.meta.url)}`;
    const { child } = await serve(sandbox);
    delete sandbox.env.NODE_OPTIONS;
    expect(readdirSync(control)).toEqual([expect.stringMatching(/\.json$/)]);
    const { socket } = JSON.parse(readFileSync(join(control, readdirSync(control).join()), "utf8"));
    expect(statSync(dirname(socket)).mode & 0o077).toBe(0);
    const dispatcher = new Agent({ connect: { socketPath: socket } });
    expect((await request("http://localhost/api/approvals", { dispatcher })).statusCode).toBe(401);
    expect((await sandbox.run("approvals", "list")).stdout).toMatch(/No call waits/);
    child.process.kill("SIGKILL");
    await child.exited;
    expect((await sandbox.run("approvals", "list")).stdout).toMatch(/No gateway is running/);
    expect(readdirSync(control)).toEqual([]);
    expect(() => statSync(dirname(socket))).toThrow(/ENOENT/);
  },
);
