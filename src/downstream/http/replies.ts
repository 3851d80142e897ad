import type { ServerResponse } from "node:http";
import { LONGEST_TIMER } from "../../config/schema/values.ts";
import type { Limits } from "../../config/types.ts";
import type { Json } from "../../json/json.ts";
import { byteLength, type Chunk, type Fragment, toChunks } from "../../json/splice.ts";
import type { HttpHeaders } from "../../protocol/call.ts";
import type { Caller } from "../../protocol/client.ts";
import type { Credential } from "../../protocol/credential.ts";
import { type ErrorKind, GatewayError } from "../../protocol/errors.ts";
import { hasModernHeaders } from "../../protocol/headers.ts";
import { writeChunks } from "../../protocol/line-writer.ts";
import { errorResponse } from "../../protocol/message.ts";
import { SlotTable } from "../../util/slot-table.ts";
import type { Reply } from "../reply.ts";
import { Backlog, Outbox, SLICE } from "./backlog.ts";

/** Proxies and clients give up on a response that stays silent, some after 30 seconds. */
const KEEP_ALIVE_MS = 10_000;
const NEW_TOKEN_RECONNECT_MS = 1000;
const STREAM_HEADERS = { "content-type": "text/event-stream", "cache-control": "no-cache", "x-accel-buffering": "no" };

/** Every response that is open or not yet read. */
export class Replies {
  readonly open = new SlotTable<HttpReply>();
  readonly backlog: Backlog;
  private readonly keepAlive = setInterval(() => {
    for (const reply of this.open) reply.keepAlive();
  }, KEEP_ALIVE_MS).unref();

  constructor(limits: () => Limits) {
    this.backlog = new Backlog(limits);
  }

  close(): void {
    clearInterval(this.keepAlive);
    this.backlog.close();
  }
}

function eventOf(message: Fragment): Chunk[] {
  return toChunks(["event: message\ndata: ", message, "\n\n"]);
}

/** A response that is plain JSON unless something has to be said before the answer. */
export class HttpReply implements Reply {
  onShutdown: (() => void) | undefined = undefined;
  private hangUpListener: (() => void) | undefined = undefined;
  private readonly ticket: number;
  private outbox: Outbox | undefined = undefined;
  private expiry: NodeJS.Timeout | undefined = undefined;
  private finished = false;
  private streaming = false;
  private silent = false;
  private reconnects = false;
  private readonly replies: Replies;
  readonly response: ServerResponse;
  readonly acceptsStream: boolean;
  readonly credential: Credential;

  constructor(replies: Replies, response: ServerResponse, credential: Credential) {
    this.replies = replies;
    this.response = response;
    const { accept } = response.req.headers;
    this.acceptsStream = accept === undefined || accept.includes("text/event-stream") || accept.includes("*/*");
    this.credential = credential;
    this.ticket = replies.open.add(this);
    response.on("close", () => {
      if (this.finish()) this.hangUpListener?.();
    });
  }

  get requestHeaders(): HttpHeaders {
    return this.response.req.headers;
  }

  get caller(): Caller {
    return this.credential.caller;
  }

  onHangUp(listener: () => void): void {
    this.hangUpListener = listener;
  }

  send(message: Fragment): boolean {
    return !(this.outbox?.bytes && this.replies.backlog.full) && this.stream(eventOf(message));
  }

  end(message?: Fragment, status = 200): void {
    if (this.streaming && message) this.stream(eventOf(message));
    else if (!message && status === 200) this.stream([]);
    if (!this.finish()) return;
    const { response } = this;
    if (this.streaming) (this.outbox ?? response).end();
    else if (!message) response.writeHead(status === 200 ? 202 : status, { "content-length": 0 }).end();
    else {
      const chunks = toChunks(message);
      response.writeHead(status, { "content-type": "application/json", "content-length": byteLength(chunks) });
      // Given the body, `end` would add an empty write to it, and the two would take Node's slower path.
      response.cork();
      this.write(chunks);
      response.uncork();
      (this.outbox ?? response).end();
    }
  }

  refuse(status: number, message: string, id?: Json, kind: ErrorKind = "invalid_request"): void {
    this.end(errorResponse(id, new GatewayError(kind, message), hasModernHeaders(this.requestHeaders)), status);
  }

  /** A stream with no end of its own ends with the token that opened it. */
  hold(onShutdown: () => void): void {
    const left = this.credential.expires - Date.now();
    if (Number.isFinite(left)) {
      this.expiry = setTimeout(
        () => {
          if (this.reconnects) this.reconnectAfter(NEW_TOKEN_RECONNECT_MS);
          onShutdown();
        },
        Math.min(left, LONGEST_TIMER),
      ).unref();
    }
    this.onShutdown = onShutdown;
    this.stream([": open\n\n"]);
  }

  /** Tells the client how long to wait before each attempt to open this stream again. */
  reconnectAfter(ms: number): void {
    this.reconnects = true;
    this.stream([`retry: ${ms}\n\n`]);
  }

  keepAlive(): void {
    // Node tells a response of its connection's end only while it has the socket, which a pipelined one may never get.
    if (this.response.req.socket.destroyed) this.response.emit("close");
    if (this.silent) this.stream([":\n\n"]);
    this.silent = true;
  }

  private stream(chunks: Chunk[]): boolean {
    if (this.finished || !this.acceptsStream) return false;
    if (!this.streaming) this.response.writeHead(200, STREAM_HEADERS);
    this.streaming = true;
    this.silent = false;
    this.write(chunks);
    return true;
  }

  private write(chunks: Chunk[]): void {
    const { response } = this;
    if (!this.outbox && chunks.reduce((size, { length }) => size + length, response.writableLength) >= SLICE) {
      this.outbox = new Outbox(this.replies.backlog, response, this.caller);
    }
    if (this.outbox) this.outbox.write(chunks);
    else writeChunks(response, chunks);
  }

  /** Returns whether it was still open. */
  private finish(): boolean {
    if (this.finished) return false;
    this.finished = true;
    clearTimeout(this.expiry);
    this.replies.open.delete(this.ticket);
    return true;
  }
}
