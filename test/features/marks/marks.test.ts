import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Json } from "../../../src/json/json.ts";
import { seenNamed } from "../../../src/policy/subject.ts";
import { configFromObject, takeSnapshot } from "../../../src/runtime/config.ts";
import { AdminApi } from "../../support/admin-api.ts";
import { auth, caller, keys } from "../../support/approvals.ts";
import {
  callText,
  eras,
  readText,
  Sandbox,
  scripted,
  serve,
  stdio,
  temporaryFolder,
  toolNames,
} from "../../support/index.ts";
import { eventually } from "../../support/processes.ts";

const LEAK = '"private" in seen && "untrusted" in seen';

function setUp({ effect = "deny", policy = {}, ...more } = {}) {
  const gate = join(temporaryFolder(), "gate");
  const files = scripted({
    tools: ["read", { name: "fail", does: { toolError: "secret" } }, { name: "slow", does: { until: gate } }],
    prompts: ["brief"],
    resources: ["notes://a"],
  });
  const mail = scripted({ tools: ["send"] });
  const config = {
    servers: { files: files.entry, web: scripted({ tools: ["fetch", "ping"] }).entry, mail: mail.entry },
    policy: {
      marks: { private: ["files/*"], untrusted: ["web/fetch"] },
      rules: [{ name: "no-leaks", effect, tools: ["mail/send"], when: LEAK }],
      ...policy,
    },
    ...more,
  };
  return { config, files, mail, open: () => existsSync(gate) || writeFileSync(gate, "") };
}

const SENT = "scripted:send";
async function readBoth(client) {
  await callText(client, "files__read");
  await callText(client, "web__fetch");
}

test("sending is refused only after both reads, the refusal names them, and another window is unmarked", async () => {
  const gateway = stdio(setUp().config);
  const client = await gateway.connect();
  await callText(client, "files__read");
  await callText(client, "web__ping");
  expect(await callText(client, "mail__send")).toBe(SENT);
  await callText(client, "web__fetch");
  expect(await callText(client, "mail__send")).toMatch(/private \(files\/read\) and untrusted \(web\/fetch\)/);
  expect(await toolNames(client)).toContain("mail__send");
  expect(await callText(await gateway.connect(), "mail__send")).toBe(SENT);
});

test.each([
  ["an error", (client) => callText(client, "files__fail")],
  ["a prompt", (client) => client.getPrompt({ name: "files__brief" })],
  ["a resource", (client) => readText(client, "notes://a")],
  ["a call through call_tool", (client) => callText(client, "call_tool", { name: "files__read" })],
])("%s sets a mark", async (_, read) => {
  const client = await stdio(setUp({ discovery: "search" }).config).connect();
  await callText(client, "web__fetch");
  await read(client);
  expect(await callText(client, "mail__send")).toContain("Policy does not allow");
});

test("a script's calls set marks and meet them", async () => {
  const client = await stdio(setUp({ discovery: "code" }).config).connect();
  const code = "await tools.files__read({}); await tools.web__fetch({}); return tools.mail__send({});";
  expect(await callText(client, "run_code", { code })).toContain("private (files/read)");
});

test("a call that is still open has marked its caller, and clearing does not undo that", async () => {
  const { config, files, open } = setUp({ auth });
  const gateway = await serve(config);
  const client = await gateway.connect({ key: keys.eve });
  const slow = callText(client, "files__slow");
  await eventually(() => files.received("tools/call")).toHaveLength(1);
  await new AdminApi(gateway.url, keys.ann).ask("POST /api/callers/key:eve/clear-marks");
  await callText(client, "web__fetch");
  expect(await callText(client, "mail__send")).toContain("files/slow");
  open();
  await slow;
});

test("marks outlast a session and a restart, are one caller's alone, and go when an admin clears them", async () => {
  const first = await serve(setUp({ auth }).config);
  await readBoth(await first.connect({ key: keys.eve }));
  await first.stop();
  const gateway = await serve(first.sandbox);
  const [eve, bob] = [
    await caller("modern", gateway, { key: keys.eve }),
    await caller("legacy", gateway, { key: keys.bob }),
  ];
  expect(await eve("mail__send")).toContain("files/read");
  expect(await bob("mail__send")).toBe(SENT);
  expect((await gateway.sandbox.run("marks", "list")).stdout).toMatch(/key:eve +private +files\/read/);
  expect(await new AdminApi(gateway.url, keys.eve).status("POST /api/callers/key:eve/clear-marks")).toBe(403);
  expect((await gateway.sandbox.run("marks", "clear", "key:eve")).stdout).toContain("Cleared");
  expect(await eve("mail__send")).toBe(SENT);
});

test("marks lapse after markIdle without a call", async () => {
  const client = await (await serve(setUp({ policy: { markIdle: "50ms" } }).config)).connect();
  await readBoth(client);
  await sleep(100);
  expect(await callText(client, "mail__send")).toBe(SENT);
});

test("a marked call that outlasts markIdle leaves its mark", async () => {
  const rules = [{ name: "no-leaks", effect: "deny", tools: ["mail/send"], when: '"private" in seen' }];
  const { config, files, open } = setUp({ policy: { markIdle: "1s", rules } });
  const client = await stdio(config).connect();
  await callText(client, "mail__send");
  const slow = callText(client, "files__slow");
  await eventually(() => files.received("tools/call")).toHaveLength(1);
  await sleep(1100);
  open();
  await slow;
  expect(await callText(client, "mail__send")).toContain("files/slow");
});

test("reading on in a long result sets its marks again", async () => {
  const { config } = setUp({ defaults: { maxResultSize: "20B" } });
  config.servers.files = scripted({ tools: [{ name: "read", does: { toolError: "x".repeat(500) } }] }).entry;
  const gateway = await serve(config);
  const client = await gateway.connect();
  const [, cursor] = /"cursor":"([^"]+)"/.exec(await callText(client, "files__read"));
  await gateway.sandbox.run("marks", "clear", "key:client");
  await callText(client, "read_result", { cursor });
  expect((await gateway.sandbox.run("marks", "list")).stdout).toContain("files/read");
});

test.each(eras)("a %s client's user is asked, and told which calls set the marks", async (era) => {
  const asked: string[] = [];
  const call = await caller(era, stdio(setUp({ effect: "confirm" }).config), {
    answer: (message) => asked.push(message) && "accept",
  });
  for (const name of ["mail__send", "files__read", "web__fetch", "mail__send"])
    expect(await call(name)).toMatch(/^scripted/);
  expect(asked).toEqual([expect.stringMatching(/files\/read.*web\/fetch/)]);
});

test("no rule that reads seen makes a decision weaker", async () => {
  const EFFECTS = ["allow", "confirm", "approve", "deny"];
  const rule = (when) => fc.record({ effect: fc.constantFrom(...EFFECTS), tools: fc.constant(["s/*"]), when });
  const plain = fc.array(rule(fc.constantFrom("true", "false")), { maxLength: 2 });
  const marked = fc.array(rule(fc.constantFrom('"a" in seen', '!("a" in seen)', "size(seen) >= 0")), { maxLength: 3 });
  const target = { server: { name: "s" }, primitive: "tools", name: "t" };
  const strength = async (byDefault, given, seen) => {
    const rules = given.map((each, index) => ({ ...each, name: `r${index}` }));
    const settings = { servers: { s: { command: "s" } }, policy: { default: byDefault, marks: { a: ["s/*"] }, rules } };
    const { policy } = await takeSnapshot(configFromObject(settings));
    const subject = { caller: { id: "local", groups: [] }, target, args: Json.of({}), seen: seenNamed(seen) };
    return EFFECTS.indexOf(policy.explain(subject).effect);
  };
  const property = fc.asyncProperty(
    fc.constantFrom("allow", "deny"),
    plain,
    marked,
    fc.subarray(["a"]),
    async (byDefault, one, other, seen) => {
      expect(await strength(byDefault, [...one, ...other], seen)).toBeGreaterThanOrEqual(
        await strength(byDefault, one, seen),
      );
    },
  );
  await fc.assert(property, { seed: 20, numRuns: 150 });
});

test("explain and policy tests take seen", async () => {
  const tests = [
    { tool: "mail/send", seen: ["private", "untrusted"], expect: "deny" },
    { tool: "mail/send", expect: "allow" },
  ];
  const sandbox = new Sandbox(setUp({ policy: { tests } }).config);
  expect((await sandbox.run("check")).stdout).toContain("2 policy tests passed");
  const decision = async (seen) =>
    (await sandbox.run("explain", "mail/send", "--seen", seen, "--json")).json().decision;
  expect([await decision("private"), await decision("private,untrusted")]).toEqual(["allow", "deny"]);
});

test("a misspelt mark or tool is named", async () => {
  const run = async (command, marks) => {
    const { stdout, stderr } = await new Sandbox(setUp({ policy: { marks } }).config).run(command);
    return stdout + stderr;
  };
  expect(await run("check", { private: ["files/*"] })).toContain('looks for "untrusted", which is not in policy.marks');
  const report = await run("doctor", { private: ["files/brief", "files/notes://*"], untrusted: ["web/fetsh"] });
  expect(report.match(/policy\.marks\S+ "\S+"/g)).toEqual(['policy.marks.untrusted: "web/fetsh"']);
});

test("doctor proposes marks from annotations, and they load", async () => {
  const closed = { name: "read", annotations: { readOnlyHint: true, openWorldHint: false } };
  const servers = { files: scripted({ tools: [closed] }).entry, web: scripted({ tools: ["fetch", closed] }).entry };
  const sandbox = new Sandbox({ servers });
  const { marks, rule } = (await sandbox.run("doctor", "--json")).json().proposal;
  expect(marks).toEqual({ private: ["files/*", "web/read"], untrusted: ["web/fetch"] });
  expect((await sandbox.run("doctor")).stdout).toMatch(/tools:\s+- web\/fetch/);
  sandbox.configure({ servers, policy: { marks, rules: [rule] } });
  expect((await sandbox.run("doctor", "--json")).json()).toEqual(expect.objectContaining({ ok: true, findings: [] }));
});

test("hasSecret finds what redaction would, at any depth", async () => {
  const mail = scripted({ tools: ["send"] });
  const servers = { mail: mail.entry, db: { ...scripted({}).entry, env: { DB_PASSWORD: "correct-horse-battery" } } };
  const rules = [{ name: "no-secrets", effect: "deny", tools: ["mail/*"], when: "hasSecret(args)" }];
  const client = await stdio({ servers, policy: { rules } }).connect();
  const token = `ghp_${"a1B2c3D4e5".repeat(4).slice(0, 36)}`;
  for (const args of [
    { body: `see ${token}` },
    { a: [{ [token]: 1 }] },
    { to: "correct-horse-battery" },
    { password: "hunter2!x9" },
  ])
    expect(await callText(client, "mail__send", args)).toContain("looks like a credential");
  expect(await callText(client, "mail__send", { body: "Reset your password.", count: 3 })).toBe(SENT);
  expect(mail.received("tools/call")).toHaveLength(1);
});
