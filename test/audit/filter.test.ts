import { statSync } from "node:fs";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { type Filter, selectionFor } from "../../src/audit/filter.ts";
import { AuditLog } from "../../src/audit/log.ts";
import { type Entry, readAudit } from "../../src/audit/reader.ts";
import { filesIn, logCall, logResult } from "../support/audit.ts";
import { temporaryFolder } from "../support/index.ts";

const PIECES = [...'aAb/\\"_.( é\u212a\n\u0001\u2028😀', "\ud83d", "__", "\\u0041", "\\/"];
const name = fc.string({ unit: fc.constantFrom(...PIECES), minLength: 1, maxLength: 3 });
const call = fc.record({ who: name, server: name, tool: name, mark: name, denied: fc.boolean(), lasts: fc.nat(400) });

const brief = ({ record, result }: Entry) => `${record.seq} ${result?.seq}`;

test("a filter finds what a reading of every record finds, whatever the names and wherever blocks and files end", async () => {
  const dir = temporaryFolder();
  const log = new AuditLog({ dir });
  log.configure({ rotateSize: 1_200_000 });
  const calls = await fc.sample(call, { seed: 22, numRuns: 600 });
  const ending = new Map<number, number[]>();
  for (const [at, { who, server, tool, mark, denied, lasts }] of calls.entries()) {
    // Long records, so that the end of a block falls inside one that is searched for.
    const fields = `,"padding":"${"é".repeat(1500)}"`;
    const decision = denied ? "deny" : "allow";
    const seq = logCall(log, { caller: `key:${who}`, server, tool, marks: [mark], decision, fields });
    if (!denied) ending.getOrInsert(at + lasts, []).push(seq);
    for (const ended of ending.get(at) ?? []) logResult(log, ended);
    if (at % 20 === 0) await log.written();
  }
  log.close();
  expect(filesIn(dir).map((path) => statSync(path).size > 2 ** 20)).toEqual([true, false]);
  const everything = await Array.fromAsync(readAudit(dir));

  const filters = fc
    .tuple(fc.constantFrom(...calls), fc.nat(8), fc.nat(3))
    .chain(([{ who, server, tool, mark }, at, cut]) => {
      const starred = (text: string) => (cut === 3 ? text : `${text.slice(0, at)}*${text.slice(at + cut)}`);
      return fc.constantFrom<Filter>(
        { who: starred(who) },
        { who: starred(`key:${who}`) },
        { server: starred(server), mark: starred(mark) },
        { tool: starred(tool) },
        { tool: starred(`${server}/${tool}`) },
        { tool: starred(`${server}__${tool}`) },
      );
    });
  const broad: Filter[] = [{ who: "key:*" }, { decision: "allow" }];
  let found = 0;
  for (const filter of [...broad, ...(await fc.sample(filters, { seed: 22, numRuns: 40 }))]) {
    const selection = selectionFor(filter);
    const expected = everything.filter(({ record }) => selection.matches(record)).map(brief);
    if (expected.length > 0) found++;
    for (const newestFirst of [false, true]) {
      const entries = await Array.fromAsync(readAudit(dir, { ...selection, newestFirst }), brief);
      expect(newestFirst ? entries.reverse() : entries, JSON.stringify(filter)).toEqual(expected);
    }
  }
  expect(found).toBeGreaterThan(35);
});
