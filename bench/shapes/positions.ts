// Where in a message the bulk can lie. The client and the server of the benchmark both read this table.
import { many, type ShapeName, shapes } from "./shapes.ts";

/** `bulk` is members of an object in the shape under test. */
type Text = (bulk: string, bytes: number) => string;

export interface Position {
  /** What the client sends, apart from `jsonrpc` and `id`. By default, a small call. */
  request?: Text;
  isNotification?: true;
  /** The server's answer, apart from `jsonrpc` and `id`. */
  answer?: Text;
  /** A whole message that the server sends before its answer. `TOKEN` stands for the progress token. */
  before?: Text;
  /** The list that the server changes to this, and that the client then asks for. */
  list?: [method: string, key: string, items: (shape: (bytes: number) => string, bytes: number) => string];
  /** Its bulk has a form of its own. */
  hasOwnShape?: true;
  /** Whether the tools are pinned. A lock holds back new ones, which would spare the gateway the work of listing them. */
  unlocked?: true;
}

const call = (more: string, tool = "work"): string => `"method":"tools/call","params":{"name":"main__${tool}",${more}}`;
const initialize = (more: string): string => `"method":"initialize","params":{"protocolVersion":"2025-11-25",${more}}`;
const read = '"method":"resources/read","params":{"uri":"test://main"}';
const prompt = '"method":"prompts/get","params":{"name":"main__work"}';
const result = (members: string): string => `"result":{${members}}`;
const message = (method: string, params: string, id = ""): string =>
  `{"jsonrpc":"2.0",${id}"method":"${method}","params":{${params}}}`;
const text = (bytes: number): string => `"${"a".repeat(bytes)}"`;
const own = (position: Position): Position => ({ ...position, hasOwnShape: true });

/** Within `limits.definitionSize`, so that each is read. */
const DEFINITION_BYTES = 160_000;
const tool = (index: number, more = ""): string => `{"name":"t${index}","inputSchema":{"type":"object"${more}}}`;
const tools: Position["list"] = [
  "tools/list",
  "tools",
  (shape, bytes) => many(bytes, (index) => tool(index, `,${shape(DEFINITION_BYTES)}`)),
];
const manyItems = (method: string, key: string, item: (index: number) => string): Position =>
  own({ list: [method, key, (_shape, bytes) => many(bytes, item)], unlocked: true });

export const positions: Record<string, Position> = {
  "request envelope": { request: (bulk) => `${call('"arguments":{}')},${bulk}` },
  "ping params": { request: (bulk) => `"method":"ping","params":{${bulk}}` },
  "initialize clientInfo": { request: (bulk) => initialize(`"capabilities":{},"clientInfo":{"name":"c",${bulk}}`) },
  "initialize capabilities": { request: (bulk) => initialize(`"capabilities":{"extensions":{${bulk}}}`) },
  "call params": { request: (bulk) => call(bulk) },
  "call _meta": { request: (bulk) => call(`"_meta":{${bulk}}`) },
  "call arguments": { request: (bulk) => call(`"arguments":{${bulk}}`) },
  "one argument": { request: (bulk) => call(`"arguments":{"data":{${bulk}}}`) },
  "an argument that a rule reads": { request: (bulk) => call(`"arguments":{"judged":{${bulk}}}`) },
  "arguments to approve": { request: (bulk) => call(`"arguments":{"data":{${bulk}}}`, "risky") },
  "call_tool arguments": {
    request: (bulk) =>
      `"method":"tools/call","params":{"name":"call_tool","arguments":{"name":"main__work","arguments":{"data":{${bulk}}}}}`,
  },
  "prompt arguments": { request: (bulk) => prompt.replace(/}$/, () => `,"arguments":{"data":{${bulk}}}}`) },
  "completion context": {
    request: (bulk) =>
      `"method":"completion/complete","params":{"ref":{"type":"ref/prompt","name":"main__work"},"argument":{"name":"a","value":""},"context":{"arguments":{${bulk}}}}`,
  },
  "client notification": {
    request: (bulk) => `"method":"notifications/cancelled","params":{"requestId":1,"reason":{${bulk}}}`,
    isNotification: true,
  },
  "client answer": { request: (bulk) => result(bulk) },
  "long names": own({ request: (_bulk, bytes) => `"method":"resources/read","params":{"uri":${text(bytes)}}` }),
  "long client name": own({ request: (_bulk, bytes) => initialize(`"clientInfo":{"name":${text(bytes)}}`) }),
  "long batch": own({ request: (_bulk, bytes) => `"batch":[${many(bytes, () => "0")}]` }),

  "answer envelope": { answer: (bulk) => `${result('"content":[]')},${bulk}` },
  result: { answer: (bulk) => result(`"content":[],${bulk}`) },
  "result _meta": { answer: (bulk) => result(`"content":[],"_meta":{${bulk}}`) },
  "content block": { answer: (bulk) => result(`"content":[{"type":"text","text":"a",${bulk}}]`) },
  structuredContent: { answer: (bulk) => result(`"content":[],"structuredContent":{${bulk}}`) },
  "resource contents": { request: () => read, answer: (bulk) => result(`"contents":[{"uri":"test://main",${bulk}}]`) },
  "prompt message": { request: () => prompt, answer: (bulk) => result(`"messages":[{"content":{${bulk}}}]`) },
  "error data": { answer: (bulk) => `"error":{"code":1,"message":"No.","data":{${bulk}}}` },
  "content of zeros": own({ answer: (_bulk, bytes) => result(`"content":[${many(bytes, () => "0")}]`) }),
  "many text blocks": own({
    answer: (_bulk, bytes) => result(`"content":[${many(bytes, () => '{"type":"text","text":"a"}')}]`),
  }),
  "many links": own({
    answer: (_bulk, bytes) =>
      result(`"content":[${many(bytes, (index) => `{"type":"resource_link","uri":"test://${index}"}`)}]`),
  }),
  "text full of labels": own({
    answer: (_bulk, bytes) => result(`"content":[{"type":"text","text":"${"password=x ".repeat(bytes / 11)}"}]`),
  }),

  "log message": { before: (bulk) => message("notifications/message", `"level":"error","data":{${bulk}}`) },
  progress: { before: (bulk) => message("notifications/progress", `"progressToken":TOKEN,"progress":1,${bulk}`) },
  question: { before: (bulk) => message("sampling/createMessage", `"messages":[{${bulk}}]`, '"id":"q",') },
  "lines that are not JSON": own({ before: (_bulk, bytes) => "Loading\n".repeat(bytes / 8) }),

  "tool definitions": { list: tools, unlocked: true },
  "tool definitions, held by the lock": { list: tools },
  "one tool definition": {
    list: ["tools/list", "tools", (shape, bytes) => tool(0, `,${shape(bytes)}`)],
    unlocked: true,
  },
  "many tools": manyItems("tools/list", "tools", (index) => tool(index)),
  "many prompts": manyItems("prompts/list", "prompts", (index) => `{"name":"p${index}"}`),
  "many resources": manyItems("resources/list", "resources", (index) => `{"name":"r","uri":"test://${index}"}`),
  "list of zeros": manyItems("tools/list", "tools", () => "0"),
};

/** The text of one part of a position. */
export function textOf(
  part: Text | undefined,
  position: Position,
  shape: ShapeName,
  bytes: number,
): string | undefined {
  return part?.(position.hasOwnShape ? "" : shapes[shape](bytes), bytes);
}
