// A remote server in the test's own process, which a test can change as it goes.
import { json } from "node:stream/consumers";
import { serveJson } from "./protected-server.ts";

/**
 * Answers in JSON from `results`, by method. `intercept` may answer first, with `[status, members, headers]`. A request
 * without a body has its HTTP method as `method`.
 */
export async function remoteServer(capabilities: object, results: Record<string, object>) {
  const server = { url: "", results, received: [], intercept: (_request): unknown => undefined };
  results.initialize = { protocolVersion: "2025-11-25", capabilities };
  const origin = await serveJson(async (http) => {
    const message = http.method === "POST" ? await json(http) : { method: http.method };
    const request = { ...message, url: http.url, headers: http.headers };
    server.received.push(request);
    const { id, method } = request;
    const usual = results[method]
      ? [200, { result: results[method] }]
      : [200, { error: { code: -32601, message: "No" } }];
    const unanswered = [http.method === "POST" ? 202 : 405];
    const [status, members, headers] = (await server.intercept(request)) || (id === undefined ? unanswered : usual);
    return [status, members && { jsonrpc: "2.0", id, ...members }, { "mcp-session-id": "1", ...headers }];
  });
  server.url = `${origin}/mcp`;
  return Object.assign(server, {
    count: (method: string) => server.received.filter((each) => each.method === method).length,
  });
}

export const toolsNamed = (...names: string[]) => ({
  tools: names.map((name) => ({ name, inputSchema: { type: "object" } })),
});
