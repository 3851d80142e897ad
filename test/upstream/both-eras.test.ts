import { once } from "node:events";
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { createMcpHandler, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { expect, test } from "vitest";
import { callText, defer, serve } from "../support/index.ts";

test("a server of both eras that has no sessions can still ask a legacy client", async () => {
  const question = {
    method: "elicitation/create",
    params: { message: "Sure?", requestedSchema: { type: "object", properties: {} } },
  };
  const build = () => {
    const server = new McpServer({ name: "both", version: "1" });
    server.registerTool("ask", {}, ({ mcpReq: { inputResponses } }) =>
      inputResponses
        ? { content: [{ type: "text", text: inputResponses.sure.action }] }
        : inputRequired({ inputRequests: { sure: question } }),
    );
    return server;
  };
  const http = createServer(toNodeHandler(createMcpHandler(build)));
  await once(http.listen(0, "127.0.0.1"), "listening");
  defer(() => void http.close().closeAllConnections());
  const gateway = await serve({ servers: { s: { url: `http://127.0.0.1:${http.address().port}/mcp` } } });
  const client = await gateway.connect({ capabilities: { elicitation: {} } });
  client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: {} }));
  expect(await callText(client, "s__ask")).toBe("accept");
});
