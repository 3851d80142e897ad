import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { getPriority } from "node:os";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { signatureOf } from "../../../src/features/search/scripts/signature.ts";
import { parseExactly } from "../../../src/json/exact-integers.ts";
import { loadConfig } from "../../../src/runtime/config.ts";
import { caller } from "../../support/approvals.ts";
import { eras, eventually, Sandbox, scripted, serve, stdio, textOf } from "../../support/index.ts";
import { peerOf } from "../../support/peer.ts";

const installed = (path: string) => fileURLToPath(new URL(`../../../node_modules/${path}`, import.meta.url));

function setUp(more = {}, own = {}) {
  const outputSchema = { type: "object", properties: { size: { type: "integer" } } };
  const special = [
    { name: "ask", does: { elicit: 2 } },
    { name: "hang", does: { until: "a-file-that-never-comes" } },
    { name: "measure", outputSchema },
  ];
  const server = scripted({ name: "s", tools: ["read", "remove", "secret", "with-dash", ...special] });
  const servers = { s: { ...server.entry, denyTools: ["secret"], ...own } };
  return { server, config: { servers, discovery: "code", ...more } };
}

async function runner(more = {}, own = {}) {
  const { server, config } = setUp(more, own);
  const peer = await peerOf("legacy", stdio(config));
  return { server, peer, run: async (code: string) => textOf(await peer.call("run_code", { code })) };
}

describe.each(eras)("code mode, with a %s client", (era) => {
  test("a profile lists two tools, and search gives signatures", async () => {
    const gateway = await serve(setUp({ discovery: "list", profiles: { p: { discovery: "code" } } }).config);
    expect(await (await caller(era, gateway))("s__read", {})).toBe("s:read");
    const peer = await peerOf(era, stdio(setUp().config));
    expect((await peer.client.listTools()).tools.map(({ name }) => name)).toEqual(["search_tools", "run_code"]);
    expect(textOf(await peer.call("search_tools", { query: "read" }))).toMatch(/s__read\(args.*Promise<ToolResult/);
  });

  test("calls are confirmed, limited and audited, and the script runs once", async () => {
    const rules = [{ name: "careful", effect: "confirm", tools: ["s/remove"] }];
    const { server, config } = setUp({ policy: { rules, rateLimits: [{ tools: ["s/read"], rate: "1/h" }] } });
    const gateway = await serve(config);
    const use = await caller(era, gateway, { answer: (message) => (message.includes("keep") ? "decline" : "accept") });
    const code = `await tools.s__read();
      await Promise.all([tools.s__remove({ path: "a" }), tools.s__remove({ path: "b" })]);
      const why = (call) => call.catch((error) => error.message);
      return [await why(tools.s__remove({ path: "keep" })), await why(tools.s__read()), await why(tools.s__secret())];`;
    expect(await use("run_code", { code })).toMatch(/did not confirm.*limit.*Unknown tool/i);
    expect(server.received("tools/call")).toHaveLength(3);
    await eventually(() => gateway.sandbox.auditedCalls().length).toBe(7);
    const [script, ...children] = gateway.sandbox.auditedCalls();
    expect(script.tool).toBe("run_code");
    expect(children.map((child) => child.script)).toEqual(Array(6).fill(script.seq));
  });

  test("over HTTP, cancelling ends a script and its open call", async () => {
    const { server, config } = setUp({ limits: { scriptTime: "1h", scripts: 1 } });
    const peer = await peerOf(era, await serve(config));
    const cancel = new AbortController();
    const spinning = peer.call("run_code", { code: "tools.s__hang(); for (;;);" }, { signal: cancel.signal });
    await eventually(() => server.received("tools/call").length).toBe(1);
    cancel.abort();
    await expect(spinning).rejects.toThrow();
    await eventually(() => server.received("notifications/cancelled").length).toBe(1);
    expect(textOf(await peer.call("run_code", { code: "return 1" }))).toBe("1");
  });

  test("a server's question reaches the client", async () => {
    const { server, config } = setUp();
    const peer = await peerOf(era, stdio(config));
    const code = 'await tools.s__read(); return tools.s__ask({ tag: "Say Bo" })';
    expect(textOf(await peer.call("run_code", { code }))).toContain("Bo");
    expect(server.received("tools/call")).toHaveLength(2);
  });
});

test("a script gets whole results, in a fresh context with nothing but tools", async () => {
  const { run } = await runner();
  expect(await run('globalThis.kept = 1; return (await tools["s__with-dash"]()).content[0].text')).toBe("s:with-dash");
  expect(await run("return [typeof kept, typeof process, typeof require, typeof fetch].join()")).toMatch(
    /^(undefined,?){4}$/,
  );
  expect(await run('return "a\\0é😀" // end')).toBe("a\0é😀");
  expect(await run("return (await Promise.all(Array.from({ length: 50 }, () => tools.s__read()))).length")).toBe("50");
  expect(await run('await import("node:fs")')).toMatch(/^The script failed/);
  expect(await run("await tools.run_code({ code: '1' })")).toContain("cannot run another");
  expect(await run("await tools.s__read(5)")).toContain("must be one object");
});

const READ = "(await tools.s__read()).content[0].text";

test("a script runs in the forms that models write", async () => {
  const { run, server } = await runner();
  const forms = [
    `\`\`\`js\nreturn ${READ};\n\`\`\`\n`,
    `async () => {\n  return ${READ};\n};`,
    `async function main() { return ${READ}; }`,
    `async function main() { return ${READ}; }\nmain();`,
    `(async () => ${READ})();`,
    `interface Row { text: string }\nconst row: Row = { text: ${READ}! as string };\nreturn row.text;`,
    `async function read(not) { return not ?? ${READ}; }\n\n(async () => read())();`,
    `async function read() { return ${READ}; }\n[1].map(read)[0]`,
    `async function main(prefix = "") { return prefix + ${READ}; }`,
    `return [...new Set<string>([${READ}])][0];`,
    `with ({ text: "f<T>()" }) return ${READ};`,
    READ,
  ];
  for (const code of forms) expect(await run(code), code).toBe("s:read");
  expect(server.received("tools/call")).toHaveLength(forms.length);
});

test("what a script meant to show is not lost", async () => {
  const { run } = await runner();
  expect(await run(`const text = ${READ};\ntext`)).toMatch(/^s:read\s*The script has no "return"/);
  expect(await run(`const text = ${READ};`)).toMatch(/^The script returned nothing.*s__read: ok/s);
  expect(await run('console.log("a", { b: 1 }); console.error(new Error("c"))')).toBe('Logged:\na {"b":1}\nError: c');
  expect(await run('console.log("before"); null.x')).toMatch(/TypeError.*Logged:\nbefore$/s);
  expect(await run('for (let i = 0; i < 1e4; i++) console.log("long")')).toMatch(/^Logged \(only.{10000,10100}$/s);
  expect(await run('return [new Map([["a", 1]]), new Set([2]), new Error("c")]')).toBe('[{"a":1},[2],{"message":"c"}]');
  expect(await run("tools.s__hang(); return 1")).toMatch(/without awaiting.*s__hang: cancelled/s);
});

test("a failure gives the line that the model wrote, or says that it may be further on", async () => {
  const { run } = await runner();
  const failures: [string, RegExp][] = [
    [`const a: ${"[".repeat(40_000)}`, /stack overflow/],
    ["const a: number = 1;\nconst b = (;\nreturn a;", /at line 2: SyntaxError/],
    ["```ts\nconst a: number = 1;\nnull.x\n```", /at line 3: TypeError/],
    ["const a = 1;\nconst b = {\n  c: nope,\n};", /at line 3: ReferenceError: nope/],
    ["const r = await tools.s__read();\nconst a = 1;\nreturn r.rows.length;", /at line 3: .*'length' of undefined/],
    ["const a = 1;\nconst { b } = undefined;", /at or after line 1: TypeError/],
    ["const r = tools.s__read();\nreturn r.content[0];", /at line 2: .*Put await before the call/],
    ["return [1, 2].map(() => tools.s__read());", /await Promise.all/],
    ['import fs from "node:fs";', /at line 1: SyntaxError.*no import/s],
    ["await tools.s__with-dash();", /dash is not defined.*tools\["NAME"\]/s],
    ["return Object.keys(tools);", /search_tools/],
    ["const a = {}; a.a = a; return a;", /circular/],
  ];
  for (const [code, explanation] of failures) expect(await run(code), code).toMatch(explanation);
});

test("by default, a script has 5 s and 128 MiB", () => {
  const { limits } = loadConfig(new Sandbox().write("code.yaml", setUp().config));
  expect(limits).toMatchObject({ scriptTime: 5000, scriptMemory: 128 * 2 ** 20 });
});

test("real servers' signatures type-check a script, of which only the answer comes back", async () => {
  const real = (name: string, ...args: string[]) => ({
    command: process.execPath,
    args: [installed(`@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
  });
  const servers = { files: real("filesystem", "data"), memory: real("memory"), everything: real("everything") };
  const sandbox = new Sandbox({ servers, discovery: "code" });
  sandbox.write("data/rows.json", JSON.stringify(Array(10_000).fill({ id: 1 })));
  const peer = await peerOf("legacy", stdio(sandbox));
  const signatures = textOf(await peer.call("search_tools", { query: "files memory everything", limit: 50 }));
  const code = `const rows = await tools.files__read_text_file({ path: "rows.json" });
    const a: number = JSON.parse(rows.structuredContent!.content).length;
    return (await tools["everything__get-sum"]({ a, b: 1 })).content[0].text;`;
  expect(signatures).toContain("memory__create_entities(");
  const file = sandbox.write("script.ts", `${signatures}\nasync function script() {${code}}`);
  const check = [installed("typescript/bin/tsc"), "--ignoreConfig", "--noEmit", "--strict", file];
  await promisify(execFile)(process.execPath, check);
  expect(await peer.call("run_code", { code })).toEqual({
    content: [{ type: "text", text: "The sum of 10000 and 1 is 10001." }],
  });
});

test.each([
  ["null.x", /line 2: TypeError.*\n2 \| null.x\n.*\n- s__read: ok/],
  ["await tools.s__raed()", /line 2: .*Unknown tool.*s__read/],
  ["let = = 1", /line 2: SyntaxError.*No calls/s],
  ["for (;;) try { for (;;); } catch {}", /limits.scriptTime.*s__read: ok/s],
  ['/(a+)+$/.test("a".repeat(50) + "b")', /limits.scriptTime/],
  ["const f = () => f() + 1; f()", /stack/i],
  ['JSON.parse("[".repeat(1e6))', /stack/i],
  ["const all = []; for (;;) all.push(new Uint8Array(1e6))", /limits.scriptMemory/],
  ["try { new Uint8Array(1e9) } catch {} null.x", /TypeError/],
  ["Array.prototype.indexOf.call({ length: 2 ** 50 }, 1)", /limits.scriptTime/],
  ["await new Promise(() => {})", /nothing will resolve/],
  ["for (;;) await tools.s__read()", /limits.scriptCalls.*\(5 times\)/s],
])("a failure of `%s` is explained, and the next script runs", async (code, explanation) => {
  const { run } = await runner({ limits: { scriptTime: "500ms", scriptMemory: "32MiB", scriptCalls: 5 } });
  const text = await run(`await tools.s__read();\n${code}`);
  expect(text).toMatch(explanation);
  expect(await run("return { a: 1 }")).toBe('{"a":1}');
});

test("a spinning script holds up no other, and ends with its calls when cancelled", async () => {
  const { server, peer, run } = await runner({ limits: { scriptTime: "1h", scriptsPerCaller: 2 } });
  for (const turn of [1, 2]) {
    const cancel = new AbortController();
    const params = { name: "run_code", arguments: { code: "tools.s__hang(); for (;;);" } };
    const spinning = peer.client.callTool(params, undefined, { signal: cancel.signal });
    await eventually(() => server.received("tools/call").length).toBe(turn);
    expect(await run("return 1")).toBe("1");
    cancel.abort();
    await expect(spinning).rejects.toThrow();
    await eventually(() => server.received("notifications/cancelled").length).toBe(turn);
  }
});

test.runIf(process.platform === "linux")("a script's thread gives way to the gateway's", async () => {
  const own = getPriority();
  const { run } = await runner();
  await run("return 1");
  const priorities = () => readdirSync("/proc/self/task").map((thread) => getPriority(Number(thread)));
  await eventually(priorities).toContain(Math.min(own + 10, 19));
  expect(getPriority()).toBe(own);
});

test("a gateway that is closed ends a spinning script", async () => {
  const { server, peer, run } = await runner({ limits: { scriptTime: "1h" } });
  const spinning = run("tools.s__read(); for (;;);").catch(() => "ended");
  await eventually(() => server.received("tools/call").length).toBe(1);
  await peer.client.close();
  expect(await spinning).toMatch(/ended|cancel|shut/i);
});

test("maxResultSize cuts what a script returns, not what it reads", async () => {
  const { run, peer } = await runner({}, { maxResultSize: "4B" });
  expect(textOf(await peer.call("search_tools", { query: "measure" }))).toContain("ToolResult<{ size?: number }>");
  expect(await run("return (await tools.s__read()).content[0].text.length")).toBe("6");
  expect(await run("return (await tools.s__read()).content[0].text")).toMatch(/^s:re\s*\[Cut.*read_result/);
});

test("a signature follows references, and keeps descriptions in comments", () => {
  const node = { type: "object", properties: { next: { $ref: "#/$defs/node" } } };
  const properties = {
    "a-b": { type: "array", items: { enum: ["x", 1] }, description: "*/ evil\n()" },
    node: { anyOf: [{ $ref: "#/$defs/node" }, { type: "null" }] },
  };
  const inputSchema = { type: "object", properties, required: ["node"], $defs: { node } };
  expect(signatureOf({ name: "t", inputSchema, outputSchema: { type: "integer" } })).toBe(
    't(args: { /** *\\/ evil () */ "a-b"?: ("x" | 1)[]; node: { next?: unknown } | null }): Promise<ToolResult<number>>;',
  );
});

test("a signature gives a 64-bit integer as a script must write it", () => {
  const id = '{"enum":[9007199254740993,1000000000000000,[-9007199254740993]],"default":9007199254740993}';
  expect(signatureOf(parseExactly(`{"name":"t","inputSchema":{"properties":{"id":${id}}}}`))).toContain(
    "/** @default 9007199254740993n */ id?: 9007199254740993n | 1000000000000000 | [-9007199254740993n]",
  );
});

test("a script copies 64-bit integers exactly, from structured data and from text", async () => {
  const data = '{"id":9007199254740993,"note":"x 9007199254740993","small":[1.5,-2],"f":0.12345678901234567}';
  const raw = `{"content":[{"type":"text","text":${JSON.stringify(data)}}],"structuredContent":${data}}`;
  const server = scripted({ tools: [{ name: "get", does: { raw } }, "put"] });
  const peer = await peerOf("legacy", stdio({ servers: { s: server.entry }, discovery: "code" }));
  const code = `const { content, structuredContent } = await tools.s__get();
    await tools.s__put({ a: structuredContent.id, b: JSON.parse(content[0].text).id });
    return { ...structuredContent, f: typeof structuredContent.f };`;
  expect(textOf(await peer.call("run_code", { code }))).toBe(data.replace("0.12345678901234567", '"number"'));
  expect(server.received("tools/call")[1].raw).toContain('{"a":9007199254740993,"b":9007199254740993}');
});
