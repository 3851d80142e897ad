// A legacy server on Streamable HTTP, written by hand so that a test can make it stray from the specification.
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { defer } from "./cleanup.ts";

export interface Heard {
  /** The JSON-RPC method, or else the HTTP one. */
  method: string;
  id?: number;
  params?: { protocolVersion?: string };
  url: string;
  headers: IncomingHttpHeaders;
  /** What a correct server would answer. */
  answer: { jsonrpc: string; id?: number; result?: object; error?: object };
}

/** Takes a request over by returning something truthy, such as the response that it has ended. */
export type Quirk = (heard: Heard, response: ServerResponse) => unknown;

export const replyWith = (response: ServerResponse, status: number, body: unknown) =>
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
export const beginEvents = (response: ServerResponse) => {
  response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
  return response;
};
export const eventOf = (message: unknown) => `data: ${JSON.stringify(message)}\n\n`;

/** Its one tool, `work`, says "worked". `greeting` replaces members of its answer to `initialize`. */
export async function quirkyServer(quirk: Quirk = () => false, greeting: object = {}) {
  const log: Heard[] = [];
  const results: Record<string, object> = {
    initialize: {
      protocolVersion: "2025-03-26",
      capabilities: { tools: {} },
      serverInfo: { name: "quirky" },
      ...greeting,
    },
    ping: {},
    "tools/list": { tools: [{ name: "work", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text: "worked" }] },
  };
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => "");
    const { id, method = request.method, params } = JSON.parse(body || "{}");
    const members = results[method] ? { result: results[method] } : { error: { code: -32601, message: "No" } };
    const { url = "", headers } = request;
    const heard = { id, method, params, url, headers, answer: { jsonrpc: "2.0", id, ...members } };
    log.push(heard);
    if (await quirk(heard, response)) return;
    if (id === undefined) response.writeHead(body ? 202 : 405).end();
    else replyWith(response, 200, heard.answer);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    origin,
    url: `${origin}/mcp`,
    heard: (method?: string) => log.filter((each) => method === undefined || each.method === method),
  };
}
