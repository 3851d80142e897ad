import type { Gateway } from "../../gateway/gateway.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { errorResponse, resultResponse } from "../../protocol/message.ts";
import type { LegacyAdapter } from "../adapters.ts";
import type { Frame } from "../frames.ts";
import type { Reply, Sender } from "../reply.ts";
import { receiveBatch } from "./batch.ts";
import { LegacySession } from "./session.ts";
import { stateIn } from "./session-state.ts";

/** The legacy adapter for stdio, where the connection is the session. */
export class LegacyStdio implements LegacyAdapter<Reply> {
  session: LegacySession | undefined;
  private readonly gateway: Gateway;
  private readonly openStream: () => Reply;

  constructor(gateway: Gateway, openStream: () => Reply) {
    this.gateway = gateway;
    this.openStream = openStream;
  }

  /** A client may ping before it initializes. */
  accepts(_: Sender, method?: string): boolean {
    return this.session !== undefined || method === "ping";
  }

  receive(frame: Frame, reply: Reply, { caller, profile }: Sender): void {
    if (Array.isArray(frame)) {
      if (this.session) receiveBatch(this.session, frame, reply);
      else reply.end(errorResponse(undefined, new GatewayError("invalid_request", "A batch needs initialize first.")));
    } else if (this.session) this.session.receive(frame, reply);
    else if (frame.kind === "rejected") reply.end(errorResponse(frame.id, frame.error));
    else if (frame.kind !== "request") reply.end();
    else if (frame.method === "ping") reply.end(resultResponse(frame.id, "{}"));
    else {
      this.session = new LegacySession(this.gateway, caller, "", stateIn(frame.params), profile);
      this.session.listenOn(this.openStream());
      void this.session.initialize(frame, reply);
    }
  }
}
