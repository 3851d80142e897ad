import { ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import { describe, expect, test } from "vitest";
import {
  call,
  callText,
  initializeRequest,
  RawHttpClient,
  readText,
  round,
  rpc,
  scripted,
  scriptedHttp,
  serve,
  start,
  stdio,
  textOf,
  toolNames,
  transports,
} from "../support/index.ts";

const audio = { type: "audio", data: "AAAA", mimeType: "audio/wav" };
const link = { type: "resource_link", uri: "made://report", name: "report" };

describe("the legacy revisions", () => {
  test.each([
    ["2024-11-05", ["resource", "text"]],
    ["2025-03-26", ["audio", "text"]],
    ["2025-06-18", ["audio", "resource_link"]],
    ["2025-11-25", ["audio", "resource_link"]],
  ])("a client of %s gets its revision, and content that it can read", async (protocolVersion, types) => {
    const messages = [audio, link].map((content) => ({ role: "user", content }));
    const { entry } = scripted({
      tools: [{ name: "media", does: { result: { content: [audio, link] } } }],
      prompts: [{ name: "media", does: { result: { messages } } }],
    });
    const gateway = await serve({ servers: { s: entry }, auth: "none" });
    const client = new RawHttpClient(gateway.url);
    expect((await client.send(initializeRequest({ protocolVersion }))).replies).toMatchObject([
      { result: { protocolVersion } },
    ]);
    const { result } = await client.request("tools/call", { name: "s__media" });
    expect(result?.content).toMatchObject(types.map((type) => ({ type })));
    expect(JSON.stringify(result)).toMatch(/AAAA.*made:\/\/report/);
    const prompt = await client.request("prompts/get", { name: "s__media" });
    expect(prompt.result?.messages).toMatchObject(types.map((type) => ({ content: { type } })));
  });

  test.each(["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])(
    "a server of %s is spoken to in it",
    async (version) => {
      const server = await scriptedHttp({ tools: ["work"], version });
      expect(await callText(await stdio({ servers: { s: server.entry } }).connect(), "s__work")).toBe("scripted:work");
      expect(server.received("tools/call")[0].headers?.["mcp-protocol-version"]).toBe(version);
    },
  );

  test.each(transports)("each element of a batch meets policy over %s", async (transport) => {
    const server = scripted({ tools: ["read", "erase"] });
    const gateway = await start(transport, { servers: { s: { ...server.entry, denyTools: ["erase"] } } });
    const client = await gateway.raw({ protocolVersion: "2025-03-26" });
    const { replies } = await client.send(
      ["s__erase", "s__ERASE", "s__read"].map((name, id) => rpc(id, "tools/call", { name })),
    );
    const codes = replies.sort((a, b) => Number(a.id) - Number(b.id)).map(({ error }) => error?.code);
    expect(codes).toEqual([-32602, -32602, undefined]);
    expect(server.received("tools/call")).toMatchObject([{ params: { name: "read" } }]);
  });

  test("another gateway's session gets 404", async () => {
    const config = { servers: { s: scripted({ tools: ["work"] }).entry }, auth: "none" };
    const { headers } = (await (await serve(config)).raw()) as RawHttpClient;
    const { url } = await serve(config);
    const response = await fetch(url, {
      method: "POST",
      headers: { ...headers, "content-type": "application/json" },
      body: JSON.stringify(rpc(1, "ping")),
    });
    expect(response.status).toBe(404);
  });
});

describe("a modern client", () => {
  test("cannot reach a denied tool, and gets resultType on a legacy result and on a refusal", async () => {
    const server = scripted({ tools: ["read", "erase", { name: "hangs", does: { hang: true } }] });
    const s = { ...server.entry, denyTools: ["erase"], tools: { hangs: { timeout: "50ms" } } };
    const gateway = await serve({ servers: { s } });
    const use = (name: string) => round(gateway, "tools/call", { name });
    for (const name of ["s__erase", "s__Erase"]) expect((await use(name)).error?.code).toBe(-32602);
    expect(server.received("tools/call")).toEqual([]);
    expect((await use("s__read")).result).toMatchObject({ resultType: "complete" });
    expect((await use("s__hangs")).result).toMatchObject({ resultType: "complete", isError: true });
  });

  test("gets -32602 for a legacy server's -32002", async () => {
    const error = { code: -32002, message: "Gone", data: { uri: "docs://old" } };
    const gateway = await serve({
      servers: { s: scripted({ resources: [{ uri: "docs://old", does: { error } }] }).entry },
    });
    expect((await round(gateway, "resources/read", { uri: "docs://old" })).error).toEqual({ ...error, code: -32602 });
  });

  test("has its mirrored headers checked, and rebuilt for a renamed tool", async () => {
    const inputSchema = { type: "object", properties: { region: { type: "string", "x-mcp-header": "Region" } } };
    const server = await scriptedHttp({
      modern: true,
      tools: [{ name: "query", inputSchema, does: { echo: "headers" } }],
    });
    const gateway = await serve({ servers: { s: { ...server.entry, tools: { query: { name: "find" } } } } });
    const params = { name: "s__find", arguments: { region: "Zürich" } };
    const headers = { "mcp-param-region": "=?base64?WsO8cmljaA==?=" };
    const expected = { "mcp-name": "query", ...headers };
    expect(await round(gateway, "tools/call", params)).toMatchObject({ status: 400, error: { code: -32020 } });
    expect(JSON.parse(textOf((await round(gateway, "tools/call", params, { headers })).result))).toMatchObject(
      expected,
    );
    expect(JSON.parse(await callText(await gateway.connect(), params.name, params.arguments))).toMatchObject(expected);
  });
});

describe.each([
  ["legacy", undefined],
  ["modern", true],
] as const)("behind the gateway, a %s server", (_, modern) => {
  test("is not promised URL elicitation for a client that has only forms", async () => {
    const server = scripted({ tools: ["work"], modern });
    const client = await stdio({ servers: { s: server.entry } }).connect({
      capabilities: { elicitation: { form: {} } },
    });
    await call(client, "s__work");
    expect(server.received(modern ? "tools/call" : "initialize")[0].raw).toContain('"elicitation":{}');
  });

  test("may link to a resource that it does not list", async () => {
    const tools = [{ name: "make", does: { result: { content: [link] } } }];
    const maker = scripted({ name: "maker", modern, tools, resources: [{ uri: link.uri, unlisted: true }] });
    const client = await stdio({
      servers: { other: scripted({ resources: ["docs://a"] }).entry, s: maker.entry },
    }).connect();
    await call(client, "s__make");
    expect(await readText(client, link.uri)).toBe("maker:made://report");
  });

  test("has a tool announced once when it is added, and once when a restart loses it", async () => {
    const tools = [
      { name: "grow", does: { addTool: "new" } },
      { name: "crash", does: { exit: 1 } },
    ];
    const server = scripted({ modern, tools, capabilities: { tools: { listChanged: true } } });
    const client = await stdio({ servers: { s: server.entry } }).connect();
    await toolNames(client);
    let announced = 0;
    client.setNotificationHandler(ToolListChangedNotificationSchema, () => void announced++);
    await call(client, "s__grow");
    await expect.poll(() => announced).toBe(1);
    expect(await toolNames(client)).toContain("s__new");
    await call(client, "s__crash");
    await expect.poll(() => announced).toBe(2);
    expect(await toolNames(client)).not.toContain("s__new");
    expect(announced).toBe(2);
  });
});
