// A server whose one tool does as its arguments say. Usage: obliging-server.js ERA [JOURNAL] [--port N]
// With TOOLS in its environment it lists that many, and announces changes on stdio. Over HTTP it answers with events,
// and with TOKEN only to those who show it.
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { parseArgs } from "node:util";
import { onLines } from "../lines.ts";
import { type Era, type Json, versions } from "../protocol.ts";
import { tool } from "../workloads.ts";

/** The result's text is the tag, this process's id and `bytes` of padding, with spaces between. */
export interface Work {
  tag?: string;
  millis?: number;
  bytes?: number;
  /** Adds a tool to the list. */
  grow?: boolean;
}

type Send = (message: string) => void;

const { values, positionals } = parseArgs({ options: { port: { type: "string" } }, allowPositionals: true });
const [era, journal] = positionals as [Era, string | undefined];
const bearer = process.env.TOKEN && `Bearer ${process.env.TOKEN}`;
const count = Number(process.env.TOOLS ?? 1);
const tools = [
  { name: "work", inputSchema: { type: "object" } },
  ...Array.from({ length: count - 1 }, (_, at) => tool(at)),
];
const capabilities = { tools: process.env.TOOLS ? { listChanged: true } : {} };
const results: Record<string, Json> = {
  ...(era === "legacy"
    ? { initialize: { protocolVersion: versions.legacy, capabilities, serverInfo: { name: "obliging", version: "1" } } }
    : { "server/discover": { supportedVersions: [versions.modern], capabilities } }),
  "tools/list": { tools },
};

function reply(send: Send, id: unknown, result: Json | undefined): void {
  const body = result
    ? { result: era === "modern" ? { resultType: "complete", ...result } : result }
    : { error: { code: -32601, message: "Method not found" } };
  send(JSON.stringify({ jsonrpc: "2.0", id, ...body }));
}

function work(send: Send, id: unknown, { tag = "", millis = 0, bytes = 0, grow }: Work): void {
  if (grow) {
    tools.push(tool(tools.length));
    send('{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}');
  }
  if (journal) appendFileSync(journal, `${tag}\n`);
  const finish = (): void =>
    reply(send, id, { content: [{ type: "text", text: `${tag} ${process.pid} ${"x".repeat(bytes)}` }] });
  if (millis > 0) setTimeout(finish, millis);
  else finish();
}

/** Returns whether the message gets an answer. */
function receive(message: Buffer, send: Send): boolean {
  const { id, method, params } = JSON.parse(message.toString());
  if (method === "tools/call") work(send, id, params.arguments);
  else if (id !== undefined) reply(send, id, results[method]);
  return id !== undefined;
}

if (values.port) {
  createServer(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(request.url === "/readyz" ? 200 : 405).end();
    if (bearer && request.headers.authorization !== bearer) return void response.writeHead(401).end();
    const send: Send = (message) =>
      response.writeHead(200, { "content-type": "text/event-stream" }).end(`data: ${message}\n\n`);
    if (!receive(await buffer(request), send)) response.writeHead(202).end();
  }).listen(Number(values.port), "127.0.0.1");
} else onLines(process.stdin, (line) => receive(line, (message) => process.stdout.write(`${message}\n`)));
