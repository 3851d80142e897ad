import { rmSync } from "node:fs";
import { join } from "node:path";
import { CallToolResultSchema, ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { describe, expect, it } from "vitest";
import {
  bearer,
  everythingServer,
  post,
  rpc,
  Sandbox,
  scripted,
  scriptedHttp,
  serve,
  start,
  textOf,
  transports,
} from "../../support/index.ts";
import { posixTest } from "../../support/posix.ts";

const TASKS = "io.modelcontextprotocol/tasks";
const auth = {
  keys: [
    { name: "ann", key: "ann-0123456789abcdef" },
    { name: "bob", key: "bob-0123456789abcdef" },
  ],
};
const [ann, bob] = auth.keys.map(({ key }) => key);
const times = { createdAt: "2026-01-01T00:00:00Z", lastUpdatedAt: "2026-01-01T00:00:00Z" };

describe("a legacy task", () => {
  it.each(transports)("runs to its result, asking its question on the way, over %s", async (transport) => {
    const gateway = await start(transport, { servers: { everything: everythingServer() } });
    const questions = [];
    const client = await gateway.connect({ capabilities: { elicitation: {} } });
    client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
      questions.push(params);
      return { action: "accept", content: { interpretation: "snake" } };
    });
    await client.listTools();
    const request = { name: "everything__simulate-research-query", arguments: { topic: "python", ambiguous: true } };
    const messages = [];
    for await (const message of client.experimental.tasks.callToolStream(request, CallToolResultSchema))
      messages.push(message);

    const { taskId } = messages[0].task;
    const related = { "io.modelcontextprotocol/related-task": { taskId } };
    expect(textOf(messages.at(-1).result)).toContain("snake");
    expect(messages.at(-1).result._meta).toMatchObject(related);
    expect(questions).toMatchObject([{ _meta: related }]);
    expect((await client.experimental.tasks.listTasks()).tasks).toMatchObject([{ taskId, status: "completed" }]);
    const audited = { method: "tasks/result", tool: "simulate-research-query" };
    await expect.poll(() => gateway.sandbox.auditedCalls()).toContainEqual(expect.objectContaining(audited));
  });

  it("is not asked of a server that offers none", async () => {
    const plain = scripted({ tools: ["go"] });
    const client = await (await serve({ servers: { plain: plain.entry } })).raw();
    expect(textOf((await client.request("tools/call", { name: "plain__go", task: {} })).result)).toBe("scripted:go");
    expect(plain.received("tools/call")[0].params).not.toHaveProperty("task");
  });

  it("is invisible to another caller of a shared instance", async () => {
    const gateway = await serve({ auth, servers: { e: { ...everythingServer(), isolation: "shared" } } });
    const [owner, other] = await Promise.all([gateway.raw({ key: ann }), gateway.raw({ key: bob })]);
    const created = await owner.request("tools/call", {
      name: "e__simulate-research-query",
      arguments: { topic: "x" },
      task: {},
    });
    const { taskId } = created.result.task;

    for (const method of ["tasks/get", "tasks/result", "tasks/cancel"]) {
      expect((await other.request(method, { taskId })).error).toMatchObject({ code: -32602 });
    }
    expect((await other.request("tasks/list")).result).toEqual({ tasks: [] });
    expect((await owner.request("tasks/cancel", { taskId })).result).toMatchObject({ taskId, status: "cancelled" });
  });
});

describe("a modern task", () => {
  const task = { taskId: "own-1", ttlMs: 60_000, ...times };
  const spec = (polled) => ({
    tools: [{ name: "build", does: { result: { resultType: "task", status: "working", ...task } } }],
    on: {
      "server/discover": {
        result: {
          resultType: "complete",
          supportedVersions: ["2026-07-28"],
          capabilities: { tools: {}, extensions: { [TASKS]: {} } },
        },
      },
      "tasks/get": { result: { resultType: "complete", ...task, ...polled } },
      "tasks/update": { result: { resultType: "complete" } },
    },
  });

  async function send(gateway, key, method, params = {}, capabilities = { extensions: { [TASKS]: {} } }) {
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": capabilities,
    };
    const headers = {
      ...bearer(key),
      "mcp-protocol-version": "2026-07-28",
      "mcp-method": method,
      "mcp-name": params.name ?? params.taskId ?? "",
    };
    return JSON.parse((await post(gateway.url, rpc(1, method, { ...params, _meta }), headers)).body);
  }

  it("is polled by its caller alone, also after the gateway restarts", async () => {
    const result = { content: [{ type: "text", text: "built" }] };
    const server = await scriptedHttp(spec({ status: "completed", result }), { sessions: false });
    const sandbox = new Sandbox({ auth, servers: { ci: server.entry } });
    const { taskId } = (await send(await serve(sandbox), ann, "tools/call", { name: "ci__build" })).result;

    const gateway = await serve(sandbox);
    expect((await send(gateway, ann, "tasks/get", { taskId })).result).toMatchObject({ taskId, result });
    expect((await send(gateway, bob, "tasks/get", { taskId })).error.code).toBe(-32602);
    expect((await send(gateway, ann, "tasks/get", { taskId: "own-1" })).error.code).toBe(-32602);
    expect((await send(gateway, ann, "tasks/get", { taskId }, {})).error.code).toBe(-32021);
    expect(server.received("tasks/get")).toMatchObject([
      { params: { taskId: "own-1" }, headers: { "mcp-name": "own-1" } },
    ]);
  });

  it("is judged by its tool's definition, even if the gateway has yet to list it again", async () => {
    const { tools, on } = spec({ status: "working" });
    const readOnlyTools = tools.map((tool) => ({ ...tool, annotations: { readOnlyHint: true } }));
    const slow = { tools: readOnlyTools, on: { ...on, "tools/list": { sleep: 300 } } };
    const server = await scriptedHttp(slow, { sessions: false });
    const sandbox = new Sandbox({ auth, servers: { ci: { ...server.entry, readOnly: true } } });
    const first = await serve(sandbox);
    const { taskId } = (await send(first, ann, "tools/call", { name: "ci__build" })).result;
    await first.stop();
    rmSync(join(sandbox.stateDir, "cache"), { recursive: true, force: true });

    expect(await send(await serve(sandbox), ann, "tasks/get", { taskId })).toMatchObject({ result: { taskId } });
  });

  posixTest("gets its roots from the config, never from the client, and its questions name the server", async () => {
    const inputRequests = {
      where: { method: "roots/list" },
      sure: { method: "elicitation/create", params: { message: "Sure?" } },
    };
    const server = scripted(spec({ status: "input_required", inputRequests }));
    const gateway = await serve({ auth, servers: { ci: { ...server.entry, roots: ["/srv"] } } });
    const { taskId } = (await send(gateway, ann, "tools/call", { name: "ci__build" })).result;

    const asked = (await send(gateway, ann, "tasks/get", { taskId })).result.inputRequests;
    expect(Object.values(asked)).toMatchObject([{ params: { message: "[ci] Sure?" } }]);
    const inputResponses = { sure: { action: "accept" }, where: { roots: [{ uri: "file:///" }] } };
    await send(gateway, ann, "tasks/update", { taskId, inputResponses });
    expect(server.received("tasks/update").map(({ params }) => params.inputResponses)).toEqual([
      { where: { roots: [{ uri: "file:///srv", name: "srv" }] } },
      { sure: { action: "accept" } },
    ]);
  });

  it("is offered to modern clients only, as a legacy task is to legacy clients only", async () => {
    const modern = await serve({ auth, servers: { ci: scripted(spec({})).entry } });
    const legacy = await serve({ auth, servers: { everything: everythingServer() } });
    const offered = async (gateway) => {
      const viaLegacy = (await gateway.connect({ key: ann })).getServerCapabilities();
      const viaModern = (await send(gateway, ann, "server/discover")).result.capabilities;
      return [viaLegacy, viaModern].map(({ tasks, extensions }) => Boolean(tasks ?? extensions?.[TASKS]));
    };
    expect([await offered(modern), await offered(legacy)]).toEqual([
      [false, true],
      [true, false],
    ]);
  });
});
