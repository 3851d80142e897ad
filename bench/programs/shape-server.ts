// A legacy stdio server for `npm run bench:shapes`. A call of its `prepare` tool says what it is to send next.
// It parses no large request, so that it leaves the processors to the gateway.
import { onLines } from "../lines.ts";
import { versions } from "../protocol.ts";
import { type Position, positions, textOf } from "../shapes/positions.ts";
import { type ShapeName, shapes } from "../shapes/shapes.ts";

const HEAD = /^\{"jsonrpc":"2.0","id":(\d+),"method":"([^"]+)"/;
const listChanged = { listChanged: true };
const capabilities = { tools: listChanged, prompts: listChanged, resources: listChanged, completions: {}, logging: {} };
const tool = (name: string): string => JSON.stringify({ name, inputSchema: { type: "object" } });
const items: Record<string, string[]> = {
  tools: ["prepare", "announce", "work", "risky"].map(tool),
  prompts: ['{"name":"work"}'],
  resources: ['{"name":"main","uri":"test://main"}'],
};
/** The client knows a changed list by this item, which comes and goes. */
const MARKER = '{"name":"marker","uri":"test://marker","inputSchema":{"type":"object"}}';
let showsMarker = true;
let next: { answer?: Buffer; before?: string; list?: [key: string, items: Buffer] } = {};

function prepare(given: { position: string; shape: ShapeName; bytes: number }): void {
  const position = positions[given.position] as Position;
  const { shape, bytes } = given;
  const answer = textOf(position.answer, position, shape, bytes);
  const { list } = position;
  next = {
    answer: answer === undefined ? undefined : Buffer.from(answer),
    before: textOf(position.before, position, shape, bytes),
    list: list && [list[1], Buffer.from(`,${list[2](shapes[shape], bytes)}`)],
  };
}

function send(...parts: (string | Buffer)[]): void {
  for (const part of [...parts, "\n"]) process.stdout.write(part);
}

onLines(process.stdin, (line) => {
  const head = line.toString("utf8", 0, 200);
  const [, id, method = ""] = HEAD.exec(head) ?? [];
  if (!id) return;
  const answer = (...parts: (string | Buffer)[]): void => send(`{"jsonrpc":"2.0","id":${id},`, ...parts, "}");
  const key = /^(\w+)\/list$/.exec(method)?.[1];
  if (method === "initialize") {
    answer(`"result":${JSON.stringify({ protocolVersion: versions.legacy, capabilities, serverInfo: {} })}`);
  } else if (key) {
    const small = [...(showsMarker ? [MARKER] : []), ...(items[key] ?? [])];
    answer(`"result":{"${key}":[${small}`, next.list?.[0] === key ? next.list[1] : "", "]}");
  } else if (/^(server\/discover|resources\/templates\/list)$/.test(method)) {
    answer('"error":{"code":-32601,"message":"Method not found"}');
  } else if (head.includes('"name":"prepare"')) {
    prepare(JSON.parse(line.toString()).params.arguments);
    answer('"result":{"content":[]}');
  } else if (head.includes('"name":"announce"')) {
    showsMarker = !showsMarker;
    send(`{"jsonrpc":"2.0","method":"notifications/${next.list?.[0]}/list_changed"}`);
    answer('"result":{"content":[]}');
  } else {
    if (next.before) send(next.before.replace("TOKEN", id));
    answer(next.answer ?? '"result":{"content":[]}');
  }
});
