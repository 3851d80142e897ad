import { once } from "node:events";
import { Agent, type IncomingMessage, request } from "node:http";
import type { Peer } from "../launch.ts";
import { versions } from "../protocol.ts";
import { bearerKey } from "../subjects.ts";

const HEAD_BYTES = 2048;

/** A legacy client that sends bytes as they are, and keeps only the start of each reply. */
export class ShapeClient {
  readonly #agent = new Agent({ keepAlive: true });
  readonly #port: number | undefined;
  #session: string | undefined;
  #nextId = 1;

  constructor(gateway: Peer) {
    this.#port = gateway.port;
  }

  async connect(): Promise<void> {
    const params = { protocolVersion: versions.legacy, capabilities: { sampling: {} }, clientInfo: { name: "shapes" } };
    await this.post(this.body(`"method":"initialize","params":${JSON.stringify(params)}`));
    await this.post(this.body('"method":"notifications/initialized"', true));
  }

  body(members: string, isNotification = false): Buffer {
    if (members.startsWith('"batch":')) return Buffer.from(members.slice('"batch":'.length));
    return Buffer.from(`{"jsonrpc":"2.0",${isNotification ? "" : `"id":${this.#nextId++},`}${members}}`);
  }

  call(tool: string, given: object = {}): Buffer {
    const params = { name: `main__${tool}`, arguments: given, _meta: { progressToken: 1 } };
    return this.body(`"method":"tools/call","params":${JSON.stringify(params)}`);
  }

  async post(body: Buffer, path = "/mcp"): Promise<string> {
    const opens = body.subarray(0, 100).includes('"initialize"');
    const headers = {
      authorization: `Bearer ${bearerKey}`,
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      ...(!opens && { "mcp-session-id": this.#session }),
    };
    const options = { host: "127.0.0.1", port: this.#port, method: "POST", path, headers, agent: this.#agent };
    const [response] = (await once(request(options).end(body), "response")) as [IncomingMessage];
    this.#session ??= response.headers["mcp-session-id"] as string;
    let head = "";
    for await (const chunk of response) if (head.length < HEAD_BYTES) head += chunk.toString("utf8", 0, HEAD_BYTES);
    return head;
  }

  hangUp(): void {
    this.#agent.destroy();
  }
}
