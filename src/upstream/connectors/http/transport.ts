import type { IncomingHttpHeaders } from "node:http";
import pTimeout from "p-timeout";
import type { HttpLaunch } from "../../../config/types.ts";
import { joined, type Pieces, sizeOf } from "../../../json/pieces.ts";
import { type Fragment, merged } from "../../../json/splice.ts";
import { edgesOf, hintsFromEdges, NO_EDGES } from "../../../protocol/edges.ts";
import { MODERN_VERSION } from "../../../protocol/eras.ts";
import { GatewayError } from "../../../protocol/errors.ts";
import type { Response } from "../../../protocol/message.ts";
import { errorCode, failed, type Outcome } from "../../../protocol/outcome.ts";
import type { Authorizer } from "../../oauth/authorizer.ts";
import type { Exchange, Headers, Receiver, ServerContext, Transport } from "../../transport.ts";
import { BLANK_LINE, eventStream, isEventStream, type StreamPosition, wholeBody } from "./bodies.ts";
import type { BodySink } from "./client.ts";
import { GetStream, openStream, retryDelay } from "./get-stream.ts";
import { bodyOf, HttpPeer, POST_HEADERS, PROXY_FAILURES } from "./peer.ts";
import { changedEra, ownError, refusesSession } from "./refusals.ts";
import { checkSession, type SessionState } from "./session-check.ts";

const SESSION = "mcp-session-id";
/** How long a stream may stay open after its answer. Closing it at once would waste a connection that is about to be free. */
const LINGER_MS = 2000;
const DELETE_TIMEOUT_MS = 1000;
const CHECK_EVERY_MS = 5000;

/** Streamable HTTP, of either era: a POST for each message, answered with JSON or an event stream. */
export class StreamableTransport implements Transport {
  readonly streamsPerRequest = true;
  private readonly peer: HttpPeer;
  private readonly getStream: GetStream;
  private negotiating = true;
  private isModern = false;
  private sessionCheck: Promise<SessionState> | undefined;
  private checkedAt = Number.NEGATIVE_INFINITY;
  private closing: Promise<void> | undefined;
  /** The replies to the gateway's own requests in this session that have not ended. */
  private readonly ownReplies = new Set<Promise<void>>();
  private readonly context: ServerContext;
  private readonly receiver: Receiver;

  constructor(context: ServerContext, launch: HttpLaunch, receiver: Receiver, authorizer?: Authorizer) {
    this.context = context;
    this.receiver = receiver;
    this.peer = new HttpPeer(context, launch, authorizer);
    this.getStream = new GetStream(context, this.peer, receiver);
  }

  get listeningSince(): number {
    return this.getStream.since;
  }

  negotiated(version: string): void {
    this.negotiating = false;
    this.isModern = version === MODERN_VERSION;
    this.peer.headers["mcp-protocol-version"] = version;
  }

  send(message: Fragment, exchange?: Exchange): Promise<void> | undefined {
    const body = bodyOf(message);
    if (!exchange) return this.peer.oneWay.enqueue(() => this.deliver("POST", body));
    const position: StreamPosition = {};
    const ended = !exchange.call && this.peer.headers[SESSION] ? this.trackReply() : undefined;
    exchange.hangUp = this.peer.request({
      method: "POST",
      headers: exchange.headers ? merged<Headers>(POST_HEADERS, exchange.headers) : POST_HEADERS,
      body,
      repeatable: this.negotiating,
      response: (status, headers, path, moved) => {
        if (moved) this.moveOnceAnswered(exchange, path);
        const sink = this.readReply(exchange, position, status, headers);
        if (!ended) return sink;
        const end = (): void => {
          ended();
          sink.end();
        };
        return { push: (chunk) => sink.push(chunk), end };
      },
      error: (error, unsent) => {
        ended?.();
        const failure = this.peer.networkFailure(error, unsent);
        if (unsent) this.receiver.expired(failure);
        this.resumeOrFail(exchange, position, failure);
      },
    });
    return undefined;
  }

  /** Such a server answers a GET that names no session with 400. One that has none answers 405. */
  hasSessions(): Promise<boolean> {
    return new Promise((resolve) => {
      const answer = (has = false): void => {
        hangUp();
        resolve(has);
      };
      const no = (): void => answer();
      const refused = ({ details }: GatewayError): void => answer(details.status === 400);
      const hangUp = openStream(this.peer, 0, {}, { opened: no, event: no, oversized: no, ended: no, refused });
    });
  }

  listen(): Promise<void> {
    return this.getStream.listen();
  }

  /** A mere look must not cost a session, so an error status, which may be brief or about the ping alone, is let pass. */
  async checkReachable(): Promise<void> {
    const now = performance.now();
    if (this.getStream.since <= now || now - this.checkedAt < CHECK_EVERY_MS) return;
    this.checkedAt = now;
    if ((await this.checkSession()) !== "gone") return;
    this.receiver.expired(new GatewayError("unavailable", `Server "${this.context.config.name}" cannot be reached.`));
  }

  close(): Promise<void> {
    this.getStream.stop();
    this.closing ??= (async () => {
      // Python's `mcp` 1.9 fails for good, for all its clients, if a session is deleted while it owes an answer.
      const limit = { milliseconds: DELETE_TIMEOUT_MS, message: false } as const;
      const isQuiet = this.ownReplies.size === 0 || (await pTimeout(Promise.all(this.ownReplies), limit));
      if (this.peer.headers[SESSION] && isQuiet) await pTimeout(this.deliver("DELETE"), limit);
      this.peer.hangUpAll();
    })();
    return this.closing;
  }

  /** A redirect may as well lead to an error page, so only a result from its target moves the endpoint. */
  private moveOnceAnswered(exchange: Exchange, path: string): void {
    void exchange.outcome.then(({ kind }) => {
      if (kind !== "failed" && kind !== "error") this.peer.endpoint.path = path;
    });
  }

  private trackReply(): () => void {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.ownReplies.add(promise);
    return () => {
      this.ownReplies.delete(promise);
      resolve();
    };
  }

  private readReply(
    exchange: Exchange,
    position: StreamPosition,
    status: number,
    headers: IncomingHttpHeaders,
  ): BodySink {
    const { receiver, peer } = this;
    const { limits, lifetime } = this.context;
    const session = headers[SESSION];
    if (exchange.purpose === "initialize" && status < 300 && session)
      peer.headers[SESSION] = [session].flat()[0] as string;
    const oversized = (): void => receiver.oversized(NO_EDGES, exchange);
    const limit = limits.resultSize;
    if (isEventStream(status, headers)) {
      let stopLingering: (() => void) | undefined;
      let isEmpty = true;
      const stream = eventStream(limit, position, {
        event: (name, data) => {
          isEmpty = false;
          if (name === "message") receiver.frame(data, exchange);
          receiver.onceRead(exchange, () => {
            if (exchange.settled) stopLingering ??= lifetime.after(LINGER_MS, () => exchange.hangUp?.());
          });
        },
        oversized,
        end: () => {
          // The last event may lack its blank line. Where the stream can be resumed, it may as well be cut short.
          if (!exchange.settled && !position.lastEventId) stream.push(BLANK_LINE);
          receiver.onceRead(exchange, () => stopLingering?.());
          if (isEmpty && !position.lastEventId) this.awaitElsewhere(exchange, status, this.endedEarly());
          else this.resumeOrFail(exchange, position);
        },
      });
      return stream;
    }
    const read = (body: Pieces): void => {
      // The body of a 202 is often "Accepted", and now and then the answer.
      const mayAnswer =
        status === 200 ? sizeOf(body) > 2 : status < 300 && hintsFromEdges(edgesOf(body)).kind === "response";
      if (mayAnswer) receiver.frame(body, exchange);
      receiver.onceRead(exchange, () => {
        if (exchange.settled) return;
        if (status < 300) this.awaitElsewhere(exchange, status, this.unanswered(status));
        else void this.refusal(exchange, status, joined(body)).then((outcome) => receiver.settle(exchange, outcome));
      });
    };
    return wholeBody(limit, read, oversized);
  }

  /** Against the specification, some legacy servers only accept a request, and answer it on the GET stream. */
  private awaitElsewhere(exchange: Exchange, status: number, otherwise: GatewayError): void {
    const isLegacy = this.negotiating ? exchange.purpose === "initialize" : !this.isModern;
    if (isLegacy) this.getStream.expect(exchange, otherwise, status === 202 || status === 204);
    else this.receiver.settle(exchange, failed(otherwise));
  }

  private unanswered(status: number): GatewayError {
    const message = `Server "${this.context.config.name}" answered HTTP ${status} without a result.`;
    return new GatewayError("bad_reply", message, { status });
  }

  private endedEarly(): GatewayError {
    return new GatewayError("crashed", `Server "${this.context.config.name}" closed the stream before it answered.`);
  }

  private async refusal(exchange: Exchange, status: number, body: Buffer): Promise<Outcome> {
    const failure = this.peer.statusFailure(status, body);
    const own = status >= 400 ? ownError(body) : undefined;
    const inSession = this.peer.headers[SESSION] !== undefined;
    const isRejection = status === 400 || status === 404;
    if (exchange.purpose === "probe") return this.relayed(status, own, failure);
    const outdated = isRejection && !this.negotiating && own && changedEra(own, inSession);
    const suspect = inSession && refusesSession(status, body, own);
    // Only a 404 means by the specification that the session is gone. Anything else may be a tool's own words.
    let session: SessionState = outdated || (suspect && status === 404) ? "refused" : "kept";
    if (session === "kept" && (suspect || (inSession && status >= 500))) session = await this.checkSession();
    else if (PROXY_FAILURES.includes(status)) this.expireIfGone(failure);
    if (session === "kept") return this.relayed(status, own, failure);
    // After any other status the request may have run all the same, so only the next one gains from the new session.
    failure.details.unsent = isRejection && session === "refused";
    this.receiver.expired(failure);
    return suspect || outdated ? failed(failure) : this.relayed(status, own, failure);
  }

  private checkSession(): Promise<SessionState> {
    this.sessionCheck ??= checkSession(this.peer).finally(() => {
      this.sessionCheck = undefined;
    });
    return this.sessionCheck;
  }

  /** One lost request may be that request's fault. Unchecked, a server that has gone would count as ready. */
  private expireIfGone(failure: GatewayError): void {
    if (this.negotiating || this.closing) return;
    void this.checkSession().then((session) => ["broken", "gone"].includes(session) && this.receiver.expired(failure));
  }

  /** The server's own error, where it is one for the caller. */
  private relayed(status: number, own: Response | undefined, failure: GatewayError): Outcome {
    if (!own) return failed(failure);
    // In the handshake, an error that answers no request is the transport's, and its status says what to try next.
    if (status === 400 || status === 404)
      return own.id || !this.negotiating || errorCode(own.answer) === -32022 ? own.answer : failed(failure);
    // Some frameworks give each JSON-RPC error a status to match. A refusal of credentials is not for the caller.
    return own.id && !this.negotiating && status !== 401 && status !== 403 ? own.answer : failed(failure);
  }

  /** A stream that ended early is picked up where it stopped if its events had ids. The request is never repeated. */
  private resumeOrFail(exchange: Exchange, position: StreamPosition, cause?: GatewayError): void {
    if (exchange.settled) return;
    const giveUp = (): void => {
      const failure = cause ?? this.endedEarly();
      if (!exchange.settled && failure.kind === "crashed") this.expireIfGone(failure);
      this.receiver.settle(exchange, failed(failure));
    };
    const resume = (): void => {
      if (exchange.settled) return;
      const hangUp = openStream(this.peer, this.context.limits.resultSize, position, {
        event: (data) => {
          this.receiver.frame(data, exchange);
          this.receiver.onceRead(exchange, () => exchange.settled && hangUp());
        },
        oversized: () => this.receiver.oversized(NO_EDGES, exchange),
        ended: () => this.resumeOrFail(exchange, position),
        refused: giveUp,
      });
      exchange.hangUp = hangUp;
    };
    const resumable =
      position.lastEventId && (this.peer.headers[SESSION] || this.getStream.since < Number.POSITIVE_INFINITY);
    const { lifetime } = this.context;
    this.receiver.onceRead(exchange, () => (resumable ? lifetime.after(retryDelay(position), resume) : giveUp()));
  }

  /** Sends something that expects no answer. */
  private deliver(method: "POST" | "DELETE", body?: string | Buffer): Promise<void> {
    const { config, lifetime } = this.context;
    return new Promise((done) => {
      const finish = (): void => {
        cancelTimeout();
        done();
      };
      const cancelTimeout = lifetime.after(config.startTimeout, () => {
        hangUp();
        done();
      });
      // Some servers answer with an event stream that they keep open.
      const response = (): BodySink => {
        done();
        return { push() {}, end: finish };
      };
      const hangUp = this.peer.request({ method, headers: body ? POST_HEADERS : {}, body, response, error: finish });
    });
  }
}
