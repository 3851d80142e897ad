import { describe, expect, test } from "vitest";
import {
  eras,
  everythingServer,
  filesystemServer,
  round,
  Sandbox,
  scripted,
  serve,
  stdio,
} from "../../support/index.ts";
import { peerOf } from "../../support/peer.ts";
import { eventually, reconfigure } from "../../support/reload.ts";

const LONG = "aé漢😀".repeat(30);
const text = (value) => ({ type: "text", text: value });
const image = { type: "image", mimeType: "image/png", data: "AAAA".repeat(100) };
const cursorIn = ({ content }) => /"cursor":"(.+?)"/.exec(content.at(-1).text)?.[1];

const outputSchema = { type: "object", properties: { all: { type: "string" } }, required: ["all"] };
const mixed = { content: [text("one"), text(LONG), image, text("last")], structuredContent: { all: LONG } };
const tools = [
  { name: "long", does: { text: LONG } },
  { name: "exact", does: { text: "x".repeat(25) } },
  { name: "secret", does: { text: `${"x".repeat(20)}EMP-123456${"y".repeat(40)}` } },
  { name: "mixed", inputSchema: { type: "object" }, outputSchema, does: { result: mixed } },
];
const keys = ["ann", "bob"].map((name) => ({ name, key: `${name}-0123456789abcdef0123` }));
const [ann, bob] = keys.map(({ key }) => key);
const configWith = (more = {}, own = {}) => ({
  servers: { s: { ...scripted({ tools }).entry, ...own } },
  defaults: { maxResultSize: "25B" },
  ...more,
});

async function rest(peer, first) {
  const pages: string[] = [];
  for (let cursor = cursorIn(first); cursor;) {
    const page = await peer.call("read_result", { cursor });
    pages.push(page.content[0].text);
    cursor = cursorIn(page);
  }
  return pages;
}

async function served(config) {
  const gateway = await serve({ ...config, auth: { keys } });
  const call = async (key, name, args = {}) =>
    (await round(gateway, "tools/call", { name, arguments: args }, { key })).result;
  return { gateway, call, read: (key, first) => call(key, "read_result", { cursor: cursorIn(first) }) };
}

describe.each(eras)("maxResultSize, with a %s client", (era) => {
  test("cuts between characters, and the pages add up to the whole", async () => {
    const peer = await peerOf(era, stdio(configWith()));
    expect(await peer.list("tools")).toContain("read_result");
    const first = await peer.call("s__long", {});
    const pages = [first.content[0].text, ...(await rest(peer, first))];
    expect(pages.join("")).toBe(LONG);
    expect(pages.filter((page) => !page.isWellFormed() || Buffer.byteLength(page) > 25)).toEqual([]);
    expect((await peer.call("s__exact", {})).content).toEqual([text("x".repeat(25))]);
  });

  test("leaves images whole, and loses no structured content", async () => {
    const peer = await peerOf(era, stdio(configWith()));
    await peer.list("tools");
    const first = await peer.call("s__mixed", {});
    expect(first.structuredContent).toEqual({ all: expect.stringContaining("Cut by") });
    expect(first.content).toEqual([text("one"), text("aé漢😀aé漢😀a"), image, text(expect.stringContaining("Cut by"))]);
    expect(first.content[1].text + (await rest(peer, first)).join("")).toBe(`${LONG}\nlast\n${LONG}`);
  });

  test("cuts after redaction, and through call_tool", async () => {
    const policy = { redactResults: [{ pattern: "EMP-\\d{6}" }] };
    const peer = await peerOf(era, stdio(configWith({ policy, discovery: "search" })));
    const first = await peer.call("call_tool", { name: "s__secret" });
    expect(first.content[0].text + (await rest(peer, first)).join("")).toMatch(/^x{20}\[.*\]y{40}$/);
  });
});

test("the command shows the cut, and no cursor that would die with it", async () => {
  const { stdout } = await new Sandbox(configWith()).run("call", "s__long");
  expect(stdout).toMatch(/Cut by the gateway.*A client could read on with read_result\.\]/);
});

test("it is off by default, and a tool's own setting wins", async () => {
  const off = await peerOf("legacy", stdio(configWith({ defaults: {} })));
  expect(await off.list("tools")).not.toContain("read_result");
  const roomy = await peerOf("legacy", stdio(configWith({}, { tools: { long: { maxResultSize: "1KB" } } })));
  for (const peer of [off, roomy]) expect((await peer.call("s__long", {})).content).toEqual([text(LONG)]);
});

test("only the caller can read on, and only while it may use the tool", async () => {
  const { gateway, call, read } = await served(configWith());
  const first = await call(ann, "s__long");
  expect(await read(bob, first)).toEqual(await call(bob, "read_result", { cursor: "none.1" }));
  expect((await read(ann, first)).isError).toBeUndefined();
  await reconfigure(gateway.sandbox, configWith({ auth: { keys } }, { denyTools: ["long"] }));
  expect((await read(ann, first)).isError).toBe(true);
});

test("the rest expires", async () => {
  const { call, read } = await served(configWith({ limits: { keptResultTime: "5ms" } }));
  const first = await call(ann, "s__long");
  await eventually(async () => (await read(ann, first)).isError).toBe(true);
});

test("when memory is full, the caller who holds most loses its oldest", async () => {
  const { call, read } = await served(configWith({ limits: { keptResults: "4500B" } }));
  const cut = [];
  for (const key of [bob, ann, ann, ann]) cut.push([key, await call(key, "s__long")]);
  const lost = await Promise.all(cut.map(async ([key, first]) => (await read(key, first)).isError === true));
  expect(lost).toEqual([false, true, false, false]);
});

test("a result that cannot be kept says so", async () => {
  const { call } = await served(configWith({ limits: { keptResults: "100B" } }));
  expect((await call(ann, "s__long")).content.at(-1).text).toContain("too large to keep (limits.keptResults)");
});

test("the filesystem server's copy of the text in structuredContent is cut too, and the SDK accepts it", async () => {
  const sandbox = new Sandbox();
  const path = sandbox.write("long.txt", LONG);
  const client = await stdio(configWith({ servers: { f: filesystemServer(sandbox.dir) } })).connect();
  await client.listTools();
  const first = await client.callTool({ name: "f__read_text_file", arguments: { path } });
  expect(cursorIn(first)).toBeDefined();
  expect(first.structuredContent).toEqual({ content: first.content.map((block) => block.text).join("\n") });
});

test.each([
  { properties: { all: { type: "string", minLength: 100 } } },
  { properties: { all: { type: "string" } }, allOf: [{ properties: { all: { const: LONG } } }] },
  { additionalProperties: { type: "string", pattern: "😀$" } },
])("a tool is listed without an output schema that might refuse a cut result: %#", async (schema) => {
  const result = { content: [text(LONG)], structuredContent: { all: LONG } };
  const tool = { name: "t", inputSchema: { type: "object" }, outputSchema: { type: "object", ...schema } };
  const server = scripted({ tools: [{ ...tool, does: { result } }] });
  const client = await stdio(configWith({ servers: { s: server.entry } })).connect();
  expect((await client.listTools()).tools.find(({ name }) => name === "s__t")).not.toHaveProperty("outputSchema");
  expect((await client.callTool({ name: "s__t" })).structuredContent).toEqual({
    all: expect.stringContaining("Cut by"),
  });
});

test("FastMCP's wrapped string is cut in both places, and keeps its schema", async () => {
  const properties = { result: { title: "Result", type: "string" } };
  const schema = { type: "object", properties, required: ["result"], "x-fastmcp-wrap-result": true };
  const result = { content: [text("x".repeat(1e6))], structuredContent: { result: "x".repeat(1e6) } };
  const server = scripted({
    tools: [{ name: "t", inputSchema: { type: "object" }, outputSchema: schema, does: { result } }],
  });
  const client = await stdio(configWith({ servers: { s: server.entry } })).connect();
  expect((await client.listTools()).tools.find(({ name }) => name === "s__t").outputSchema).toEqual(schema);
  expect(JSON.stringify(await client.callTool({ name: "s__t" })).length).toBeLessThan(1000);
});

const rows = { rows: Array.from({ length: 9 }, (_, id) => ({ id })) };
test.each([
  ["no text", [], JSON.stringify(rows)],
  ["a summary", [text("9 rows")], `9 rows\n${JSON.stringify(rows)}`],
  ["the same JSON", [text(JSON.stringify(rows, null, 1))], JSON.stringify(rows, null, 1)],
  ["its one member's JSON", [text(JSON.stringify(rows.rows))], JSON.stringify(rows.rows)],
])("structured data past the size goes once, as cut text, beside %s", async (_, content, whole) => {
  const tool = { name: "t", inputSchema: { type: "object" }, outputSchema: { type: "object", required: ["rows"] } };
  const server = scripted({ tools: [{ ...tool, does: { result: { content, structuredContent: rows } } }] });
  const peer = await peerOf("legacy", stdio(configWith({ servers: { s: server.entry } })));
  await peer.list("tools");
  const first = await peer.call("s__t", {});
  expect(first).not.toHaveProperty("structuredContent");
  const start = first.content.slice(0, -1).map((block) => block.text);
  expect(start.join("\n") + (await rest(peer, first)).join("")).toBe(whole);
});

test("a task's result is cut, and can be read on", async () => {
  const gateway = stdio({ servers: { e: { ...everythingServer(), maxResultSize: "200B" } } });
  const client = await gateway.raw();
  const start = { name: "e__simulate-research-query", arguments: { topic: "x" }, task: {} };
  const { taskId } = (await client.request("tools/call", start)).result.task;
  const { result } = await client.request("tasks/result", { taskId });
  expect(Buffer.byteLength(result.content[0].text)).toBeLessThanOrEqual(200);
  const next = await client.request("tools/call", { name: "read_result", arguments: { cursor: cursorIn(result) } });
  expect(next.result.isError).toBeUndefined();
});

test("a member's name stays text when its copy is cut", async () => {
  const key = 'a":1,"b';
  const schema = { type: "object", properties: { [key]: { type: "string" } } };
  const result = { content: [text(LONG)], structuredContent: { [key]: LONG, size: 7 } };
  const server = scripted({
    tools: [{ name: "t", inputSchema: { type: "object" }, outputSchema: schema, does: { result } }],
  });
  const peer = await peerOf("legacy", stdio(configWith({ servers: { s: server.entry } })));
  expect((await peer.call("s__t", {})).structuredContent).toEqual({
    [key]: expect.stringContaining("Cut by"),
    size: 7,
  });
});
