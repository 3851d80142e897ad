// The floor: what Node's HTTP server and undici cost by themselves. It passes bytes on and reads none of them, so it
// suits only a server that answers in order. Usage: relay.js UPSTREAM_JSON --port N
import { spawn } from "node:child_process";
import { createServer, type ServerResponse } from "node:http";
import { parseArgs } from "node:util";
import { Agent } from "undici";
import { LineWriter } from "../../src/protocol/line-writer.ts";
import { atTurnEnd } from "../../src/util/turn.ts";
import { onLines } from "../lines.ts";
import type { Upstream } from "../protocol.ts";

type Forward = (body: Buffer, response: ServerResponse) => void;

function answer(response: ServerResponse, body: Buffer): void {
  response.writeHead(200, { "content-type": "application/json", "content-length": body.length }).end(body);
}

function toStdio(command: string, args: string[]): Forward {
  const server = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
  const writer = new LineWriter(server.stdin);
  const waiting: ServerResponse[] = [];
  onLines(server.stdout, (line) => answer(waiting.shift() as ServerResponse, line));
  return (body, response) => {
    writer.send(body.toString());
    if (body.includes('"id"')) waiting.push(response);
    else answer(response, Buffer.alloc(0));
  };
}

function toHttp({ origin, pathname: path }: URL): Forward {
  const agent = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
  const headers = { "content-type": "application/json", accept: "application/json, text/event-stream" };
  return (body, response) => {
    const chunks: Buffer[] = [];
    agent.dispatch(
      { origin, path, method: "POST", headers, body },
      {
        onRequestStart() {},
        onResponseStart() {},
        onResponseData: (_, chunk) => void chunks.push(chunk),
        onResponseEnd: () => atTurnEnd(() => answer(response, Buffer.concat(chunks))),
        onResponseError: (_, error) => response.destroy(error),
      },
    );
  };
}

const { values, positionals } = parseArgs({ options: { port: { type: "string" } }, allowPositionals: true });
const upstream = JSON.parse(String(positionals[0])) as Upstream;
const forward = "url" in upstream ? toHttp(new URL(upstream.url)) : toStdio(upstream.command, upstream.args);

createServer({ keepAliveTimeout: 0 }, (request, response) => {
  if (request.url === "/readyz") response.end();
  // The load client writes a small request in one piece, so the body is there by then.
  else atTurnEnd(() => forward(request.read(request.readableLength), response));
}).listen(Number(values.port), "127.0.0.1");
