// HTTP/1.1 straight on sockets: a library client costs about as much a call as the gateway under test.
import { connect, type Socket } from "node:net";
import type { Connection, Headers } from "./connection.ts";

interface Response {
  head: string;
  body: Buffer;
}

export function httpConnection(port: number, key: string, path = "/mcp"): Connection & { hangUp(): void } {
  const idle: Socket[] = [];
  let common =
    `POST ${path} HTTP/1.1\r\nhost: 127.0.0.1:${port}\r\nauthorization: Bearer ${key}\r\n` +
    "content-type: application/json\r\naccept: application/json, text/event-stream\r\n";
  let session: string | undefined;
  let notifications = 0;

  async function post(message: string, headers: Headers): Promise<Buffer> {
    let request = common;
    for (const name in headers) request += `${name}: ${headers[name]}\r\n`;
    request += `content-length: ${Buffer.byteLength(message)}\r\n\r\n${message}`;

    let socket = idle.pop();
    while (socket?.destroyed) socket = idle.pop();
    socket ??= open(port);
    const { head, body } = await exchange(socket, request);
    idle.push(socket);

    if (!head.startsWith("HTTP/1.1 20")) throw new Error(`${head.split("\r\n")[0]}: ${body}`);
    if (!session) {
      session = /^mcp-session-id: .*\r\n/im.exec(head)?.[0];
      common += session ?? "";
    }
    if (!/^content-type: text\/event-stream/im.test(head)) return body;
    const events = eventsOf(body);
    notifications += events.length - 1;
    return events.at(-1) ?? body;
  }

  return {
    get notifications() {
      return notifications;
    },
    request: (_id, message, headers) => post(message, headers),
    notify: async (message, headers) => void (await post(message, headers)),
    hangUp() {
      for (const socket of idle) socket.destroy();
    },
  };
}

function open(port: number): Socket {
  const socket = connect({ host: "127.0.0.1", port, noDelay: true });
  // An error also closes the socket, which fails the exchange that is using it.
  return socket.on("error", () => socket.destroy());
}

function exchange(socket: Socket, request: string): Promise<Response> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let received = 0;
    let head = "";
    let total = Number.NaN;
    const onClose = (): void => reject(new Error("The connection closed before the reply ended."));
    const onData = (chunk: Buffer): void => {
      chunks.push(chunk);
      received += chunk.length;
      if (!head) {
        const start = join(chunks);
        const headEnd = start.indexOf("\r\n\r\n");
        if (headEnd === -1) return;
        head = start.toString("latin1", 0, headEnd + 4);
        total = head.length + Number(/^content-length: (\d+)/im.exec(head)?.[1]);
      }
      const chunked = Number.isNaN(total);
      if (chunked ? !endsChunkedBody(chunks) : received < total) return;
      socket.off("data", onData).off("close", onClose);
      const body = join(chunks).subarray(head.length);
      resolve({ head, body: chunked ? unchunk(body) : body });
    };
    socket.on("data", onData).on("close", onClose).write(request);
  });
}

function join(chunks: Buffer[]): Buffer {
  return (chunks.length === 1 && chunks[0]) || Buffer.concat(chunks);
}

/** JSON cannot hold a raw line break, so only the last chunk of a body looks like this. */
function endsChunkedBody(chunks: Buffer[]): boolean {
  const end = "\r\n0\r\n\r\n";
  return Buffer.concat(chunks.slice(-end.length).map((chunk) => chunk.subarray(-end.length)))
    .toString("latin1")
    .endsWith(end);
}

function unchunk(body: Buffer): Buffer {
  const parts: Buffer[] = [];
  for (let at = 0; at < body.length;) {
    const start = body.indexOf("\r\n", at) + 2;
    const end = start + Number.parseInt(body.toString("latin1", at, start), 16);
    parts.push(body.subarray(start, end));
    at = end + 2;
  }
  return Buffer.concat(parts);
}

/** The data of each event that has any. The reply is the last. */
function eventsOf(stream: Buffer): Buffer[] {
  const events: Buffer[] = [];
  for (let at = stream.indexOf("data:"); at !== -1;) {
    const end = stream.indexOf(10, at);
    if (end - at > "data: ".length) events.push(stream.subarray(at + "data:".length, end));
    at = stream.indexOf("data:", end);
  }
  return events;
}
