import type { Json } from "../json/json.ts";
import type { Pieces } from "../json/pieces.ts";
import { type Fragment, quote, withMembers } from "../json/splice.ts";
import type { Call } from "../protocol/call.ts";
import type { ClientScope } from "../protocol/client.ts";
import { type Edges, edgesOf, type FrameHints, hintsFromEdges, hintsFromJson } from "../protocol/edges.ts";
import { type ErrorDetails, GatewayError, messageOf } from "../protocol/errors.ts";
import {
  type Message,
  type Notification,
  notification,
  ownId,
  type Request,
  readMessage,
  request,
} from "../protocol/message.ts";
import { fail, failed, type Outcome } from "../protocol/outcome.ts";
import { log } from "../telemetry/log.ts";
import { SlotTable } from "../util/slot-table.ts";
import { withTimeout } from "../util/timeout.ts";
import { AbandonedCalls } from "./abandoned-calls.ts";
import { FrameReader } from "./frame-reader.ts";
import { JunkLog } from "./junk.ts";
import { NotificationLimiter } from "./notification-limiter.ts";
import { Exchange, type Receiver, type ServerContext, type Transport } from "./transport.ts";

/** What a link passes to its era adapter. */
export interface Listener {
  request(message: Request, via: Call | undefined): void;
  notification(message: Notification, via: Call | undefined): void;
  /** A call was given up while the server may still be working on it. */
  abandoned?(call: Call): void;
  /** The call that progress is for, if it has been answered with a task. */
  answeredCall?(progress: Json): Call | undefined;
}

/** JSON-RPC with one server over one transport: assigns ids, matches answers, relays progress and cancellation. */
export class Link implements Receiver {
  readonly transport: Transport;
  listener: Listener | undefined;
  /** Whether closing a request's stream is the way to cancel it. */
  cancelsByHangUp = false;
  private readonly expiring = Promise.withResolvers<GatewayError>();
  private readonly closing = Promise.withResolvers<GatewayError>();
  /** Resolves when the link can take no new request. */
  readonly expiry = this.expiring.promise;
  /** Resolves when nothing more will come, with the most detailed reason. */
  readonly closure = this.closing.promise;
  readonly expired = this.expiring.resolve;
  closedBy: GatewayError | undefined;
  openCalls = 0;
  readonly junk: JunkLog;

  private readonly pending = new SlotTable<Exchange>();
  private readonly abandoned = new AbandonedCalls();
  private readonly limiter: NotificationLimiter;
  private readonly frames: FrameReader;
  private retiring = false;
  private readonly context: ServerContext;

  constructor(context: ServerContext, open: (receiver: Receiver) => Transport) {
    this.context = context;
    this.junk = new JunkLog(context);
    this.limiter = new NotificationLimiter(context);
    this.frames = new FrameReader(context, {
      read: (frame, via) => {
        if (frame.isArray) for (const item of frame.items) this.receive(item, via);
        else this.receive(frame, via);
      },
      unreadable: (bytes, via, thrown) => {
        const error = GatewayError.from(thrown);
        // Text that is valid JSON is refused only for a limit.
        const cause = error.kind === "invalid_request" ? "limit" : undefined;
        this.failReply(hintsFromEdges(edgesOf([bytes])), via, this.skip(bytes, error), cause);
      },
    });
    this.transport = open(this);
    context.track(this);
  }

  get calls(): Call[] {
    return [...this.pending].flatMap((exchange) => exchange.call ?? []);
  }

  /** The oldest open call that passes the test. */
  findCall(test: (call: Call) => unknown): Call | undefined {
    return this.pending.find(({ call }) => call && test(call))?.call;
  }

  /** Whether a message that names no call can be shown to this client without showing it another caller's. */
  worksOnlyFor({ caller }: ClientScope): boolean {
    return !this.mayBeMeantFor((other) => other.caller.id !== caller.id);
  }

  /** Whether such a message could be meant for a client that passes the test. */
  mayBeMeantFor(test: (client: ClientScope) => boolean): boolean {
    return this.abandoned.owners.some(test) || this.findCall(({ client }) => test(client)) !== undefined;
  }

  /** Reserves an id, which is the call's progress token too. */
  begin(call?: Call): Exchange {
    const exchange = new Exchange(call);
    exchange.id = this.pending.add(exchange);
    if (call) this.hold();
    return exchange;
  }

  /** Until `release`, the link is not idle, and stays open even if it is retired. */
  hold(): void {
    this.openCalls++;
  }

  release(): void {
    if (--this.openCalls === 0 && this.retiring) void this.close();
  }

  send(exchange: Exchange, method: string, params: Fragment): Promise<Outcome> {
    const { call } = exchange;
    if (call?.aborted) this.settle(exchange, failed(call.aborted));
    if (this.closedBy)
      this.settle(exchange, fail("unavailable", this.closedBy.message, { ...this.closedBy.details, unsent: true }));
    if (exchange.settled) return exchange.outcome;
    if (call) {
      call.markSent();
      exchange.stopListening = call.onAbort((reason) => this.abandon(exchange, reason));
    }
    this.transport.send(request(exchange.id, method, params), exchange);
    return exchange.outcome;
  }

  /** Sends a request of the gateway's own, and gives it up after the server's `startTimeout`. */
  request(method: string, params: Fragment, exchange = this.begin()): Promise<Outcome> {
    const { name, startTimeout } = this.context.config;
    return withTimeout(this.send(exchange, method, params), {
      milliseconds: startTimeout,
      fallback: () => {
        const cause = method.endsWith("/list") ? "listing" : undefined;
        this.abandon(
          exchange,
          new GatewayError("timeout", `Server "${name}" did not answer ${method} in time.`, { cause }),
        );
        return exchange.outcome;
      },
    });
  }

  notify(method: string, params?: Fragment): Promise<void> | undefined {
    return this.closedBy ? undefined : this.transport.send(notification(method, params));
  }

  abandon(exchange: Exchange, reason: GatewayError): void {
    if (exchange.settled) return;
    const params = `{"requestId":${exchange.id},"reason":${quote(reason.message)}}`;
    if (!this.cancelsByHangUp) this.notify("notifications/cancelled", params);
    if (exchange.call) {
      this.abandoned.add(exchange.call.client);
      this.listener?.abandoned?.(exchange.call);
    }
    exchange.hangUp?.();
    this.settle(exchange, failed(reason));
  }

  settle(exchange: Exchange, outcome: Outcome): void {
    if (!this.pending.delete(exchange.id)) return;
    exchange.settled = true;
    exchange.settle(outcome);
    if (!exchange.call) return;
    exchange.stopListening?.();
    this.release();
  }

  frame(pieces: Pieces, via?: Exchange): void {
    if (via || !this.junk.takes(pieces)) this.frames.take(pieces, via);
  }

  onceRead(via: Exchange, action: () => void): void {
    this.frames.onceRead(action, via);
  }

  oversized(edges: Edges, via?: Exchange): void {
    this.frames.catchUp(via);
    const limit = `limits.resultSize (${this.context.limits.resultSize} bytes)`;
    log.warn(`Skipped a message larger than ${limit}.`, { server: this.name });
    this.failReply(hintsFromEdges(edges), via, `sent a reply larger than ${limit}.`, "limit");
  }

  closed(reason: GatewayError): void {
    if (this.closedBy) return;
    this.closedBy = reason;
    this.junk.report();
    this.expired(reason);
    this.closing.resolve(reason);
    this.frames.onceRead(() => {
      for (const exchange of this.pending) this.settle(exchange, failed(reason));
    });
    void this.transport.close();
  }

  /** Closes as soon as no call is open. */
  async retire(): Promise<void> {
    this.retiring = true;
    this.transport.retiring?.();
    if (this.openCalls === 0) await this.transport.close();
    else await this.closure;
    await this.close();
  }

  close(): Promise<void> {
    this.closed(new GatewayError("crashed", `The gateway closed its connection to server "${this.name}".`));
    return this.transport.close();
  }

  private get name(): string {
    return this.context.config.name;
  }

  /** An unreadable message does not affect the rest of its batch. */
  private receive(envelope: Json, via: Exchange | undefined): void {
    try {
      this.deliver(readMessage(envelope), via);
    } catch (error) {
      this.failReply(
        hintsFromJson(envelope),
        via,
        this.skip(envelope.bytes.subarray(envelope.start, envelope.end), error),
      );
    }
  }

  /** Logs output that cannot be read, and returns what to tell the request that it may answer. */
  private skip(bytes: Buffer, error: unknown): string {
    this.junk.note(bytes);
    return `sent a reply that cannot be read. ${messageOf(error)}`;
  }

  private deliver(message: Message, via: Exchange | undefined): void {
    if (message.kind === "response") {
      // An error about a request that was not read has a made-up id, such as Python's "server-error".
      const isOurs = message.id && (message.answer.kind !== "error" || !Number.isNaN(ownId(message.id)));
      const exchange = isOurs ? this.exchangeOf(message.id) : via;
      if (exchange) this.settle(exchange, message.answer);
      else if (!this.closedBy)
        log.info("Skipped an answer to no open request: it is late or repeated.", { server: this.name });
    } else if (message.kind === "request") this.listener?.request(message, via?.call);
    else if (message.method === "notifications/progress") this.progress(message);
    else if (message.method !== "notifications/message" || this.limiter.admits(message.params.size))
      this.listener?.notification(message, via?.call);
  }

  private progress({ method, params }: Notification): void {
    const call = this.exchangeOf(params.get("progressToken"))?.call ?? this.listener?.answeredCall?.(params);
    if (!call) return;
    call.clock.resetStallTimeout();
    const { progressToken } = call;
    if (progressToken && this.limiter.admits(params.size))
      call.channel.notify(method, withMembers(this.context.redacted(params), { progressToken }));
  }

  exchangeOf(id: Json | undefined): Exchange | undefined {
    return id && this.pending.get(ownId(id));
  }

  private failReply(
    { id, kind }: FrameHints,
    via: Exchange | undefined,
    what: string,
    cause?: ErrorDetails["cause"],
  ): void {
    const exchange = kind === "request" ? undefined : (via ?? this.exchangeOf(kind === "stray" ? undefined : id));
    if (!exchange) return;
    exchange.hangUp?.();
    this.settle(exchange, fail("bad_reply", `Server "${this.name}" ${what}`, { cause }));
  }
}
