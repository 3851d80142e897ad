import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  appendFileSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildSync } from "esbuild";
import * as fc from "fast-check";
import { afterEach, beforeAll, beforeEach, expect, test, vi } from "vitest";
import { Chain } from "../../src/audit/chain.ts";
import { AuditLog, type CallEntry } from "../../src/audit/log.ts";
import { verifyAudit } from "../../src/audit/verify.ts";
import { EMPTY_OBJECT } from "../../src/json/json.ts";
import { setLogLevel } from "../../src/telemetry/log.ts";
import { posixTest } from "../support/posix.ts";

const named = (keys: string[]) => keys.map((key) => EMPTY_OBJECT.child(key, 0, 0));
const entry: CallEntry = {
  caller: "key:ci",
  client: "test",
  method: "tools/call",
  server: "files",
  tool: "read_file",
  arguments: named(["path"]),
  decision: "allow",
  reason: "default",
  requestBytes: 80,
};
const ended = (call: number) => ({ call, outcome: "ok", durationMs: 1.23456, resultBytes: 9 });

let root: string;
let dir: string;
let audit: AuditLog;

beforeAll(() => {
  setLogLevel("silent");
  return () => setLogLevel("info");
});
beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), "manifold-audit-"));
  dir = join(root, "audit");
  audit = new AuditLog({ dir });
});
afterEach(() => {
  audit.close();
  rmSync(root, { recursive: true });
});

const files = () =>
  readdirSync(dir)
    .sort()
    .map((name) => join(dir, name));

/** Reads a file, recomputing its chain by the method in docs/internals/formats.md. */
function verified(file: string) {
  const lines = readFileSync(file, "utf8").split("\n");
  expect(lines.pop()).toBe("");
  let previous = JSON.parse(lines[0]).previous;
  return lines.map((line) => {
    const record = JSON.parse(line);
    previous = createHash("sha256").update(previous).update(Buffer.from(line).subarray(0, -75)).digest("hex");
    expect(record.hash).toBe(previous);
    return record;
  });
}
const records = () => files().flatMap(verified);

test("a call is on disk when written() resolves, and its result follows unasked", async () => {
  expect(existsSync(dir)).toBe(false);
  const seq = audit.call(entry);
  expect(audit.written()).toBe(audit.written());
  expect(await audit.written()).toBeUndefined();
  expect(records()).toMatchObject([
    { seq: 0, type: "header", version: 1, part: 1, previous: "0".repeat(64) },
    { seq, type: "call", time: expect.stringMatching(/^\d{4}-.*\.\d{3}Z$/), ...entry, arguments: ["path"] },
  ]);
  audit.result(ended(seq));
  await expect.poll(() => records()[2]).toMatchObject({ seq: 2, type: "result", call: seq, durationMs: 1.235 });
});

posixTest("only the owner can read the log", () => {
  audit.event("start", {});
  audit.close();
  expect([dir, ...files()].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
});

test("logs that share a folder write separate series", () => {
  for (const each of [audit, new AuditLog({ dir })]) {
    each.call(entry);
    each.close();
  }
  expect(files().map((file) => verified(file).length)).toEqual([2, 2]);
});

test("the chain's check rejects an edited, missing or repeated line", () => {
  audit.call({ ...entry, decision: "deny" });
  audit.result(ended(1));
  audit.close();
  const [header, call, result] = readFileSync(files()[0], "utf8").split("\n");
  const chain = new Chain();
  const lines = [header, call.replace("deny", "allow"), result, "", call, call, result];
  expect(lines.map((line) => chain.check(line))).toEqual([true, false, false, false, true, false, true]);
});

test("any text stays one value in one line", async () => {
  const texts = [
    ...(await fc.sample(fc.string({ unit: "binary" }), { seed: 1, numRuns: 200 })),
    '"}\n{"seq":1',
    "\ud800",
  ];
  for (const text of texts) audit.call({ ...entry, client: text, arguments: named([text, text]), server: undefined });
  audit.close();
  expect(records().slice(1)).toMatchObject(
    texts.map((text) => ({ client: text, arguments: [text, text], server: null })),
  );
});

test("long text and long lists are cut, and the record says so", () => {
  const long = "x".repeat(100_000);
  audit.call({ ...entry, client: long, tool: long, arguments: named(Array(1000).fill(long)) });
  audit.close();
  const cut = `${"x".repeat(512)}…`;
  expect(records()[1]).toMatchObject({ client: cut, tool: cut, arguments: Array(32).fill(cut), moreArguments: 968 });
});

test.each([
  ["https://h/p?token=secret&b=se=cret#c", "https://h/p?token=***&b=***"],
  ["https://h/p?secret", "https://h/p?***"],
  ["https://h/p#access_token=secret", "https://h/p#access_token=***"],
  ["postgres://app:se@cret@db:5432/main", "postgres://app:***@db:5432/main"],
  ["postgres://app:se/cr#et@db/main", "postgres://app:***@db/main"],
  [`redis://:${"s".repeat(600)}@db`, "redis://:***@db"],
  ["https://h:8080/@scope/a=b#top", "https://h:8080/@scope/a=b#top"],
  ["docs://search{?q}", "docs://search{?q}"],
])("a URI's password and query values stay out (%#)", (uri, recorded) => {
  audit.call({ ...entry, method: "resources/read", tool: uri });
  audit.close();
  expect(records()[1].tool).toBe(recorded);
});

test("an event's fields cannot replace the common ones", () => {
  audit.event("reload", { seq: 99, type: "call", hash: "x", servers: ["a"] });
  audit.close();
  expect(records()[1]).toMatchObject({ seq: 1, type: "reload", servers: ["a"] });
});

test("an unwritable folder refuses calls, keeps other records, and recovers by itself", async () => {
  writeFileSync(dir, "in the way");
  audit.event("start", {});
  const refused = audit.call(entry);
  audit.result(ended(audit.call({ ...entry, decision: "deny" })));
  expect(await audit.written()).toBeInstanceOf(Error);
  audit.result(ended(refused));
  rmSync(dir);
  await expect.poll(records).toHaveLength(3);
  expect(records()).toMatchObject([{ part: 1 }, { type: "start" }, { type: "gap", refusedCalls: 2, lostRecords: 0 }]);
  audit.call(entry);
  expect(await audit.written()).toBeUndefined();
});

test("records past what can be kept are counted as lost", async () => {
  writeFileSync(dir, "in the way");
  for (let i = 0; i < 5000; i++) audit.event("note", { a: "x".repeat(500), b: "x".repeat(500) });
  await audit.written();
  rmSync(dir);
  audit.close();
  const [, ...notes] = records();
  const gap = notes.pop();
  expect(gap.lostRecords).toBeGreaterThan(0);
  expect(notes.length + gap.lostRecords).toBe(5000);
});

async function write() {
  audit.call(entry);
  expect(await audit.written()).toBeUndefined();
}

posixTest.each([
  ["a lull", () => expect.poll(() => existsSync(dir), { timeout: 10_000 }).toBe(true)],
  ["closing", () => audit.close()],
])("a deleted file is put back whole after %s, with what was written to it meanwhile", async (_, next) => {
  await write();
  rmSync(dir, { recursive: true });
  await write();
  await next();
  await write();
  expect(records().filter(({ type }) => type !== "header")).toMatchObject([{ seq: 1 }, { seq: 2 }, { seq: 3 }]);
});

posixTest("calls are refused while a deleted file cannot be put back, and then nothing is lost", async () => {
  await write();
  rmSync(dir, { recursive: true });
  writeFileSync(dir, "in the way");
  await expect.poll(() => audit.failure, { timeout: 10_000 }).toBeDefined();
  audit.call(entry);
  expect(await audit.written()).toBeInstanceOf(Error);
  rmSync(dir);
  await write();
  expect(records()).toMatchObject([{ part: 1 }, { seq: 1 }, { seq: 3 }, { refusedCalls: 1, lostRecords: 0 }]);
});

posixTest("a moved folder keeps its records, and the log goes on in a new one that says so", async () => {
  await write();
  renameSync(dir, `${dir}-moved`);
  await expect.poll(() => existsSync(dir), { timeout: 10_000 }).toBe(true);
  expect(records()).toMatchObject([{ part: 2 }, { type: "gap", lostRecords: 1 }]);
});

test("the records of a file that is edited while in use are not reported as lost", async () => {
  await write();
  appendFileSync(join(dir, readdirSync(dir)[0] as string), "a note\n");
  await expect
    .poll(async () => JSON.stringify(await verifyAudit(dir)), { timeout: 10_000 })
    .toContain("edited while in use. Calls refused: 0. Records that may be missing or changed: 1.");
});

test("a clock that is set back starts a new series, in which times only rise", async ({ onTestFinished }) => {
  await write();
  onTestFinished(() => void vi.useRealTimers());
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() - 3_600_000 });
  await write();
  expect(files().map(verified)).toMatchObject([
    [{ part: 1, previous: "0".repeat(64) }, { seq: 2 }],
    [{ part: 1 }, { seq: 1 }],
  ]);
});

posixTest("a partial write leaves no record of the refused calls, and the chain goes on in a new file", () => {
  const contents = `
    import { AuditLog } from "../../src/audit/log.ts";
    const audit = new AuditLog({ dir: process.argv[2] });
    const entry = ${JSON.stringify(entry)};
    (async () => {
      const call = audit.call(entry);
      await audit.written();
      for (let i = 0; i < 100; i++) audit.call(entry);
      audit.result({ call, outcome: "ok", durationMs: 1, resultBytes: 1 });
      console.log((await audit.written()).code);
      audit.call(entry);
      console.log(await audit.written());
    })();`;
  const outfile = join(root, "writer.cjs");
  buildSync({ stdin: { contents, resolveDir: import.meta.dirname }, bundle: true, platform: "node", outfile });
  const limited = ["-c", 'ulimit -f 8; exec "$@"', "sh", process.execPath, outfile, dir];
  expect(execFileSync("sh", limited, { encoding: "utf8", stdio: "pipe" })).toBe("EFBIG\nundefined\n");
  const [first, second] = files().map(verified);
  expect(first).toMatchObject([{ type: "header" }, { type: "call", seq: 1 }]);
  expect(second).toMatchObject([
    { part: 2, previous: first[1].hash },
    { type: "result", call: 1 },
    { type: "call", seq: 103 },
    { type: "gap", refusedCalls: 100 },
  ]);
});
