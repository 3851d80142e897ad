import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readableDiff } from "../../src/json/diff.ts";

const changes = (from: unknown, to: unknown) =>
  readableDiff([JSON.stringify(from)], [JSON.stringify(to)]).flatMap((hunk) => ("same" in hunk ? [] : hunk));
const marked = (from: unknown, to: unknown) =>
  changes(from, to).flatMap(({ words }) => words.flatMap(({ sign, text }) => (sign ? sign + text : [])));

test("only the changed words are marked, however far apart", () => {
  const tool = (verb: string, most: number) => ({ description: `It ${verb} a file.`, a: 1, b: 2, c: 3, most });
  expect(marked(tool("reads", 1), tool("mails", 2))).toEqual(["-reads", "+mails", "-1", "+2"]);
  expect(marked("a b", "a\u200b b")).toEqual(["+\\u200b"]);
  expect(marked("读取一个文件", "删除一个文件")).toEqual(["-读取", "+删除"]);
});

test("the words of a change spell both of its sides", () => {
  const property = fc.property(fc.jsonValue(), fc.jsonValue(), (from, to) => {
    for (const { removed, added, words } of changes(from, to).filter(({ words }) => words.length > 0)) {
      const without = (other: string) => words.map(({ sign, text }) => (sign === other ? "" : text)).join("");
      expect([without("+"), without("-")]).toEqual([removed, added]);
    }
  });
  fc.assert(property, { seed: 22 });
});

test("a text that is rewritten whole is shown whole", () => {
  const text = (word: string) => Array.from({ length: 20_000 }, (_, at) => word + at).join(" ");
  expect(changes(text("a"), text("b"))).toEqual([{ removed: `"${text("a")}"`, added: `"${text("b")}"`, words: [] }]);
});
