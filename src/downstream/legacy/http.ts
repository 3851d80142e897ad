import type { Gateway } from "../../gateway/gateway.ts";
import type { Json } from "../../json/json.ts";
import { LEGACY_VERSIONS } from "../../protocol/eras.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { errorResponse, type Request } from "../../protocol/message.ts";
import type { LegacyAdapter } from "../adapters.ts";
import { endInFailure } from "../failures.ts";
import { type Frame, requestIn } from "../frames.ts";
import type { HttpReply } from "../http/replies.ts";
import type { Sender } from "../reply.ts";
import { receiveBatch } from "./batch.ts";
import { HttpSessions } from "./http-sessions.ts";
import type { LegacySession } from "./session.ts";
import { stateIn } from "./session-state.ts";

const SESSION = "mcp-session-id";
/**
 * The SDKs try twice to reopen a stream, this far apart, and then never again. One process needs time to start again,
 * while another replica is there at once.
 */
const RECONNECT_MS = { alone: 5000, replicas: 1500 };
/** Clients of earlier revisions may fail on an event that has no data. */
const RECONNECT_SINCE = "2025-11-25";

/** The legacy adapter for Streamable HTTP, where a header names the session. */
export class LegacyHttp implements LegacyAdapter<HttpReply> {
  readonly sessions: HttpSessions;
  private readonly reconnectMs: number;

  constructor(gateway: Gateway) {
    this.reconnectMs = gateway.store ? RECONNECT_MS.replicas : RECONNECT_MS.alone;
    this.sessions = new HttpSessions(gateway);
  }

  accepts(sender: Sender): boolean {
    return Boolean(sender.headers?.[SESSION]) || !namesOtherVersion(sender);
  }

  receive(frame: Frame, reply: HttpReply, sender: Sender): void {
    const request = requestIn(frame);
    if (!Array.isArray(frame) && frame.kind === "rejected" && !(frame.question && sender.headers?.[SESSION])) {
      reply.end(errorResponse(frame.id, frame.error), 400);
    } else if (request?.method === "initialize") this.initialize(request, reply, sender);
    else {
      const session = this.liveSession(sender);
      if (session) receiveIn(session, frame, reply);
      else this.resume(sender, reply, request?.id, (resumed) => receiveIn(resumed, frame, reply));
    }
  }

  /** GET opens a session's own stream, and DELETE ends the session. */
  manage(method: string | undefined, reply: HttpReply, sender: Sender): void {
    if (!sender.headers?.[SESSION]) {
      reply.response.setHeader("allow", "POST");
      reply.refuse(405, `${method} needs the Mcp-Session-Id of a session.`);
      return;
    }
    this.resume(sender, reply, undefined, (session) => {
      if (method === "DELETE") {
        void this.sessions
          .delete(session)
          .then((refusal) => (refusal ? refuseForNow(reply, refusal) : reply.end(undefined, 204)));
      } else if (reply.acceptsStream) {
        session.listenOn(reply);
        if (session.version >= RECONNECT_SINCE) reply.reconnectAfter(this.reconnectMs);
      } else reply.refuse(406, "GET needs Accept: text/event-stream.");
    });
  }

  private initialize(request: Request, reply: HttpReply, sender: Sender): void {
    const session = this.sessions.open(sender, stateIn(request.params));
    if (session instanceof GatewayError) refuseForNow(reply, session, request.id);
    else {
      reply.response.setHeader(SESSION, session.session);
      void session.initialize(request, reply).then((succeeded) => succeeded || this.sessions.drop(session));
    }
  }

  private liveSession(sender: Sender): LegacySession | undefined {
    const named = sender.headers?.[SESSION];
    return typeof named === "string" && !namesOtherVersion(sender) ? this.sessions.find(named, sender) : undefined;
  }

  /** Serves the request in its session, which may have to come from the store, or refuses it. */
  private resume(
    sender: Sender,
    reply: HttpReply,
    id: Json | undefined,
    serve: (session: LegacySession) => void,
  ): void {
    const named = sender.headers?.[SESSION];
    if (named === undefined) {
      reply.refuse(400, "The request has no Mcp-Session-Id. Send initialize first.", id);
      return;
    }
    // The connection is also cut when the caller loses access.
    const isWanted = (): boolean => !reply.response.destroyed;
    const settle = (session: LegacySession | GatewayError | undefined): void => {
      if (session instanceof GatewayError) refuseForNow(reply, session, id);
      else if (!session) reply.refuse(404, "Session not found. Send initialize to start a new one.", id);
      else if (!namesOtherVersion(sender)) serve(session);
      else reply.refuse(400, `MCP-Protocol-Version must be ${session.version} in this session.`, id);
    };
    this.sessions.resume(String(named), sender, isWanted, settle).catch((thrown) => endInFailure(reply, id, thrown));
  }
}

function receiveIn(session: LegacySession, frame: Frame, reply: HttpReply): void {
  if (Array.isArray(frame)) receiveBatch(session, frame, reply);
  else session.receive(frame, reply);
}

function refuseForNow(reply: HttpReply, refusal: GatewayError, id?: Json): void {
  reply.response.setHeader("retry-after", 2);
  reply.end(errorResponse(id, refusal), 503);
}

function namesOtherVersion({ headers }: Sender): boolean {
  const version = headers?.["mcp-protocol-version"];
  return version !== undefined && !LEGACY_VERSIONS.includes(String(version));
}
