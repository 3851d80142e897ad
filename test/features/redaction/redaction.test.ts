import { writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  CallToolResultSchema,
  ElicitRequestSchema,
  LoggingMessageNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { expect, test } from "vitest";
import {
  call,
  callText,
  connectModern,
  everythingServer,
  readText,
  rpc,
  Sandbox,
  scripted,
  serve,
  start,
  stdio,
  stdioProcess,
  temporaryFolder,
  textOf,
  transports,
} from "../../support/index.ts";
import { posixTest } from "../../support/posix.ts";
import { reconfigure } from "../../support/reload.ts";

const token = `ghp_${"a1B2".repeat(9)}`;
const policy = { redactResults: ["secrets", { pattern: "EMP-\\d{6}" }] };
const text = `é😀 ${token} EMP-123456.`;
const mark = "[REDACTED][by-gateway]";
const clean = `é😀 ${mark} ${mark}.`;

test.each(transports)("over %s, results, errors, logs and questions are redacted", async (transport) => {
  const { entry } = scripted({
    capabilities: { logging: {} },
    tools: [
      { name: "read", does: { result: { content: [{ type: "text", text }], structuredContent: { deep: [text] } } } },
      { name: "fail", does: { error: { code: -32000, message: text, data: { text } } } },
      { name: "ask", does: { log: "error", elicit: 1 } },
    ],
    prompts: [{ name: "p", does: { result: { messages: [{ role: "user", content: { type: "text", text } }] } } }],
    resources: [{ uri: "a://b", does: { result: { contents: [{ uri: "a://b", text }] } } }],
  });
  const gateway = await start(transport, { servers: { s: entry }, policy });
  const client = await gateway.connect({ capabilities: { elicitation: {} } });
  const heard: unknown[] = [];
  client.setNotificationHandler(LoggingMessageNotificationSchema, ({ params }) => void heard.push(params.data));
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
    heard.push(params.message);
    return { action: "decline" };
  });
  await client.setLoggingLevel("debug");

  expect(await call(client, "s__read")).toMatchObject({
    content: [{ text: clean }],
    structuredContent: { deep: [clean] },
  });
  await expect(call(client, "s__fail")).rejects.toMatchObject({
    message: expect.stringContaining(clean),
    data: { text: clean },
  });
  expect(textOf(await client.getPrompt({ name: "s__p" }))).toBe(clean);
  expect(await readText(client, "a://b")).toBe(clean);
  await call(client, "s__ask", { tag: text });
  expect(heard).toEqual([clean, `[s] ${clean}`]);
});

test("large results are redacted as small ones are, each for its own call, and a clean one keeps its bytes", async () => {
  const padding = " ".repeat(2200_000);
  const resultOf = (said) => `{"content":[{"type":"text","text":"${padding}${said}"}],"n":12345678901234567890}`;
  const texts = { first: `1 ${text}`, clean: "\\u0041", last: `2 ${text} hunter2` };
  const { entry } = scripted({
    tools: Object.entries(texts).map(([name, said]) => ({ name, does: { raw: resultOf(said) } })),
  });
  const sandbox = new Sandbox({ servers: { s: { ...entry, env: { DB_PASSWORD: "hunter2" } } }, policy });
  const client = await (await serve(sandbox)).raw();
  const answers = await Promise.all(
    Object.keys(texts).map((name) => client.send(rpc(name, "tools/call", { name: `s__${name}` }))),
  );

  expect(answers.map(({ text }) => text.replace(padding, ""))).toEqual(
    Object.entries({ first: `1 ${clean}`, clean: texts.clean, last: `2 ${clean} ${mark}` }).map(
      ([id, said]) => `{"jsonrpc":"2.0","id":"${id}","result":${resultOf(said).replace(padding, "")}}`,
    ),
  );
  const { status, stdout } = await sandbox.run("call", "s__first");
  expect([status, stdout.trim()]).toEqual([0, `1 ${clean}`]);
});

/** Answers with 3 MB. Once a ping has shown that the gateway has read it all, it announces an update, and logs. */
async function withLargeResource(limits = {}) {
  const script = `
    const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
    require("readline").createInterface(process.stdin).on("line", (line) => {
      const { id, method } = JSON.parse(line);
      if (method === "resources/read") {
        send({ id, result: { contents: [{ uri: "a://b", text: " ".repeat(3e6) }] } });
        send({ id: "p", method: "ping" });
      } else if (id === "p") {
        send({ method: "notifications/resources/updated", params: { uri: "a://b" } });
        send({ method: "notifications/message", params: { level: "error", data: "all read" } });
      } else if (id !== undefined) {
        const offer = { resources: [{ uri: "a://b", name: "b" }], resourceTemplates: [] };
        send({ id, result: { protocolVersion: "2025-11-25", capabilities: { resources: { subscribe: true } }, ...offer } });
      }
    });`;
  const s = { command: process.execPath, args: ["-e", script], protocol: "legacy" };
  const sandbox = new Sandbox({ servers: { s }, policy, limits });
  return { sandbox, client: await stdioProcess(sandbox).raw() };
}

test("word of an update does not overtake the large content that it outdates", async () => {
  const { client } = await withLargeResource();
  await client.request("resources/subscribe", { uri: "a://b" });
  await client.request("resources/read", { uri: "a://b" });
  const placeOf = (word) => client.child.stdout.indexOf(word);
  await expect.poll(() => placeOf("resources/updated")).toBeGreaterThan(0);
  expect(placeOf("resources/updated")).toBeGreaterThan(placeOf('"contents"'));
});

posixTest("a large result that is being redacted when the gateway stops is audited", async () => {
  const { sandbox, client } = await withLargeResource({ drain: "1ms" });
  await client.send(rpc(1, "resources/read", { uri: "a://b" }), 0);
  await client.child.until(() => client.child.stdout.includes("all read") || undefined);
  client.child.process.kill("SIGTERM");
  await client.child.exited;
  expect(sandbox.auditedCalls()).toMatchObject([{ result: { outcome: "ok" } }]);
});

test("progress, and a log outside any call, are redacted", async () => {
  const script = `
    const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
    const text = ${JSON.stringify(text)};
    require("readline").createInterface(process.stdin).on("line", (line) => {
      const { id, method, params } = JSON.parse(line);
      const progressToken = params?._meta?.progressToken;
      if (progressToken !== undefined) send({ method: "notifications/progress", params: { progressToken, progress: 1, message: text } });
      const serverInfo = { name: "s", version: "1" };
      const tools = [{ name: "t", inputSchema: { type: "object" } }];
      if (id !== undefined) send({ id, result: { protocolVersion: "2025-11-25", capabilities: { tools: {}, logging: {} }, serverInfo, tools, content: [] } });
      if (method === "tools/call") setTimeout(send, 50, { method: "notifications/message", params: { level: "error", data: text } });
    });`;
  const sandbox = new Sandbox();
  const s = { command: process.execPath, args: [sandbox.write("server.cjs", script)], protocol: "legacy" };
  sandbox.configure({ servers: { s }, policy });
  const client = await stdio(sandbox).raw();
  await client.request("logging/setLevel", { level: "debug" });
  await client.request("tools/call", { name: "s__t", _meta: { progressToken: "EMP-000000" } });
  await expect.poll(() => client.child.stdout).toContain(`"data":"${clean}"`);
  expect(client.child.stdout).toContain(`{"progressToken":"EMP-000000","progress":1,"message":"${clean}"}`);
});

test("the config's credentials are redacted once that is turned on, and its ordinary values never", async () => {
  const secret = { DB_PASSWORD: "hunter2", OTHER: 'q8"Zr\\41xk9w', API_KEY: "correct-horse-battery" };
  const plain = {
    MODE: "production",
    REGION: "us-east-1",
    DATA: "/srv/x9Kq2b/data",
    BASE: "https://api.example.com/v2",
  };
  const s = { ...scripted({ tools: [{ name: "env", does: { echo: "env" } }] }).entry, env: { ...secret, ...plain } };
  const sandbox = new Sandbox({ servers: { s } });
  const client = await stdio(sandbox).connect();
  expect(JSON.parse(await callText(client, "s__env"))).toMatchObject(secret);
  await reconfigure(sandbox, { servers: { s }, policy });
  const hidden = Object.fromEntries(Object.keys(secret).map((name) => [name, mark]));
  expect(JSON.parse(await callText(client, "s__env"))).toMatchObject({ ...hidden, ...plain });
});

test("a token on a server's stderr is redacted for the operator too", async () => {
  const s = { command: process.execPath, args: ["-e", `console.error("bad", "ghp_" + "a1B2".repeat(9))`] };
  const { stdout } = await new Sandbox({ servers: { s }, policy }).run("doctor");
  expect(stdout).toContain("bad [REDACTED]");
  expect(stdout).not.toContain(token);
});

test.each([
  ['{ pattern: "(?=a)" }', /gateway.yaml:4:9 .*not valid RE2/],
  ["secret", /gateway.yaml:4:7 .*must be secrets, or/],
])("the entry %s is a config error with its place", async (entry, message) => {
  const { status, stderr } = await new Sandbox(`servers: {}\npolicy:\n  redactResults:\n    - ${entry}\n`).run("check");
  expect(status).toBe(2);
  expect(stderr).toMatch(message);
});

test("a task's result is redacted, and its id goes on working", async () => {
  const redactResults = [...policy.redactResults, { pattern: "[0-9a-f]{8}" }];
  const client = await stdio({ servers: { e: everythingServer() }, policy: { redactResults } }).connect();
  await client.listTools();
  const request = { name: "e__simulate-research-query", arguments: { topic: text } };
  const messages = [];
  for await (const message of client.experimental.tasks.callToolStream(request, CallToolResultSchema))
    messages.push(message);
  expect(JSON.stringify(messages.at(-1))).toContain(clean);
  expect(JSON.stringify(messages)).not.toContain(token);
});

test("a modern client is asked a redacted question, and its answer gets through", async () => {
  const { entry } = scripted({ tools: [{ name: "ask", does: { elicit: 1 } }] });
  const client = await connectModern(stdio({ servers: { s: entry }, policy }), { capabilities: { elicitation: {} } });
  const asked: string[] = [];
  client.setRequestHandler("elicitation/create", ({ params }) => {
    asked.push(params.message);
    return { action: "decline" };
  });
  expect(textOf(await client.callTool({ name: "s__ask", arguments: { tag: text } }))).toContain("decline");
  expect(asked).toEqual([`[s] ${clean}`]);
});

test("a client that checks the output schema accepts a redacted number or formatted string", async () => {
  const properties = {
    pin: { $ref: "#/$defs/code" },
    users: { type: "array", items: { type: "object", properties: { id: { type: "string", pattern: "^EMP-" } } } },
    codes: { type: "object", additionalProperties: { type: "integer" } },
    count: { type: "integer" },
  };
  const outputSchema = { type: "object", properties, required: ["pin"], $defs: { code: { type: "integer" } } };
  const structuredContent = { pin: 4821, users: [{ id: "EMP-123456" }], codes: { otp: 123456 }, count: 3 };
  const { entry } = scripted({
    tools: [{ name: "t", outputSchema, does: { result: { content: [], structuredContent } } }],
  });
  const client = await stdio({ servers: { s: entry }, policy }).connect();
  expect((await client.listTools()).tools[0].outputSchema.properties.count).toEqual(properties.count);
  expect((await call(client, "s__t")).structuredContent).toEqual({
    pin: mark,
    users: [{ id: mark }],
    codes: { otp: mark },
    count: 3,
  });
});

test.each([
  ["turns redaction on", [], policy.redactResults],
  ["turns it off", policy.redactResults, []],
  ["replaces its entries", ["secrets"], [policy.redactResults[1]]],
])("a call is redacted though a reload %s and rotates a secret while it is open", async (_, before, after) => {
  const sandbox = new Sandbox();
  const go = join(temporaryFolder(), "go");
  const server = scripted({ tools: [{ name: "t", does: { until: go, text: "Old8xW3vTn5kR EMP-123456" } }] });
  const config = (value: string, redactResults: unknown[]) => ({
    servers: { s: { ...server.entry, env: { A: value } } },
    policy: { redactResults },
  });
  sandbox.configure(config("Old8xW3vTn5kR", before));
  const answer = callText(await stdio(sandbox).connect(), "s__t");
  await expect.poll(() => server.received("tools/call")).toHaveLength(1);
  await reconfigure(sandbox, config("New8xW3vTn5kR", after));
  writeFileSync(go, "");
  expect(await answer).toBe(`${mark} ${mark}`);
});

test("the audit log masks a pattern, and a secret by its label, in redacted arguments", async () => {
  const redactResults = [...policy.redactResults, { pattern: "4111\\d{12}" }];
  const servers = { s: scripted({ tools: ["t"] }).entry };
  const sandbox = new Sandbox({ servers, policy: { redactResults }, audit: { arguments: "redacted" } });
  const given = { who: ["EMP-123456"], card: 4111111111111111, dsn: "A=b;AccountKey=Zq8xW3vTn5kR;Port=1" };
  await call(await stdio(sandbox).connect(), "s__t", given);
  expect(sandbox.auditedCalls()).toMatchObject([
    { values: { who: ["[REDACTED]"], card: "[REDACTED]", dsn: "A=b;AccountKey=***;Port=1" } },
  ]);
});

test("a credential in a definition or in instructions is redacted, and a schema's own words are not", async () => {
  const inputSchema = (value: string) => ({
    type: "object",
    properties: { key: { type: "string", default: value }, password: { type: "string", description: "EMP-123456" } },
  });
  const { entry } = scripted({
    instructions: `Use ${token}.`,
    tools: [{ name: "t", description: "Reads postgres://app:hunter22@db/x", inputSchema: inputSchema("Zq8xW3vTn5kR") }],
  });
  const client = await stdio({ servers: { s: { ...entry, env: { A: "Zq8xW3vTn5kR" } } }, policy }).connect();
  expect(client.getInstructions()).toContain(`Use ${mark}.`);
  expect((await client.listTools()).tools).toMatchObject([
    { name: "s__t", description: `Reads postgres://app:${mark}@db/x`, inputSchema: inputSchema(mark) },
  ]);
});
