// The official TypeScript clients of both eras, connected to a server directly or through the gateway.
import * as v2 from "@modelcontextprotocol/client";
import { StdioClientTransport as ModernStdioTransport } from "@modelcontextprotocol/client/stdio";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { connect, connectModern, defer, type HttpGateway } from "../../support/index.ts";

export const ERAS = ["legacy", "modern"] as const;
export type Era = (typeof ERAS)[number];

/** A server's entry in the gateway's config, which a direct connection uses too. */
export type Entry = { url: string } | { command: string; args: string[]; env: Record<string, string> };

export type Request =
  | { method: `${"tools" | "prompts" | "resources" | "resources/templates"}/list` }
  | { method: "tools/call" | "prompts/get"; name: string; arguments?: object; progress?: boolean }
  | { method: "resources/read"; uri: string };

/** All that a client gets to see of one request. */
export interface Outcome {
  result?: Record<string, unknown>;
  error?: { code: unknown; message: string; data: unknown };
  progress: object[];
  questions: Record<string, unknown>[];
}

type Client = Awaited<ReturnType<typeof connect>> | v2.Client;
const capabilities = { elicitation: { form: {} } };

/** Sends requests one at a time, and records what each brings. */
export class Observer {
  #client!: Client;
  #outcome: Outcome = { progress: [], questions: [] };

  static async throughGateway(era: Era, gateway: HttpGateway) {
    const observer = new Observer();
    if (era === "legacy") return observer.#watch(await gateway.connect(observer.#legacyOptions));
    return observer.#watch(await connectModern(gateway, { capabilities, prepare: observer.#prepareModern }));
  }

  /** `negotiation` is for the modern client, which can speak either era. */
  static async direct(era: Era, entry: Entry, negotiation: "auto" | "legacy") {
    const observer = new Observer();
    if (era === "legacy") return observer.#watch(await connect(legacyTransport(entry), observer.#legacyOptions));
    const options = { capabilities, versionNegotiation: { mode: negotiation } };
    const client = new v2.Client({ name: "test-client", version: "1.0.0" }, options);
    observer.#prepareModern(client);
    defer(() => client.close());
    await client.connect(modernTransport(entry));
    return observer.#watch(client);
  }

  get era(): Era {
    return (this.#client instanceof v2.Client && this.#client.getProtocolEra()) || "legacy";
  }

  async send(request: Request): Promise<Outcome> {
    const outcome: Outcome = { progress: [], questions: [] };
    this.#outcome = outcome;
    try {
      outcome.result = await send(this.#client, request);
    } catch (error) {
      const { code, message, data } = error as Error & { code?: unknown; data?: unknown };
      outcome.error = { code, message, data };
    }
    return outcome;
  }

  #answer = ({ params }: { params: Record<string, unknown> }) => {
    this.#outcome.questions.push(params);
    return { action: "accept" as const, content: { name: "Zoë" } };
  };

  #prepareModern = (client: v2.Client) => client.setRequestHandler("elicitation/create", this.#answer);

  #legacyOptions: Parameters<typeof connect>[1] = {
    capabilities,
    prepare: (client) => client.setRequestHandler(ElicitRequestSchema, this.#answer),
  };

  /** Progress is taken from the transport, since the SDKs drop a notification that is read together with the result. */
  #watch(client: Client) {
    this.#client = client;
    const transport = client.transport as v2.Transport;
    const deliver = transport.onmessage;
    transport.onmessage = (message, extra) => {
      if ("method" in message && message.method === "notifications/progress") {
        const { progressToken: _, ...progress } = message.params ?? {};
        this.#outcome.progress.push(progress);
      }
      deliver?.(message, extra);
    };
    return this;
  }
}

function legacyTransport(entry: Entry) {
  if ("command" in entry) return new StdioClientTransport({ ...entry, stderr: "ignore" });
  const url = new URL(entry.url);
  return url.pathname === "/sse" ? new SSEClientTransport(url) : new StreamableHTTPClientTransport(url);
}

function modernTransport(entry: Entry) {
  if ("command" in entry) return new ModernStdioTransport({ ...entry, stderr: "ignore" });
  const url = new URL(entry.url);
  return url.pathname === "/sse" ? new v2.SSEClientTransport(url) : new v2.StreamableHTTPClientTransport(url);
}

function send(client: Client, request: Request): Promise<Record<string, unknown>> {
  switch (request.method) {
    case "tools/list":
      return allPages("tools", (params) => client.listTools(params));
    case "prompts/list":
      return allPages("prompts", (params) => client.listPrompts(params));
    case "resources/list":
      return allPages("resources", (params) => client.listResources(params));
    case "resources/templates/list":
      return allPages("resourceTemplates", (params) => client.listResourceTemplates(params));
    case "resources/read":
      return client.readResource({ uri: request.uri });
    case "prompts/get":
      return client.getPrompt({ name: request.name, arguments: { ...request.arguments } });
    case "tools/call": {
      const params = { name: request.name, arguments: { ...request.arguments } };
      const options = request.progress ? { onprogress() {} } : {};
      return client instanceof v2.Client
        ? client.callTool(params, options)
        : client.callTool(params, undefined, options);
    }
  }
}

/** The items alone: where pages end is each server's own affair. */
async function allPages(key: string, list: (params?: { cursor: string }) => Promise<Record<string, unknown>>) {
  let page = await list();
  const items = [page[key]];
  while (typeof page.nextCursor === "string") {
    page = await list({ cursor: page.nextCursor });
    items.push(page[key]);
  }
  return { [key]: items.flat() };
}
