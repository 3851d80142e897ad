// Replicas in front of a server with limited, approved and task tools, and calls to them.
import { expect } from "vitest";
import { AdminApi } from "../support/admin-api.ts";
import { bearer, type HttpGateway, post, rpc, scriptedHttp, textOf } from "../support/index.ts";
import { keyOf, Rig } from "./cluster-rig.ts";

const TASKS = "io.modelcontextprotocol/tasks";
export const LONG = { timeout: 20_000, interval: 100 };
const task = {
  taskId: "own-1",
  status: "working",
  ttlMs: 60_000,
  createdAt: "2026-01-01T00:00:00Z",
  lastUpdatedAt: "2026-01-01T00:00:00Z",
};
const capabilities = { tools: {}, extensions: { [TASKS]: {} } };

export async function start(approvals = {}, count = 3) {
  const tools = [
    "free",
    "scarce",
    "plenty",
    "risky",
    { name: "build", does: { result: { resultType: "task", ...task } } },
  ];
  const on = {
    "server/discover": { result: { resultType: "complete", supportedVersions: ["2026-07-28"], capabilities } },
    "tasks/get": { result: { resultType: "complete", ...task } },
  };
  const server = await scriptedHttp({ tools, on }, { sessions: false });
  const policy = {
    rules: [{ name: "sign-off", effect: "approve", tools: ["s/risky"] }],
    approvals: { wait: "300ms", ...approvals },
    rateLimits: [
      { tools: ["s/scarce"], per: "all", rate: "25/h" },
      { tools: ["s/scarce"], per: "caller", rate: "10/h" },
      { tools: ["s/plenty"], per: "all", rate: "1000/h" },
    ],
  };
  return Rig.start({ servers: { s: { ...server.entry, protocol: "modern" } }, policy }, count);
}

export async function send(gateway: HttpGateway, who: string, method: string, params: Record<string, unknown>) {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": { extensions: { [TASKS]: {} } },
  };
  const headers = {
    ...bearer(keyOf(who)),
    "mcp-protocol-version": "2026-07-28",
    "mcp-method": method,
    "mcp-name": String(params.name ?? params.taskId),
  };
  return JSON.parse((await post(gateway.url, rpc(1, method, { ...params, _meta }), headers)).body);
}

/** Returns "made", or the text of the refusal. */
export async function call(gateway: HttpGateway, tool: string, who = "ann", args = {}) {
  const { result, error } = await send(gateway, who, "tools/call", { name: `s__${tool}`, arguments: args });
  expect(error).toBeUndefined();
  return result.isError ? textOf(result) : "made";
}

export const made = (answers: string[]) => answers.filter((answer) => answer === "made").length;
export const adminAt = ({ url }: HttpGateway) => new AdminApi(url, keyOf("root"));
export const listedAt = async (gateway: HttpGateway) => (await adminAt(gateway).ask("GET /api/approvals")).approvals;
