import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { AuditLog } from "../../src/audit/log.ts";
import { verifyAudit } from "../../src/audit/verify.ts";
import { checkPart } from "../../src/audit/verify-part.ts";
import { pruneCache } from "../../src/upstream/lists/cached-lists.ts";
import { DAY_MS } from "../../src/util/duration.ts";
import { filesIn, logCall } from "../support/audit.ts";
import { temporaryFolder } from "../support/index.ts";

// At noon, so that no test straddles the end of a day.
beforeEach(() => void vi.useFakeTimers({ toFake: ["Date"], now: new Date().setUTCHours(12) }));
afterEach(() => void vi.useRealTimers());

const pass = (days: number) => vi.setSystemTime(Date.now() + days * DAY_MS);
const opened = (dir: string, days?: number) => {
  const log = new AuditLog({ dir });
  log.configure({ config: { path: "a", hash: "" }, retain: days && days * DAY_MS });
  return log;
};
async function use(log: AuditLog) {
  logCall(log);
  await log.written();
  await log.deleteExpired();
}
/** One run of a gateway. Returns the file that it wrote. */
async function run(dir: string, days?: number) {
  const before = filesIn(dir);
  const log = opened(dir, days);
  await use(log);
  log.close();
  return filesIn(dir).find((file) => !before.includes(file)) as string;
}

test("a clock that jumps a year ahead deletes nothing, and files then expire as time passes", async () => {
  const dir = temporaryFolder();
  const log = opened(dir, 3);
  await use(log);
  const [first = ""] = filesIn(dir);
  pass(365);
  const kept: boolean[] = [];
  for (let day = 0; day < 5; day++) {
    await use(log);
    kept.push(existsSync(first));
    pass(1);
  }
  log.close();
  expect(kept).toEqual([true, true, true, false, false]);
  expect((await verifyAudit(dir)).ok).toBe(true);
});

test.each([
  ["its clock file", () => {}],
  ["no clock file", (path: string) => rmSync(path)],
  ["a damaged clock file", (path: string) => writeFileSync(path, "{")],
])("a jump between runs deletes nothing in any later run, with %s", async (_, change) => {
  const dir = temporaryFolder();
  const first = await run(dir, 90);
  change(join(dir, "clock.json"));
  pass(365);
  for (let runs = 0; runs < 3; runs++) await run(dir, 90);
  expect(existsSync(first)).toBe(true);
});

test("what was written while the clock was a year behind is kept when it is set right", async () => {
  const dir = temporaryFolder();
  const files = [await run(dir, 90)];
  for (const days of [-365, 365, 1]) {
    pass(days);
    files.push(await run(dir, 90));
  }
  expect(filesIn(dir)).toEqual(files.sort());
});

test("a jump that is taken back does not hold retention up", async () => {
  const dir = temporaryFolder();
  const first = await run(dir, 1);
  for (const days of [365, -365, 1, 1]) {
    pass(days);
    await run(dir, 1);
  }
  expect(existsSync(first)).toBe(false);
});

test("setting retain on a log that is in use deletes its old days at once", async () => {
  const dir = temporaryFolder();
  const old = await run(dir);
  pass(200);
  const recent = await run(dir);
  pass(3);
  await run(dir, 90);
  expect([old, recent].map(existsSync)).toEqual([false, true]);
});

test("cached lists outlast a jump too", async () => {
  const folder = join(temporaryFolder(), "cache");
  mkdirSync(folder);
  writeFileSync(join(folder, "a.json"), "{}");
  pass(365);
  await pruneCache(folder);
  expect(existsSync(join(folder, "a.json"))).toBe(true);
});

test("a file that is deleted during a check is a fault only if retention did not delete it", async () => {
  const dir = temporaryFolder();
  const log = opened(dir, 1);
  for (let day = 0; day < 2; day++) {
    await use(log);
    pass(1);
  }
  logCall(log);
  await log.written();
  const verifyDuring = (deletion: () => unknown) =>
    verifyAudit(dir, {
      async check(...args) {
        await deletion();
        return checkPart(...args);
      },
    });
  expect(await verifyDuring(() => log.deleteExpired())).toMatchObject({ problems: [], files: 2 });
  const [kept = ""] = filesIn(dir);
  const { problems } = await verifyDuring(() => rmSync(kept, { force: true }));
  expect(problems).toMatchObject([{ message: expect.stringContaining("no retention record says why") }]);
  log.close();
});
