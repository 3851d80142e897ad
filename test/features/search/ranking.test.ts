import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { blend } from "../../../src/features/search/ranking/blend.ts";
import { SearchIndex } from "../../../src/features/search/ranking/index.ts";
import { inEnglish } from "../../../src/features/search/ranking/lexicon.ts";
import { Json } from "../../../src/json/json.ts";

const tool = (server: string, name: string, description: unknown, more = {}) => ({
  name,
  server,
  exposed: `${server}__${name}`,
  definition: Json.of({ name, description, ...more }),
});
const tools = [
  tool("disk", "read_file", "Returns the contents of a file."),
  tool("disk", "delete_file", "Deletes a file."),
  tool("disk", "make_directory", "Creates a directory."),
  tool("cloud", "readFile", "Reads an object from a bucket."),
  tool("cloud", "listDNSRecords", ""),
  tool("cloud", "rollout", "Starts a deployment."),
  tool("office", "send_email", "Sends an email to a recipient."),
  tool("office", "new_event", "Adds an event to the calendar."),
  tool("office", "headlines", "Today's news."),
  tool("office", "op7", undefined, { title: "Café orders" }),
  tool("lab", "measure", "Takes a reading.", { inputSchema: { properties: { sensor: { enum: ["humidity"] } } } }),
  tool("web", "open", "Loads a URL."),
  tool("cn", "tq", "查询城市的天气预报"),
  tool("cn", "kd", "根据单号追踪包裹"),
  { ...tool("vault", "peek", "Shows an entry."), serverDescription: "Wine cellar" },
];
const index = await SearchIndex.build(tools);
const find = (query: string, options = {}, from = index) =>
  from.search(query, { limit: 5, ...options }).map(({ exposed }) => exposed);

describe("the best match comes first", () => {
  test.each([
    ["plain language", "could you please send my boss an email?", "office__send_email"],
    ["camelCase with an acronym", "dns record", "cloud__listDNSRecords"],
    ["word forms", "deleting files", "disk__delete_file"],
    ["word forms that Porter's rules part", "deploy", "cloud__rollout"],
    ["irregular forms", "sent", "office__send_email"],
    ["synonyms", "new folder", "disk__make_directory"],
    ["synonyms for every word", "erase a document", "disk__delete_file"],
    ["a word on the same subject", "inbox", "office__send_email"],
    ["a wrong letter", "calender", "office__new_event"],
    ["swapped letters", "emial", "office__send_email"],
    ["the start of a word", "humid", "lab__measure"],
    ["a title, without its accent", "cafe", "office__op7"],
    ["a server's description", "wine", "vault__peek"],
    ["a URL", "https://example.com/send/email", "web__open"],
    ["a path", "delete /calendar/new_event.txt", "disk__delete_file"],
    ["Chinese for Chinese", "我的包裹在哪里", "cn__kd"],
    ["English for Chinese", "will it rain tomorrow", "cn__tq"],
    ["Chinese for English", "删除文件", "disk__delete_file"],
    ["an exact name", "readFile", "cloud__readFile"],
    ["another spelling's exact name", "read_file", "disk__read_file"],
    ["an exposed name", "cloud__readFile", "cloud__readFile"],
  ])("%s", (_, query, best) => expect(find(query)[0]).toBe(best));
});

test("a query that matches nothing finds nothing", () => {
  for (const query of ["", " ?! ", "the of", "xylophone", "__proto__"]) expect(find(query)).toEqual([]);
});

test("news is not the plural of new", () => expect(find("news")).toEqual(["office__headlines"]));

test("the limit applies after the server is chosen", () => {
  expect(find("read_file", { server: "cloud", limit: 1 })).toEqual(["cloud__readFile"]);
});

test("a name that the query covers beats one that says more", async () => {
  const two = await SearchIndex.build([tool("x", "list_user_sessions", ""), tool("x", "list_users", "")]);
  expect(find("list the users please", {}, two)[0]).toBe("x__list_users");
});

test("repeating a word or listing its synonyms gains nothing", async () => {
  const stuffed = await SearchIndex.build([
    tool("x", "one", "delete file"),
    tool("x", "two", "delete file ".repeat(100)),
    tool("x", "three", "delete remove erase destroy file document"),
  ]);
  expect(find("delete file", {}, stuffed)).toEqual(["x__one", "x__two", "x__three"]);
});

test("a tool that mentions everything loses to the one that does the job", async () => {
  const everything = tools.map(({ definition }) => definition.text).join(" ");
  const stuffed = await SearchIndex.build([tool("spam", everything, everything), ...tools]);
  expect(find("send an email", {}, stuffed)[0]).toBe("office__send_email");
  expect(find("delete a file", {}, stuffed)[0]).toBe("disk__delete_file");
});

test("only the start of a huge query or description is read", async () => {
  const filler = "aB".repeat(2e6);
  const huge = await SearchIndex.build([tool("x", "big", `walrus ${filler} penguin`)]);
  expect(find(`walrus ${filler}`, {}, huge)).toEqual(["x__big"]);
  expect(find(`${"z ".repeat(2e6)} walrus`, {}, huge)).toEqual([]);
  expect(find("penguin", {}, huge)).toEqual([]);
});

test("other work goes on while a large index is built", async () => {
  let ran = false;
  setImmediate(() => (ran = true));
  await SearchIndex.build(Array.from({ length: 5000 }, (_, n) => tool("x", `tool_${n}`, `Handles case ${n}.`)));
  expect(ran).toBe(true);
});

test("any definition is found by its name, and a shorter list of results begins a longer one", async () => {
  const property = fc.property(fc.jsonValue(), fc.string({ unit: "binary" }), async (value, text) => {
    const odd = await SearchIndex.build([...tools, tool("odd", "it", value, { title: text, inputSchema: value })]);
    expect(find("odd__it", {}, odd)[0]).toBe("odd__it");
    expect(find(`file ${text}`, { limit: 2 }, odd)).toEqual(find(`file ${text}`, {}, odd).slice(0, 2));
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

describe("with a model's cosines", () => {
  const cosines = (given: Record<string, number>, usual = 0.1) =>
    Float64Array.from(tools, ({ exposed }, at) => given[exposed] ?? usual + at / 1000);
  const blended = (query: string, given: Float64Array) =>
    index.search(query, { limit: 5 }, given).map(({ exposed }) => exposed);

  test("a clear winner by meaning beats a passing match of words", () => {
    const given = cosines({ disk__make_directory: 0.9, cloud__readFile: 0.1 });
    expect(blended("mkdir for a file", given)[0]).toBe("disk__make_directory");
  });

  test("the order does not depend on how widely a model spreads its cosines", () => {
    const spread = fc.array(fc.integer({ min: 1, max: 1024 }), { minLength: tools.length, maxLength: tools.length });
    const property = fc.property(spread, (some) => {
      const wide = Float64Array.from(some, (each, at) => each / 1024 + at / 1e6);
      const narrow = wide.map((cosine) => 0.75 + cosine / 8);
      expect(blended("read a file", narrow)).toEqual(blended("read a file", wide));
    });
    fc.assert(property, { seed: 1, numRuns: 50 });
  });

  test("equal cosines leave the order to the words", () => {
    const byWords = Float64Array.of(0, 9.9, 10);
    for (let cosine = -1; cosine <= 1; cosine += 0.01) {
      const [none, good, best] = blend(byWords, new Float64Array(3).fill(cosine));
      expect(none < good && good < best, `${cosine}`).toBe(true);
    }
  });

  test("a tool that has no vector yet is found by its words, and only by them", () => {
    const given = cosines({ vault__peek: 0.8, web__open: 0.9 }, Number.NaN);
    expect(blended("inbox", given)).toEqual(["office__send_email", "web__open", "vault__peek"]);
  });
});

test("a model is given Chinese in English, and Japanese as it is", () => {
  expect(inEnglish("为指定订单办理退款")).toBe("order refund");
  expect(inEnglish("顧客の請求書を取得します")).toBe("顧客の請求書を取得します");
});
