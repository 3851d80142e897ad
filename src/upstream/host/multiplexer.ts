import { Json } from "../../json/json.ts";
import { joined, type Pieces, sizeOf } from "../../json/pieces.ts";
import { type Changes, type Fragment, withMembers } from "../../json/splice.ts";
import { withoutByteOrderMark } from "../../protocol/byte-order-mark.ts";
import { type Edges, edgesOf, hintsFromEdges, hintsFromJson } from "../../protocol/edges.ts";
import { META } from "../../protocol/eras.ts";
import { GatewayError } from "../../protocol/errors.ts";
import {
  errorResponse,
  type Message,
  type Notification,
  notification,
  ownId,
  type Request,
  readMessage,
  request,
} from "../../protocol/message.ts";
import type { Answer } from "../../protocol/outcome.ts";
import { createdTask, taskIdIn } from "../../protocol/tasks.ts";
import { withId } from "./answers.ts";
import { Questions } from "./questions.ts";
import { type Forwarded, Requests, windowsOf } from "./requests.ts";
import { Session } from "./session.ts";
import type { Window } from "./window.ts";
import { EVENT_MARK } from "./wire.ts";

/** Past this size, it costs less to find an answer's id at its edges than to scan it. */
const SCANNED_BYTES = 4096;
const CANCELLED = "notifications/cancelled";
/** Each window passes on only those that its client has asked for, or has an id for. */
const FOR_ALL = /^notifications\/(\w+\/list_changed|resources\/updated|elicitation\/complete)$/;

/** Lets each window speak JSON-RPC to one process as if it were alone with it. */
export class Multiplexer {
  readonly session = new Session((window, message, onAnswer) => this.forward(window, message, onAnswer));
  private readonly requests = new Requests();
  private readonly questions: Questions;
  private initialized = false;
  private readonly windows: ReadonlySet<Window>;
  /** Returns false if the server is not reading. */
  private readonly toServer: (message: Fragment) => boolean;

  constructor(windows: ReadonlySet<Window>, toServer: (message: Fragment) => boolean) {
    this.windows = windows;
    this.toServer = toServer;
    this.questions = new Questions(windows, this.requests, toServer);
  }

  fromWindow(window: Window, message: Message, envelope: Json): void {
    if (message.kind === "response") this.questions.answered(window, message.id?.text ?? "", envelope);
    else if (message.kind === "request") {
      if (this.session.handle(window, message)) return;
      this.forward(window, message, message.params.get("task") && this.noteTask);
    } else if (message.method === CANCELLED) {
      const id = message.params.get("requestId")?.number;
      const cancelled = this.requests.of(window).find(({ windowId }) => windowId === id);
      if (cancelled) this.cancel(cancelled, message.params);
    } else if (message.method === "notifications/initialized") {
      if (!this.initialized) this.toServer(envelope);
      this.initialized = window.initialized = true;
      this.questions.initialized(window);
    } else this.toServer(envelope);
  }

  left(window: Window): void {
    const params = Json.of({ reason: "The window has closed." });
    // Other windows may be waiting for the answer to its handshake.
    for (const open of this.requests.of(window)) if (open.isCall || !open.onAnswer) this.cancel(open, params);
    this.questions.left(window);
    for (const uri of this.session.left(window)) {
      const { id } = this.requests.add(window, 0, false, undefined);
      this.requests.answer(id);
      this.toServer(request(id, "resources/unsubscribe", uri));
    }
  }

  fromServer(pieces: Pieces): void {
    const size = sizeOf(pieces);
    if (size > SCANNED_BYTES && this.relayUnread(pieces, size, false)) return;
    const bytes = withoutByteOrderMark(joined(pieces));
    let frame: Json;
    try {
      frame = Json.scan(bytes);
    } catch {
      if (!this.relayUnread([bytes], bytes.length, true)) this.junk(bytes);
      return;
    }
    if (frame.isArray) for (const item of frame.each()) this.read(item);
    else this.read(frame);
  }

  oversized(edges: Edges): void {
    const { id, kind } = hintsFromEdges(edges);
    const answered = id && kind !== "request" && kind !== "stray" ? this.settle(id, undefined) : undefined;
    answered?.window.tell({ type: "oversized", id: answered.windowId });
  }

  private forward(window: Window, message: Request, onAnswer: Forwarded["onAnswer"]): void {
    const { method, params } = message;
    const meta = params.get("_meta");
    // A window gives every call a progress token, and none of its own requests.
    const isCall = meta?.get("progressToken") !== undefined;
    const { id } = this.requests.add(window, ownId(message.id), isCall, onAnswer);
    const sent = isCall ? withMembers(params, { _meta: withMembers(meta, { progressToken: `${id}` }) }) : params;
    if (this.toServer(request(id, method, sent))) return;
    this.settle(Json.of(id), undefined);
    const stuck = "The server is not reading its input, and limits.unreadOutput is reached.";
    window.send(errorResponse(message.id, new GatewayError("unavailable", stuck)));
  }

  private readonly noteTask = (answer: Answer | undefined, maker: Forwarded): void => {
    const id = answer?.kind === "complete" ? createdTask(answer.result)?.get("taskId")?.string : undefined;
    if (id) this.requests.tasks.set(id, maker);
  };

  private cancel(open: Forwarded, params: Json): void {
    this.requests.abandon(open);
    this.toServer(notification(CANCELLED, withMembers(params, { requestId: `${open.id}` })));
  }

  private settle(id: Json, answer: Answer | undefined): Forwarded | undefined {
    const answered = this.requests.answer(ownId(id));
    answered?.onAnswer?.(answer, answered);
    this.questions.review();
    return answered;
  }

  /** Returns whether the frame's edges showed it to be an answer. Its window reports one that cannot be read. */
  private relayUnread(pieces: Pieces, size: number, isUnreadable: boolean): boolean {
    const edges = edgesOf(pieces);
    const { id, kind } = hintsFromEdges(edges);
    const isAnswer = kind === "response" || (isUnreadable && kind === "unclear");
    if (!id || !isAnswer || (!isUnreadable && this.requests.get(id)?.onAnswer)) return false;
    const answered = this.settle(id, undefined);
    answered?.window.send(withId(pieces, edges, size, answered.windowId));
    return true;
  }

  private read(envelope: Json): void {
    let message: Message | undefined;
    try {
      message = readMessage(envelope);
    } catch {
      // It may still be meant as an answer.
    }
    if (message?.kind === "request") return void this.questions.receive(message, envelope);
    if (message?.kind === "notification") return void this.notify(message, envelope);
    const { id, kind } = message ?? hintsFromJson(envelope);
    if (!id || kind === "request" || kind === "stray") return void (message || this.junk(Buffer.from(envelope.text)));
    const answered = this.settle(id, message?.answer);
    answered?.window.send(withMembers(envelope, { id: `${answered.windowId}` }));
  }

  /** Windows log it, and quote it if the server does not start. None must take it for an answer or an event. */
  private junk(bytes: Buffer): void {
    if (bytes[0] === EVENT_MARK || bytes.includes('"id"')) return;
    for (const window of this.windows) window.send(bytes);
  }

  private notify({ method, params }: Notification, envelope: Json): void {
    const { requests } = this;
    const relay = (to: Forwarded | undefined, changes: (id: string) => Changes): void =>
      to?.window.send(notification(method, withMembers(params, changes(`${to.windowId}`))));
    const meta = params.get("_meta");
    const stream = meta?.get(META.subscription);
    const requestId = params.get("requestId");
    if (method === "notifications/progress") {
      relay(requests.reporting(params.get("progressToken")), (progressToken) => ({ progressToken }));
    } else if (method === CANCELLED && this.session.era === "legacy") {
      this.questions.withdraw(requestId?.text ?? "", envelope);
    } else if (method === CANCELLED) {
      // A modern server ends a stream this way.
      relay(requestId && this.settle(requestId, undefined), (id) => ({ requestId: id, _meta: undefined }));
    } else if (stream) relay(requests.get(stream), (id) => ({ _meta: withMembers(meta, { [META.subscription]: id }) }));
    else for (const window of this.audience(method, params)) window.send(envelope);
  }

  /** What names no request is for the one window that has calls open, or for all if none has. */
  private audience(method: string, params: Json): Iterable<Window> {
    const task = this.requests.tasks.get(taskIdIn(params) ?? "");
    if (FOR_ALL.test(method)) return this.windows;
    if (task) return [task.window];
    const calling = windowsOf(this.requests.calls);
    if (calling.length === 0) return this.windows;
    return calling.length === 1 ? calling : [];
  }
}
