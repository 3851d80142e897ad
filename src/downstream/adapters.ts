// The one place that tells the protocol eras apart. Transports and the cluster go through it.

import type { Gateway } from "../gateway/gateway.ts";
import type { Json } from "../json/json.ts";
import type { Fragment } from "../json/splice.ts";
import type { Caller, ClientScope } from "../protocol/client.ts";
import { hasModernHeaders } from "../protocol/headers.ts";
import { errorResponse, type Request, resultResponse } from "../protocol/message.ts";
import type { Frame } from "./frames.ts";
import { isModern, scopeIn } from "./modern/client.ts";
import { serveModern } from "./modern/request.ts";
import { asComplete } from "./modern/results.ts";
import type { Reply, Sender } from "./reply.ts";

/** The legacy adapter of one transport. Each keeps its sessions in its own way. */
export interface LegacyAdapter<R extends Reply> {
  /** Whether a message whose body does not show its era is for this adapter. `method` is a request's. */
  accepts(sender: Sender, method?: string): boolean;
  receive(frame: Frame, reply: R, sender: Sender): void;
}

/** Hands a frame to the adapter of its era. Each is judged afresh: a client may probe as modern, then go on as legacy. */
export function deliver<R extends Reply>(
  gateway: Gateway,
  legacy: LegacyAdapter<R>,
  frame: Frame,
  reply: R,
  sender: Sender,
): void {
  if (Array.isArray(frame)) legacy.receive(frame, reply, sender);
  else if (frame.kind === "rejected" && !frame.question && (sender.wasModern || hasModernHeaders(sender.headers))) {
    reply.end(errorResponse(frame.id, frame.error, true), 400);
  } else if (frame.kind === "rejected") legacy.receive(frame, reply, sender);
  else if (frame.kind === "request") {
    const isLegacy = !isModern(frame) && (frame.method === "initialize" || legacy.accepts(sender, frame.method));
    if (sender.calls) sender.wasModern = isModern(frame);
    // To a request of neither era, the modern adapter says what is missing.
    if (isLegacy) legacy.receive(frame, reply, sender);
    else serveModern(gateway, frame, reply, sender);
  } else {
    if (frame.kind === "notification" && frame.method === "notifications/cancelled") sender.calls?.cancel(frame.params);
    if (legacy.accepts(sender)) legacy.receive(frame, reply, sender);
    else reply.end(undefined, 202);
  }
}

/** The state with which a request resumes an earlier call, if its era has such a thing. */
export function requestStateOf(request: Request): string | undefined {
  return isModern(request) ? request.params.get("requestState")?.string : undefined;
}

/** The client's scope, if the request carries all of it and so needs no session. */
export function sessionlessScope(request: Request, caller: Caller, profile?: string): ClientScope | undefined {
  return isModern(request) ? scopeIn(request, caller, profile) : undefined;
}

/** A response with a result of the gateway's own, in the form of the request's era. */
export function responseWith(request: Request, result: Json): Fragment {
  return resultResponse(request.id, isModern(request) ? asComplete(result) : result);
}
