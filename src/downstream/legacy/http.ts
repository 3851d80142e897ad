import type { Gateway } from "../../gateway/gateway.ts";
import type { Json } from "../../json/json.ts";
import { LEGACY_VERSIONS } from "../../protocol/eras.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { errorResponse, type Request } from "../../protocol/message.ts";
import type { LegacyAdapter } from "../adapters.ts";
import type { Frame } from "../frames.ts";
import type { HttpReply } from "../http/replies.ts";
import type { Sender } from "../reply.ts";
import { receiveBatch } from "./batch.ts";
import { HttpSessions } from "./http-sessions.ts";
import type { LegacySession } from "./session.ts";

const SESSION = "mcp-session-id";

/** The legacy adapter for Streamable HTTP, where a header names the session. */
export class LegacyHttp implements LegacyAdapter<HttpReply> {
  readonly sessions: HttpSessions;

  constructor(gateway: Gateway) {
    this.sessions = new HttpSessions(gateway);
  }

  accepts(sender: Sender): boolean {
    return Boolean(sender.headers?.[SESSION]) || !namesOtherVersion(sender);
  }

  receive(frame: Frame, reply: HttpReply, sender: Sender): void {
    if (Array.isArray(frame)) {
      const session = this.sessionOf(sender, reply);
      if (session) receiveBatch(session, frame, reply);
    } else if (frame.kind === "rejected" && !(frame.question && sender.headers?.[SESSION])) {
      reply.end(errorResponse(frame.id, frame.error), 400);
    } else if (frame.kind !== "request") this.sessionOf(sender, reply)?.receive(frame, reply);
    else if (frame.method === "initialize") this.initialize(frame, reply, sender);
    else this.sessionOf(sender, reply, frame.id)?.receive(frame, reply);
  }

  /** GET opens a session's own stream, and DELETE ends the session. */
  manage(method: string | undefined, reply: HttpReply, sender: Sender): void {
    if (!sender.headers?.[SESSION]) {
      reply.response.setHeader("allow", "POST");
      reply.refuse(405, `${method} needs the Mcp-Session-Id of a session.`);
      return;
    }
    const session = this.sessionOf(sender, reply);
    if (!session) return;
    if (method === "DELETE") {
      this.sessions.end(session);
      reply.end(undefined, 204);
    } else if (reply.acceptsStream) session.listenOn(reply);
    else reply.refuse(406, "GET needs Accept: text/event-stream.");
  }

  private initialize(request: Request, reply: HttpReply, { caller, profile }: Sender): void {
    const session = this.sessions.open(caller, request.params, profile);
    if (session instanceof GatewayError) reply.end(errorResponse(request.id, session), 503);
    else {
      reply.response.setHeader(SESSION, session.session);
      void session.initialize(request, reply).then((succeeded) => succeeded || this.sessions.end(session));
    }
  }

  /** The request's session. If it has none, the request is refused here. */
  private sessionOf(sender: Sender, reply: HttpReply, id?: Json): LegacySession | undefined {
    const named = sender.headers?.[SESSION];
    const session = typeof named === "string" ? this.sessions.find(named, sender.caller, sender.profile) : undefined;
    if (named === undefined) reply.refuse(400, "The request has no Mcp-Session-Id. Send initialize first.", id);
    else if (!session) reply.refuse(404, "Session not found. Send initialize to start a new one.", id);
    else if (!namesOtherVersion(sender)) return session;
    else reply.refuse(400, `MCP-Protocol-Version must be ${session.version} in this session.`, id);
    return undefined;
  }
}

function namesOtherVersion({ headers }: Sender): boolean {
  const version = headers?.["mcp-protocol-version"];
  return version !== undefined && !LEGACY_VERSIONS.includes(String(version));
}
