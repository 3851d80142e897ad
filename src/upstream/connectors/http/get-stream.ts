import { LONGEST_TIMER } from "../../../config/schema/values.ts";
import { joined, type Pieces } from "../../../json/pieces.ts";
import { type Edges, edgesOf, hintsFromEdges } from "../../../protocol/edges.ts";
import { GatewayError } from "../../../protocol/errors.ts";
import { failed } from "../../../protocol/outcome.ts";
import { withTimeout } from "../../../util/timeout.ts";
import type { Exchange, Receiver, ServerContext } from "../../transport.ts";
import { eventStream, isEventStream, LONGEST_REFUSAL, type StreamPosition, wholeBody } from "./bodies.ts";
import type { HttpPeer } from "./peer.ts";
import { ownError, refusesSession } from "./refusals.ts";

const DEFAULT_RETRY_MS = 1000;
const LONGEST_BACKOFF_MS = 30_000;
/** Some servers send the stream's headers only with its first event. */
const OPEN_WAIT_MS = 250;
/** How long an answer is waited for here when nothing says that it will come. */
const GRACE_MS = 2000;

interface StreamReader {
  opened?(): void;
  event(data: Pieces): void;
  oversized(edges: Edges): void;
  ended(): void;
  refused(failure: GatewayError, sessionLost?: boolean): void;
}

/** Asks for an event stream, from `position` on. Returns the function that hangs it up. */
export function openStream(peer: HttpPeer, limit: number, position: StreamPosition, reader: StreamReader): () => void {
  const { lastEventId } = position;
  const hangUp = peer.request({
    method: "GET",
    repeatable: true,
    headers: { accept: "text/event-stream", ...(lastEventId && { "last-event-id": lastEventId }) },
    response(status, headers) {
      if (!isEventStream(status, headers)) {
        const read = (pieces: Pieces = []): void => {
          const body = joined(pieces);
          hangUp();
          reader.refused(peer.statusFailure(status), refusesSession(status, body, ownError(body)));
        };
        return wholeBody(LONGEST_REFUSAL, read, read);
      }
      reader.opened?.();
      return eventStream(limit, position, {
        event: (name, data) => name === "message" && reader.event(data),
        oversized: reader.oversized,
        end: reader.ended,
      });
    },
    error: (error, unsent) =>
      unsent || error instanceof GatewayError ? reader.refused(peer.networkFailure(error, true)) : reader.ended(),
  });
  return hangUp;
}

export function retryDelay({ retryMs = DEFAULT_RETRY_MS }: StreamPosition): number {
  return Math.min(Math.max(retryMs, 50), LONGEST_TIMER);
}

/** The GET stream, on which a legacy server speaks outside any request. Some servers send their answers there too. */
export class GetStream {
  /** When it opened, on the clock of `performance.now`. Infinity while it is not open. */
  since = Number.POSITIVE_INFINITY;
  private state: "unasked" | "asked" | "refused" | "stopped" = "unasked";
  private offered = false;
  private carriesAnswers = false;
  private refusals = 0;
  private readonly answered = Promise.withResolvers<void>();
  /** The requests whose answers can come only here, each with its failure if they cannot. */
  private readonly awaited = new Map<Exchange, GatewayError>();
  private readonly context: ServerContext;
  private readonly peer: HttpPeer;
  private readonly receiver: Receiver;

  constructor(context: ServerContext, peer: HttpPeer, receiver: Receiver) {
    this.context = context;
    this.peer = peer;
    this.receiver = receiver;
  }

  /** Waits briefly for the stream, since a server that answers on it may drop what it has to say before it opens. */
  listen(): Promise<void> {
    this.ask();
    return withTimeout(this.answered.promise, { milliseconds: OPEN_WAIT_MS, message: false });
  }

  /** Takes a request whose POST ended without an answer. `accepted` is whether its status promised one. */
  expect(exchange: Exchange, otherwise: GatewayError, accepted: boolean): void {
    if (!accepted && !this.carriesAnswers) {
      const giveUp = (): unknown => this.carriesAnswers || this.receiver.settle(exchange, failed(otherwise));
      const cancel = this.context.lifetime.after(GRACE_MS, giveUp);
      void exchange.outcome.then(() => cancel());
    }
    this.awaited.set(exchange, otherwise);
    void exchange.outcome.then(() => this.awaited.delete(exchange));
    if (this.state === "refused") this.failAwaited();
    else this.ask();
  }

  stop(): void {
    this.state = "stopped";
  }

  private ask(): void {
    if (this.state !== "unasked") return;
    this.state = "asked";
    this.open({});
  }

  private open(position: StreamPosition): void {
    if (this.state === "stopped") return;
    const again = (delay = retryDelay(position)): void => {
      this.since = Number.POSITIVE_INFINITY;
      this.answered.resolve();
      this.context.lifetime.after(delay, () => this.open(position));
    };
    const hangUp = openStream(this.peer, this.context.limits.resultSize, position, {
      opened: () => {
        this.since = performance.now();
        this.offered = true;
        this.refusals = 0;
        this.answered.resolve();
      },
      event: (data) => {
        this.carriesAnswers ||= hintsFromEdges(edgesOf(data)).kind === "response";
        this.receiver.frame(data);
      },
      oversized: (edges) => {
        hangUp();
        this.receiver.oversized(edges);
        // Resuming would bring the same event again.
        position.lastEventId = undefined;
        again();
      },
      ended: () => again(),
      refused: (failure, sessionLost) => {
        const { status = 0, unsent } = failure.details;
        const mayPass = (status >= 500 && status !== 501) || [408, 409, 429].includes(status);
        if (mayPass && !(sessionLost && this.offered)) {
          if (!this.offered) this.failAwaited();
          const backoff = Math.min(DEFAULT_RETRY_MS * 2 ** (this.refusals++ - 2), LONGEST_BACKOFF_MS);
          return again(Math.max(retryDelay(position), backoff));
        }
        this.state = "refused";
        this.answered.resolve();
        // A server need not offer this stream. One that did, and now refuses it, has lost our session.
        if (this.offered || unsent) this.receiver.expired(failure);
        this.failAwaited();
      },
    });
  }

  private failAwaited(): void {
    for (const [exchange, failure] of this.awaited) this.receiver.settle(exchange, failed(failure));
  }
}
