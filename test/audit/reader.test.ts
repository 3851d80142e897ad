import * as fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { compileDisclosure } from "../../src/audit/disclosure.ts";
import { followAudit } from "../../src/audit/follow.ts";
import { AuditLog, type CallEntry } from "../../src/audit/log.ts";
import { type Entry, readAudit, type Selection } from "../../src/audit/reader.ts";
import { parseConfig } from "../../src/runtime/config.ts";
import { filesIn, logCall, logResult, membersOf, rewrite } from "../support/audit.ts";
import { temporaryFolder } from "../support/index.ts";

afterEach(() => void vi.useRealTimers());

async function read(dir: string, selection?: Selection) {
  const entries: Entry[] = [];
  for await (const entry of readAudit(dir, selection)) entries.push(entry);
  return entries;
}

test("any range of several rotating series is read in time order, both ways, with results", async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.parse("2020-01-01T00:00Z") });
  const dir = temporaryFolder();
  const logs = [0, 1, 2].map(() => new AuditLog({ dir }));
  for (const log of logs) log.configure({ rotateSize: 2000 });
  const times: Date[] = [];
  for (const [at, which] of (await fc.sample(fc.nat(2), { seed: 1, numRuns: 120 })).entries()) {
    times.push(new Date());
    const call = logCall(logs[which], { tool: `t${at}` });
    await logs[which].written();
    vi.setSystemTime(Date.now() + 3_600_001);
    logResult(logs[which], call, `t${at}`);
    await logs[which].written();
  }
  for (const log of logs) log.close();
  for (const [from, to] of await fc.sample(fc.tuple(fc.nat(119), fc.nat(130)), { seed: 2, numRuns: 15 })) {
    const expected = times.map((_, at) => [`t${at}`, `t${at}`]).slice(from, to);
    for (const newestFirst of [false, true]) {
      const found = await read(dir, { since: times[from], until: times[to], newestFirst });
      expect(found.map(({ record, result }) => [record.tool, result?.outcome])).toEqual(
        newestFirst ? expected.toReversed() : expected,
      );
    }
  }
});

test("a slow call gets its result, one that never ended gets none, and a long line is read whole", async () => {
  const dir = temporaryFolder();
  const log = new AuditLog({ dir });
  const slow = logCall(log);
  logCall(log);
  log.event("novel", { items: Array(500).fill("é".repeat(400)) });
  for (let at = 0; at < 3000; at++) logResult(log, logCall(log));
  logResult(log, slow, "late");
  log.close();
  const entries = await read(dir);
  expect(entries.map(({ result }) => result?.outcome)).toEqual([
    "late",
    undefined,
    undefined,
    ...Array(3000).fill("ok"),
  ]);
  expect((await read(dir, { newestFirst: true })).reverse()).toEqual(entries);
});

test("following sees new records only, across rotations and from new processes", async () => {
  const dir = temporaryFolder();
  const [first, second] = [new AuditLog({ dir }), new AuditLog({ dir })];
  logCall(first, { tool: "before" });
  await first.written();
  const following = await followAudit(dir);
  for (const [at, log] of [first, first, second].entries()) {
    const next = following.next();
    logCall(log, { tool: `t${at}` });
    log.close();
    expect((await next).value.record.tool).toBe(`t${at}`);
  }
  await following.return(undefined);
});

const { servers } = parseConfig(
  'servers: { s: { command: x, args: ["ftp://u:p@ss/w0rd@h"], env: { API_KEY: envSecret123456, MODE: production } } }',
  "/gateway.yaml",
  {},
);

async function recorded(mode: Parameters<typeof compileDisclosure>[0], fields: Partial<CallEntry>) {
  const dir = temporaryFolder();
  const log = new AuditLog({ dir });
  log.configure({ disclosure: await compileDisclosure(mode, servers) });
  logCall(log, fields);
  log.close();
  return (await read(dir))[0];
}

test("values keep their bytes, and a list of names shows only those", async () => {
  const fields = { arguments: membersOf('{"id":12345678901234567890,"deep":{"a":1.0,\n"b":"\\u00e9"}}') };
  expect((await recorded("full", fields)).line).toContain(
    '{"id":12345678901234567890,"deep":{"a":1.0, "b":"\\u00e9"}}',
  );
  expect((await recorded(["id"], fields)).line).toContain('"values":{"id":12345678901234567890},');
});

test.each(["full", "redacted"] as const)("long values are cut, and the record says so (%s)", async (mode) => {
  const long = ["€".repeat(50_000)];
  const values = { small: 1, a: long, b: long, c: long, d: long, e: long };
  const { record, line } = await recorded(mode, { arguments: membersOf(JSON.stringify(values)) });
  expect(record).toMatchObject({ values: { small: 1, a: `["${"€".repeat(8190)}…` }, cut: { a: 150_004, e: 150_004 } });
  expect(line.length).toBeLessThan(34_000);
});

test("redacted masks a value whose name lies far behind it", async () => {
  const values = { env: { value: "hunter2", note: "x".repeat(60_000), name: "DB_PASSWORD" } };
  const { line } = await recorded("redacted", { arguments: membersOf(JSON.stringify(values)) });
  expect(line).not.toContain("hunter2");
});

test("redacted masks by name and by pattern, at any depth and across a cut", async () => {
  const token = `ghp_${"Zq7x".repeat(9)}`;
  const values = {
    apiKey: "hunter2",
    max_tokens: 5,
    deep: [
      { "X-Auth-Token": ["hunter2"], note: `use ${token}` },
      { name: "Cookie", value: "hunter2" },
    ],
    url: "https://me:hunter2@h/p?token=hunter2&page=2",
    edge: `${"x ".repeat(4088)}${token}`,
  };
  const { record, line } = await recorded("redacted", { arguments: membersOf(JSON.stringify(values)) });
  expect(line).not.toMatch(/hunter2|Zq7x/);
  expect(record.values).toMatchObject({ apiKey: "***", max_tokens: 5, url: expect.stringContaining("page=2") });
});

test.each<[Parameters<typeof compileDisclosure>[0], string]>([
  ["keys", "db://h/t?token=***&page=***"],
  [["page"], "db://h/t?token=***&page=2"],
  [["uri"], "db://h/t?token=s&page=2"],
  ["redacted", "db://h/t?token=***&page=2"],
  ["full", "db://h/t?token=s&page=2"],
])("a URI follows the mode %j", async (mode, shown) => {
  expect((await recorded(mode, { tool: "db://h/t?token=s&page=2" })).record.tool).toBe(shown);
});

test.each([
  ["envSecret123456 in production", "[REDACTED] in production"],
  ["ftp://u:p@ss/w0rd@h", "ftp://u:***@h"],
  ['{"password":"a \\" b","pin":1234,"tokens":["a","b"],"n":1}', '{"password":"***","pin":***,"tokens":***,"n":1}'],
  ['curl -d "{\\"apiKey\\": \\"a b\\"}" h', 'curl -d "{\\"apiKey\\": \\"***\\"}" h'],
  ["PGPASSWORD=a&b psql -h db", "PGPASSWORD=*** psql -h db"],
  ["run='login --password abc -v'", "run='login --password *** -v'"],
  ["curl -H 'Authorization: Bearer abc' h", "curl -H 'Authorization: ***' h"],
  ["user: ann\npassword: abc\nport: 1", "user: ann\npassword: ***\nport: 1"],
  ["user=ann&password=abc&page=2", "user=ann&password=***&page=2"],
  [`token=${"a".repeat(20_000)} pwd=abc`, "token=*** pwd=***"],
  [
    { tokens: ["a"], refreshTokens: "a", maxTokens: 5 },
    { tokens: "***", refreshTokens: "***", maxTokens: 5 },
  ],
  ...[
    "auth: fix the login",
    "if (token == x)",
    '{"max_tokens": 100}',
    "https://h/?max_tokens=5",
    "arn:aws:secretsmanager:eu",
  ].map((text) => [text, text]),
])("redacted masks the config's secrets and named ones inside text (%#)", async (given, shown) => {
  const { record } = await recorded("redacted", { arguments: membersOf(JSON.stringify({ given })) });
  expect(record.values).toEqual({ given: shown });
});

test("a record with a damaged time is reported, and does not hide the parts after it", async () => {
  const dir = temporaryFolder();
  const log = new AuditLog({ dir });
  log.configure({ rotateSize: 1 });
  for (const tool of ["first", "second"]) {
    logCall(log, { tool, decision: "deny" });
    await log.written();
  }
  log.close();
  const [file] = filesIn(dir);
  rewrite(file, (text) => text.replace('"seq":1,"time":"', "$&é"));
  const onDamage = vi.fn();
  expect((await read(dir, { onDamage })).map(({ record }) => record.tool)).toEqual(["second"]);
  expect(onDamage.mock.calls).toEqual([[file]]);
});

test.each([false, true])(
  "megabytes of damage are reported, and hide no record (newest first: %s)",
  async (newestFirst) => {
    const dir = temporaryFolder();
    const log = new AuditLog({ dir });
    for (const tool of ["before", "after"]) logCall(log, { tool });
    await log.written();
    log.close();
    // Backwards, the longest read then begins within the record before the damage.
    const damage = "x".repeat(8 * 1024 * 1024 - 20);
    rewrite(filesIn(dir)[0], (text) => text.replace('{"seq":2', `${damage}\n$&`));
    const onDamage = vi.fn();
    const found = await read(dir, { newestFirst, onDamage });
    expect(found.map(({ record }) => record.tool).sort()).toEqual(["after", "before"]);
    expect(onDamage).toHaveBeenCalled();
  },
);

test("a late result that was damaged goes to no call but the one it names", async () => {
  const dir = temporaryFolder();
  const log = new AuditLog({ dir });
  logResult(log, logCall(log));
  await log.written();
  log.close();
  rewrite(filesIn(dir)[0], (text) => text.replace('"seq":2', '"seq":9000').replace('"call":1', '"call":1e1'));
  expect((await read(dir)).map(({ result }) => result)).toEqual([undefined]);
});
