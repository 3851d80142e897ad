import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { callerFields } from "../../src/audit/caller-fields.ts";
import { compileDisclosure } from "../../src/audit/disclosure.ts";
import { AuditLog, type CallEntry } from "../../src/audit/log.ts";
import { replayAudit } from "../../src/audit/replay/replay.ts";
import { configFromObject } from "../../src/runtime/config.ts";
import { caller } from "../support/approvals.ts";
import { logCall, membersOf } from "../support/audit.ts";
import { defer, Sandbox, scripted, stdio, temporaryFolder } from "../support/index.ts";

const ann = { caller: "user:ann", fields: callerFields({ id: "user:ann", groups: ["ops"], email: "ann@a.example" }) };
const bob = { caller: "user:bob", fields: callerFields({ id: "user:bob", groups: [] }) };
const deny = (more: object) => ({ name: "new", effect: "deny", tools: ["files/*"], ...more });

/** A step is a call, or does something else to the log. */
async function replay(steps: (Partial<CallEntry> | ((log: AuditLog) => unknown))[], policy: object, selection = {}) {
  const dir = temporaryFolder();
  const log = new AuditLog({ dir });
  log.configure({ disclosure: compileDisclosure("redacted", []) });
  for (const step of steps) await (typeof step === "function" ? step(log) : logCall(log, step));
  log.close();
  const servers = { files: { command: "none", denyTools: ["erase"] } };
  return replayAudit(dir, configFromObject({ servers, policy }), selection);
}

const at = (time: string) => () => {
  defer(() => vi.useRealTimers());
  vi.useFakeTimers({ toFake: ["Date"], now: new Date(time) });
};

test("a draft config is tried on real calls, without its secrets, and a person's answer is no change", async () => {
  const tools = [{ name: "read", annotations: { readOnlyHint: true } }, "send", "ask"];
  const rules = [
    { name: "asks", effect: "confirm", tools: ["s/ask"] },
    { name: "trial", effect: "deny", observe: true, tools: ["s/*"], when: "!tool.annotations.readOnlyHint" },
  ];
  const sandbox = new Sandbox({ servers: { s: scripted({ tools }).entry }, policy: { rules } });
  const use = await caller("legacy", await stdio(sandbox), { answer: () => "decline" });
  for (const name of ["send", "read", "send", "ask"]) await use(`s__${name}`, { to: "x" });
  expect((await sandbox.run("audit", "replay")).stdout).toMatch(/^4 calls: 0 would change.*trial +deny +3 +0 +3\n$/s);

  const leak = { name: "no-leaks", effect: "approve", tools: ["s/send"], when: '"private" in seen' };
  const byArgument = { name: "to", effect: "deny", tools: ["s/ask"], when: 'args.to == "y"' };
  const policy = { marks: { private: ["s/read"] }, rules: [...rules, leak, byArgument] };
  const draft = sandbox.write("draft.json", JSON.stringify({ servers: { s: { command: "${UNSET}" } }, policy }));
  expect(JSON.parse((await sandbox.run("audit", "replay", "-c", draft, "--json")).stdout)).toMatchObject({
    unchanged: 2,
    changes: [{ rule: "no-leaks", was: "allow", now: "approve", calls: 1, latest: { caller: "local", tool: "send" } }],
    lacking: [{ rule: "to", lacks: "arguments", calls: 1 }],
  });
});

test("a value that is masked, cut or unrecorded is never guessed, and one that no rule reads does not matter", async () => {
  const given = (args: object) => ({ ...ann, arguments: membersOf(JSON.stringify(args)) });
  const long = "x".repeat(9000);
  const calls = [{ path: "/etc", body: long }, { path: long }, { path: "PGPASSWORD=hunter2abc9 psql" }, { body: "" }];
  const report = await replay([...calls.map(given), { ...given({ path: long }), tool: "erase" }], {
    rules: [deny({ when: 'has(args.path) && args.path == "/etc"' })],
  });
  expect(report).toMatchObject({ unchanged: 1, changes: [{ rule: "new" }, { rule: "denyTools" }], unjudged: 2 });
});

test.each([
  [{ who: ["group:ops"] }, "groups"],
  [{ who: ["email:*@a.example"] }, "email"],
  [{ when: '"ops" in caller.groups' }, "groups"],
])("a rule with %j goes by the record, and cannot judge one from before such fields", async (scope, lacks) => {
  const report = await replay([ann, bob, { caller: "user:ann" }], { rules: [deny(scope)] });
  expect(report).toMatchObject({ changed: 1, unchanged: 1, lacking: [{ rule: "new", lacks, calls: 1 }] });
});

test("in older records too, what a person, limit or plug-in decided is no change", async () => {
  const refused = (reason: string, tool = "read") => ({ decision: "deny", reason, tool }) as const;
  const others = ["policy.rateLimits[0]", "plugin:guard", "lock:changed", "profiles.small"].map((why) => refused(why));
  const asked = [refused("asks (not confirmed)", "ask"), { reason: "asks (confirmed)", tool: "ask" }];
  const report = await replay([...others, ...asked, refused("gone"), { server: undefined }], {
    rules: [{ name: "asks", effect: "confirm", tools: ["files/ask"] }],
  });
  expect(report).toMatchObject({ unchanged: 6, skipped: 1, changes: [{ rule: "default, in place of gone" }] });
});

test("a masked URI is not judged by a rule that names URIs, even one that only observes", async () => {
  const reads = ["docs://a?password=abc", "docs://a"].map((tool) => ({ ...ann, method: "resources/read", tool }));
  const rule = { name: "new", effect: "deny", resources: ["files/docs://a"] };
  expect(await replay(reads, { rules: [rule] })).toMatchObject({ changed: 1, lacking: [{ lacks: "uri", calls: 1 }] });
  expect((await replay(reads, { rules: [{ ...rule, observe: true }] })).observed).toMatchObject([
    { calls: 1, unjudged: 1 },
  ]);
});

test("now is the record's time", async () => {
  const steps = [at("2030-01-01T03:00Z"), ann, at("2030-01-01T12:00Z"), ann];
  expect(await replay(steps, { rules: [deny({ when: "now.getHours() < 6" })] })).toMatchObject({
    changed: 1,
    unchanged: 1,
  });
});

const leaks = deny({ tools: ["files/send"], when: '"private" in seen' });
const marking = { marks: { private: ["files/read"] }, markIdle: "1h", rules: [leaks] };
const send = { ...ann, tool: "send" };

test("marks are each caller's, come from calls that the filters leave out, lapse, and are cleared", async () => {
  const clear = (log: AuditLog) => log.event("marks", { action: "cleared", caller: "user:ann" });
  const steps = [at("2030-01-01T00:00Z"), ann, at("2030-01-01T00:50Z"), send, { ...bob, tool: "send" }];
  const later = [at("2030-01-01T01:40Z"), send, at("2030-01-01T03:00Z"), send, ann, clear, send];
  const selection = { since: new Date("2030-01-01T00:30Z"), matches: ({ tool }) => tool === "send" };
  expect(await replay([...steps, ...later], marking, selection)).toMatchObject({ calls: 5, changed: 2, unchanged: 3 });
});

test("a mark is open if the call that sets it could not be judged", async () => {
  const rules = [leaks, deny({ name: "open", tools: ["files/read"], when: "caller.claims.level > 1" })];
  const { lacking } = await replay([ann, send], { ...marking, rules });
  expect(lacking.map(({ lacks }) => lacks)).toEqual(["claims", "marks"]);
});

test("a released version's log is replayed", async () => {
  const dir = join(import.meta.dirname, "../fixtures/v1/audit-plain");
  const report = await replayAudit(dir, configFromObject({ servers: {} }), {});
  expect(report.changes[0]).toMatchObject({ rule: "no such server", now: "deny" });
});
