import { appendFileSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import * as fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { Chain } from "../../src/audit/chain.ts";
import { AuditLog } from "../../src/audit/log.ts";
import { verifyAudit } from "../../src/audit/verify.ts";
import { DAY_MS } from "../../src/util/duration.ts";
import { filesIn, HMAC_KEY, logCall, rewrite } from "../support/audit.ts";
import { temporaryFolder } from "../support/index.ts";

afterEach(() => void vi.useRealTimers());

/** Three parts, each a header and two calls. */
async function written(hmacKey?: string) {
  const dir = temporaryFolder();
  const log = new AuditLog({ dir, hmacKey });
  log.configure({ rotateSize: 1 });
  for (let part = 0; part < 3; part++) {
    logCall(log);
    logCall(log, { decision: "deny" });
    await log.written();
  }
  log.close();
  return { dir, files: filesIn(dir) };
}

const withoutLastLine = (text: string) => text.replace(/[^\n]*\n$/, "");
const saying = (text: string) => expect.stringContaining(text);

test("any changed byte is found at its line", async () => {
  const { dir, files } = await written(HMAC_KEY);
  expect(await verifyAudit(dir, { hmacKey: HMAC_KEY })).toMatchObject({ ok: true, files: 3, records: 6, notes: [] });
  const bytes = readFileSync(files[1]);
  for (const at of await fc.sample(fc.nat(bytes.length - 1), { seed: 1, numRuns: 60 })) {
    writeFileSync(files[1], bytes.with(at, bytes[at] ^ 1));
    const line = bytes.toString("utf8", 0, at).split("\n").length;
    expect((await verifyAudit(dir, { hmacKey: HMAC_KEY })).problems).toMatchObject([{ file: files[1], line }]);
  }
});

test("a crash's torn line is a note, but an edit that drops the line break is not", async () => {
  const { dir, files } = await written();
  appendFileSync(files[2], '{"seq":7,"time":"20');
  expect(await verifyAudit(dir)).toMatchObject({ ok: true, notes: [{ file: files[2], line: 4 }] });
  rewrite(files[2], (text) => text.slice(0, text.lastIndexOf("\n")).replace("deny", "allow"));
  expect((await verifyAudit(dir)).problems).toMatchObject([{ file: files[2], line: 3 }]);
});

test.each<[string, (files: string[]) => void]>([
  ["Part 1 is missing", (files) => rmSync(files[0])],
  ["Part 2 is missing", (files) => rmSync(files[1])],
  ["renamed or reordered", (files) => renameSync(files[2], files[1])],
  ["does not follow", (files) => rewrite(files[0], withoutLastLine)],
  ["not by a crash", (files) => rewrite(files[0], (text) => text.slice(0, -9))],
  ["line endings", (files) => rewrite(files[0], (text) => text.replaceAll("\n", "\r\n"))],
])("damage to a series is named: %s", async (message, damage) => {
  const { dir, files } = await written();
  damage(files);
  expect((await verifyAudit(dir)).problems[0].message).toContain(message);
});

test.each([true, false])("a log hashed again without the key is refused (header changed: %s)", async (relabel) => {
  const { dir, files } = await written(HMAC_KEY);
  for (const file of files.slice(1)) rmSync(file);
  const chain = new Chain();
  rewrite(files[0], (text) =>
    (relabel ? text.replace(/"hmac-sha256","keyId":"\w+"/, '"sha256"') : text).replace(/.+/g, (line) =>
      chain.seal(line.slice(0, -75)),
    ),
  );
  expect((await verifyAudit(dir)).ok).toBe(relabel);
  expect((await verifyAudit(dir, { hmacKey: HMAC_KEY })).problems).toMatchObject([{ line: 1 }]);
});

test("a checkpoint exposes a cut tail and a deleted series", async () => {
  const { dir, files } = await written();
  const { checkpoint: against } = await verifyAudit(dir);
  expect((await verifyAudit(dir, { against })).ok).toBe(true);
  rewrite(files[2], withoutLastLine);
  expect((await verifyAudit(dir)).ok).toBe(true);
  expect((await verifyAudit(dir, { against })).problems).toMatchObject([{ line: 3, message: saying("cut off") }]);
  for (const file of files) rmSync(file);
  expect((await verifyAudit(dir, { against })).problems).toMatchObject([{ message: saying("gone") }]);
});

test("retention deletes whole days of its own config, and verify tells that from tampering", async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.parse("2026-12-01T12:00Z") });
  const dir = temporaryFolder();
  const retain = 2 * DAY_MS;
  const open = (path: string, retain?: number) => {
    const log = new AuditLog({ dir });
    log.configure({ config: { path, hash: "" }, retain });
    logCall(log);
    return log;
  };
  const [busy, idle, other] = [open("a", retain), open("a"), open("b")];
  await other.written();
  const { checkpoint: against } = await verifyAudit(dir);
  for (let day = 0; day < 8; day++) {
    vi.setSystemTime(Date.now() + DAY_MS);
    logCall(busy);
    await busy.written();
    await busy.deleteExpired();
  }
  expect(filesIn(dir)).toHaveLength(3 + 1);
  expect(await verifyAudit(dir, { against, retain })).toMatchObject({ ok: true });
  // Without a key or `retain`, a retention record could be anyone's.
  expect((await verifyAudit(dir, { against })).problems).toHaveLength(2);
  logCall(idle);
  for (const log of [busy, idle, other]) log.close();
  expect(await verifyAudit(dir)).toMatchObject({ ok: true, notes: [{ message: saying("2026-12-07T00:00") }] });
  rmSync(filesIn(dir).find((file) => file.endsWith("000007.jsonl")) as string);
  expect((await verifyAudit(dir)).problems).toMatchObject([{ message: saying("1 to 7 are missing") }]);
});

test("a record whose line break was changed is not taken for a crash's torn line", async () => {
  const { dir, files } = await written();
  rewrite(files[2], (text) => text.replace(/\n$/, "x"));
  expect((await verifyAudit(dir)).problems).toMatchObject([{ file: files[2], line: 3 }]);
  rewrite(files[2], (text) => text.replace(/x$/, "\0"));
  expect(await verifyAudit(dir)).toMatchObject({ ok: true, notes: [{ file: files[2], line: 3 }] });
});

test("a changed byte is found even where the text decodes as before", async () => {
  const dir = temporaryFolder();
  const log = new AuditLog({ dir });
  logCall(log, { tool: "\ufffd" });
  await log.written();
  log.close();
  expect((await verifyAudit(dir)).ok).toBe(true);
  const [file] = filesIn(dir);
  const bytes = readFileSync(file);
  writeFileSync(file, bytes.with(bytes.indexOf("\ufffd"), 0xf0));
  expect(readFileSync(file, "utf8")).toBe(bytes.toString());
  expect((await verifyAudit(dir)).problems).toMatchObject([{ file, line: 2, message: saying("not UTF-8") }]);
});

test.each(["version", "series", "part", "previous", "previousOpened", "configPath"])(
  "a header whose %s is an object is reported as a problem",
  async (field) => {
    const { dir, files } = await written();
    rewrite(files[1], (text) => text.replace(',"hash":', `,"${field}":{"toString":0}$&`));
    expect((await verifyAudit(dir)).problems).toMatchObject([{ file: files[1], line: 1 }]);
  },
);
