import type { IncomingMessage, ServerResponse } from "node:http";
import type { Gateway } from "../../gateway/gateway.ts";
import { SLICE_BYTES } from "../../json/pieces.ts";
import type { Caller } from "../../protocol/client.ts";
import type { Credential } from "../../protocol/credential.ts";
import { deliver } from "../adapters.ts";
import { endInFailure } from "../failures.ts";
import { type Frame, readFrame, readFrameInTurns, requestIn } from "../frames.ts";
import { LegacyHttp } from "../legacy/http.ts";
import { SHUTTING_DOWN } from "./admission.ts";
import { HttpReply, Replies } from "./replies.ts";

const UNREAD = "This caller has yet to read earlier answers, and limits.unreadOutput is reached.";

/** Streamable HTTP for both eras at one path. The caller has been authenticated by now. */
export class McpEndpoint {
  readonly replies: Replies;
  readonly legacy: LegacyHttp;
  /** While set, it takes only what open calls need: answers, cancellations and later rounds. */
  draining = false;
  private readonly gateway: Gateway;

  constructor(gateway: Gateway) {
    this.gateway = gateway;
    this.replies = new Replies(() => gateway.config.limits);
    this.legacy = new LegacyHttp(gateway);
  }

  post(_http: IncomingMessage, response: ServerResponse, credential: Credential, body: Buffer, profile?: string): void {
    const reply = new HttpReply(this.replies, response, credential);
    const { limits } = this.gateway.config;
    if (body.length <= SLICE_BYTES) return void this.receive(readFrame(body, limits), reply, profile);
    // A client that hangs up meanwhile has cancelled its request.
    void readFrameInTurns(body, limits).then((frame) => response.destroyed || this.receive(frame, reply, profile));
  }

  private receive(frame: Frame, reply: HttpReply, profile: string | undefined): void {
    const { caller, requestHeaders: headers } = reply;
    const id = requestIn(frame)?.id;
    try {
      if (this.draining && this.beginsWork(frame)) reply.refuse(503, SHUTTING_DOWN, id, "internal");
      else if ((id || Array.isArray(frame)) && this.replies.backlog.blocks(caller)) {
        reply.refuse(503, UNREAD, id, "over_limit");
      } else deliver(this.gateway, this.legacy, frame, reply, { caller, profile, headers });
    } catch (thrown) {
      endInFailure(reply, id, thrown);
    }
  }

  /** GET and DELETE, which act on a session. */
  manage(
    { method, headers }: IncomingMessage,
    response: ServerResponse,
    credential: Credential,
    profile?: string,
  ): void {
    const reply = new HttpReply(this.replies, response, credential);
    this.legacy.manage(method, reply, { caller: credential.caller, profile, headers });
  }

  /** Cuts off the streams and calls of the callers that match. Their sessions can be resumed, unless they are blocked. */
  disconnect(matches: (caller: Caller) => boolean): void {
    for (const { caller, response } of this.replies.open) if (matches(caller)) response.destroy();
    this.legacy.sessions.disconnect(matches);
    this.gateway.features.revoke(matches);
  }

  close(): Promise<void> {
    this.draining = true;
    const stored = this.legacy.sessions.close();
    this.replies.close();
    return stored;
  }

  private beginsWork(frame: Frame): boolean {
    return [frame].flat().some((one) => one.kind === "request" && !this.gateway.features.resumes(one));
  }
}
