import { expect, test } from "vitest";
import { ActivityFeed, activityQuery } from "../../src/admin/activity.ts";
import { AuditScope } from "../../src/admin/audit-scope.ts";
import type { ActivityQuery, ActivityRow } from "../../src/admin/model.ts";
import { type Filter, selectionFor } from "../../src/audit/filter.ts";
import { AuditLog } from "../../src/audit/log.ts";
import { readAudit } from "../../src/audit/reader.ts";
import { filesIn, logCall, logResult, rewrite } from "../support/audit.ts";
import { defer, temporaryFolder } from "../support/index.ts";

function logIn(dir: string, path = "/own.yaml") {
  const log = new AuditLog({ dir });
  log.configure({ config: { path, hash: "" }, rotateSize: 1_500_000 });
  defer(() => log.close());
  return log;
}

/** A thousand calls fill about half a megabyte. */
async function pass(log: AuditLog, calls: number) {
  for (let at = 1; at <= calls; at++) {
    logResult(log, logCall(log));
    if (at % 500 === 0) await log.written();
  }
  await log.written();
}

function feedOf(dir: string) {
  const feed = new ActivityFeed(new AuditScope({ dirs: async () => [dir], config: "/own.yaml" }));
  const read = (query: ActivityQuery) => feed.read(activityQuery.parse(query));
  const all = async (query: ActivityQuery) => {
    const rows: ActivityRow[] = [];
    for (let before: string | null | undefined; before !== null;) {
      const page = await read({ ...query, before });
      rows.push(...page.rows);
      before = page.older;
    }
    return rows;
  };
  return { read, all };
}

test("a search finds, however far back, what a reading of every record finds", async () => {
  const dir = temporaryFolder();
  const [log, other] = [logIn(dir), logIn(dir)];
  const long = logCall(log, { caller: "key:ann", server: "bank", tool: "read" });
  logCall(other, { caller: "key:anna", server: "bank_", tool: "_read", decision: "deny" });
  logCall(log, { caller: 'user:Zoë "z"', server: "bank", tool: "a/b\\c" });
  await pass(log, 7000);
  log.event("approval", { action: "denied", caller: "key:bob", approver: "key:ann", reason: "Trop TÔT" });
  logResult(log, long, "timeout");
  await Promise.all([pass(log, 1000), other.written()]);

  const { all } = feedOf(dir);
  const everything = await Array.fromAsync(readAudit(dir));
  const cases: [Filter, number][] = [
    [{ who: "key:ann" }, 2],
    [{ who: "ann*" }, 3],
    [{ who: 'Zoë "z"' }, 1],
    [{ tool: "bank/read" }, 1],
    [{ tool: "bank____read" }, 1],
    [{ tool: "*a/b\\c" }, 1],
    [{ server: "bank", since: "1h" }, 2],
    [{ server: "bank", until: "1h" }, 0],
    [{ server: "files" }, 8000],
  ];
  const brief = ({ series, record, result }: (typeof everything)[number]) =>
    `${series}:${record.seq} ${result?.outcome}`;
  for (const [filter, count] of cases) {
    const selection = selectionFor(filter);
    const expected = everything.filter(({ record }) => !filter.until && selection.matches(record)).map(brief);
    expect(expected, JSON.stringify(filter)).toHaveLength(count);
    expect((await Array.fromAsync(readAudit(dir, selection))).map(brief).sort()).toEqual(expected.sort());
    const rows = await all({ ...filter, caller: filter.who, limit: 500 });
    expect(rows.map(({ id, result = "{}" }) => `${id} ${JSON.parse(result).outcome}`).sort()).toEqual(expected);
  }
  expect(await all({ ending: "timeout" })).toMatchObject([{ caller: "key:ann" }]);
  expect(await all({ ending: "denied" })).toMatchObject([{ caller: "key:anna" }]);
  expect(await all({ ending: "event", text: "trop tôt" })).toMatchObject([{ action: "denied", by: "key:ann" }]);
});

test("a page says how far back it has looked, and a wrong time is refused", async () => {
  const dir = temporaryFolder();
  await pass(logIn(dir), 3);
  const { read } = feedOf(dir);
  const page = await read({ limit: 2 });
  expect(page.searchedTo).toBe(page.rows[1]?.time);
  await expect(read({ since: "soon" })).rejects.toMatchObject({ status: 400 });
});

test("the tail gives a long call its result, however many calls have passed", async () => {
  const dir = temporaryFolder();
  const log = logIn(dir);
  const long = logCall(log, { tool: "slow" });
  await pass(log, 4000);
  const after = Date.now() + 1;
  await expect.poll(Date.now).toBeGreaterThan(after);
  logResult(log, long, "timeout");
  log.close();
  for (const filter of [{}, { tool: "slow" }, { ending: "timeout" as const }])
    expect(await feedOf(dir).all({ ...filter, after: String(after) })).toMatchObject([{ ending: "timeout" }]);
});

test.each([
  ["own.yaml", "other.yaml"],
  ['"version":1', '"version":7'],
  ['{"seq":0', "seq"],
])("a header in which %s became %s does not hide its run, and another config's stays hidden", async (was, now) => {
  const dir = temporaryFolder();
  await pass(logIn(dir), 1);
  rewrite(filesIn(dir)[0] as string, (text) => text.replace(was, now));
  await pass(logIn(dir, "/other.yaml"), 2);
  expect(await feedOf(dir).all({})).toHaveLength(1);
});
