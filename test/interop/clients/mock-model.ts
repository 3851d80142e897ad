// A model that asks once for one tool, if it is offered, and then says "done". It speaks three makers' APIs.
import { appendFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";

/** What the model was sent. */
export interface ModelRequest {
  tools: string[];
  /** The results of earlier calls, as JSON. */
  results: string[];
}

type Item = { type?: string; name?: string; tools?: Item[]; [field: string]: unknown };
type Body = Record<string, Item[] | undefined>;
type Tool = { name: string; namespace?: string; input?: object };

interface Api {
  path: RegExp;
  tools(body: Body): Tool[];
  results(body: Body): unknown[];
  events(call: Tool | undefined): Item[];
}

const within = (items: Item[] = [], key: string) =>
  items.flatMap((item) => (Array.isArray(item[key]) ? (item[key] as Item[]) : []));
const named = (items: Item[] = []): Tool[] => items.map(({ name = "" }) => ({ name }));

const anthropic: Api = {
  path: /\/messages(\?|$)/,
  tools: ({ tools }) => named(tools),
  results: ({ messages }) => within(messages, "content").filter(({ type }) => type === "tool_result"),
  events(call) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const message = { id: crypto.randomUUID(), type: "message", role: "assistant", model: "mock", content: [], usage };
    const [block, delta] = call
      ? [
          { type: "tool_use", id: `toolu_${crypto.randomUUID()}`, name: call.name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(call.input ?? {}) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text: "done" },
        ];
    return [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ];
  },
};

const openAi: Api = {
  path: /\/responses$/,
  tools: ({ tools = [] }) =>
    tools.flatMap((tool) =>
      tool.tools ? named(tool.tools).map(({ name }) => ({ name, namespace: tool.name })) : named([tool]),
    ),
  results: ({ input = [] }) => input.filter(({ type }) => type === "function_call_output"),
  events(call) {
    const item = call
      ? { type: "function_call", call_id: "call_1", arguments: "{}", ...call }
      : { type: "message", role: "assistant", content: [{ type: "output_text", text: "done" }] };
    const response = { id: crypto.randomUUID() };
    return [
      { type: "response.created", response },
      { type: "response.output_item.done", item },
      { type: "response.completed", response },
    ];
  },
};

const google: Api = {
  path: /:streamGenerateContent/,
  tools: ({ tools }) => named(within(tools, "functionDeclarations")),
  results: ({ contents }) => within(contents, "parts").filter((part) => part.functionResponse),
  events(call) {
    const part = call ? { functionCall: { name: call.name, args: {} } } : { text: "done" };
    return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
  },
};

/** Clients put their own prefixes before a tool's name, so `wanted` is how the name ends. */
export function mockModel(wanted: string, journal: string, input?: object) {
  const asked = new Set<string>();
  /** Claude Code offers a server's tools only once the model has searched for them. */
  function nextCall(tools: Tool[]) {
    const search = tools.some(({ name }) => name === "ToolSearch") && { name: "ToolSearch", input: { query: wanted } };
    const tool = tools.find(({ name }) => name.endsWith(wanted));
    const call = tool ? { ...tool, input } : search;
    if (!call || asked.has(call.name)) return undefined;
    asked.add(call.name);
    return call;
  }

  return async (request: IncomingMessage, response: ServerResponse) => {
    const api = [anthropic, openAi, google].find(({ path }) => path.test(request.url ?? ""));
    if (!api || request.method !== "POST") return void response.writeHead(404).end();
    const body: Body = JSON.parse(String(Buffer.concat(await request.toArray())));
    const tools = api.tools(body);
    const results = api.results(body).map((result) => JSON.stringify(result));
    const seen: ModelRequest = { tools: tools.map(({ name }) => name), results };
    appendFileSync(journal, `${JSON.stringify(seen)}\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of api.events(nextCall(tools)))
      response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    response.end();
  };
}
