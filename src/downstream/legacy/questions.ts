import { randomUUID } from "node:crypto";
import type { Json } from "../../json/json.ts";
import { type Fragment, quote, withMembers } from "../../json/splice.ts";
import type { Question } from "../../protocol/client.ts";
import { GatewayError, messageOf } from "../../protocol/errors.ts";
import { notification, type Response, request } from "../../protocol/message.ts";
import type { Answer } from "../../protocol/outcome.ts";

interface Open {
  finish(answer: Answer | GatewayError): void;
  onProgress: Question["onProgress"];
}

/** The questions that a legacy client has been sent as requests, and has yet to answer. */
export class OpenQuestions {
  private lastId: number;
  private readonly open = new Map<number, Open>();
  private closedBy: GatewayError | undefined;

  constructor(lastId = 0) {
    this.lastId = lastId;
  }

  ask({ method, params, signal, onProgress }: Question, send: (message: Fragment) => boolean): Promise<Answer> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      if (this.closedBy) throw this.closedBy;
      const id = ++this.lastId;
      const finish = (answer: Answer | GatewayError): void => {
        this.open.delete(id);
        signal.removeEventListener("abort", withdraw);
        if (answer instanceof GatewayError) reject(answer);
        else resolve(answer);
      };
      const withdraw = (): void => {
        send(
          notification("notifications/cancelled", `{"requestId":${id},"reason":${quote(messageOf(signal.reason))}}`),
        );
        finish(GatewayError.from(signal.reason));
      };
      this.open.set(id, { finish, onProgress });
      signal.addEventListener("abort", withdraw);
      const sent = send(request(id, method, legacyParams(params, id)));
      if (!sent) finish(new GatewayError("denied", "The client has no stream open on which it could be asked."));
    });
  }

  answered({ id, answer }: Response): void {
    this.open.get(id?.number ?? 0)?.finish(answer);
  }

  /** The client answered, but what it sent cannot be passed on. */
  rejected(id: Json, { message }: GatewayError): void {
    this.open.get(id.number ?? 0)?.finish(new GatewayError("denied", `The client's answer was refused. ${message}`));
  }

  progressed(progress: Json): void {
    this.open.get(progress.get("progressToken")?.number ?? 0)?.onProgress?.(progress);
  }

  /** Fails the open questions, and all later ones. */
  close(reason: GatewayError): void {
    this.closedBy = reason;
    for (const { finish } of this.open.values()) finish(reason);
  }
}

function legacyParams(params: Json, id: number): Fragment {
  const meta = params.get("_meta");
  const needsId = params.get("mode")?.string === "url" && !params.get("elicitationId");
  return withMembers(params, {
    // The modern era dropped the id that this one requires of a URL elicitation.
    ...(needsId && { elicitationId: quote(randomUUID()) }),
    // Two servers may choose one progress token, so the question's id stands in for it.
    ...(meta?.get("progressToken") && { _meta: withMembers(meta, { progressToken: String(id) }) }),
  });
}
