import type { HttpLaunch } from "../../../config/types.ts";
import { joined, type Pieces } from "../../../json/pieces.ts";
import type { Fragment } from "../../../json/splice.ts";
import { GatewayError } from "../../../protocol/errors.ts";
import { failed } from "../../../protocol/outcome.ts";
import { withTimeout } from "../../../util/timeout.ts";
import type { Authorizer } from "../../oauth/authorizer.ts";
import type { Exchange, Receiver, ServerContext, Transport } from "../../transport.ts";
import { eventStream, isEventStream, LONGEST_REFUSAL, wholeBody } from "../http/bodies.ts";
import type { BodySink } from "../http/client.ts";
import { bodyOf, HttpPeer } from "../http/peer.ts";
import type { Endpoint } from "../http/redirects.ts";
import { endpointsFor } from "./endpoints.ts";

/** How long an address that took `initialize` has to answer it before the next is tried. */
const ANSWER_WAIT_MS = 1000;

/** The HTTP+SSE transport of 2024-11-05: one event stream for all that the server says, and an address to post to. */
export class SseTransport implements Transport {
  readonly streamsPerRequest = false;
  private readonly peer: HttpPeer;
  /** Where messages may be posted, until one of them has taken `initialize`. */
  private inboxes: Promise<Endpoint[]>;
  /** Why no inbox may be found. */
  private foreignInbox: GatewayError | undefined;
  private readonly receiver: Receiver;

  constructor(context: ServerContext, launch: HttpLaunch, receiver: Receiver, authorizer?: Authorizer) {
    this.receiver = receiver;
    const peer = new HttpPeer(context, launch, authorizer);
    const lost = (what: string): void =>
      receiver.closed(new GatewayError("crashed", `Server "${context.config.name}" ${what}.`));
    this.peer = peer;
    this.inboxes = new Promise((found) => {
      const event = (name: string, data: Pieces, path: string): void => {
        if (name === "message") receiver.frame(data);
        if (name !== "endpoint") return;
        const stream = new URL(peer.endpoint.origin + path);
        const named = URL.parse(joined(data).toString(), stream);
        if (!named?.pathname.startsWith("/")) return void lost("named an address for messages that is not a URL");
        if (named.origin !== stream.origin) {
          const what = "named an address on another origin, to which its credentials will not be sent";
          this.foreignInbox = new GatewayError("unavailable", `Server "${context.config.name}" ${what}.`);
        }
        found(endpointsFor(named, stream));
      };
      peer.request({
        method: "GET",
        repeatable: true,
        headers: { accept: "text/event-stream" },
        response: (status, headers, path) =>
          isEventStream(status, headers)
            ? eventStream(
                context.limits.resultSize,
                {},
                {
                  event: (name, data) => event(name, data, path),
                  oversized: (edges) => receiver.oversized(edges),
                  end: () => lost("closed its event stream"),
                },
              )
            : { push() {}, end: () => receiver.closed(peer.statusFailure(status)) },
        error: (error, unsent) => receiver.closed(peer.networkFailure(error, unsent)),
      });
    });
  }

  send(message: Fragment, exchange?: Exchange): Promise<void> {
    return exchange ? this.post(message, exchange) : this.peer.oneWay.enqueue(() => this.post(message));
  }

  private async post(message: Fragment, exchange?: Exchange): Promise<void> {
    const inboxes = await this.inboxes;
    const body = bodyOf(message);
    const reply = await (exchange?.purpose === "initialize"
      ? this.findInbox(inboxes, body, exchange)
      : this.postTo(inboxes[0] as Endpoint, body, false));
    if (reply instanceof GatewayError && exchange) this.receiver.settle(exchange, failed(reply));
  }

  /** Only `initialize` is posted to one address after another: it is no call. */
  private async findInbox(
    inboxes: Endpoint[],
    body: string | Buffer,
    exchange: Exchange,
  ): Promise<GatewayError | undefined> {
    const found = Promise.withResolvers<Endpoint[]>();
    this.inboxes = found.promise;
    const failures: GatewayError[] = [];
    const takers: { inbox: Endpoint; status: number }[] = [];
    for (const inbox of inboxes) {
      const reply = await this.postTo(inbox, body, true);
      if (reply instanceof GatewayError) failures.push(reply);
      else {
        // A proxy's catch-all takes anything, so only the answer shows that this is the server.
        takers.push({ inbox, status: reply });
        await withTimeout(exchange.outcome, { milliseconds: ANSWER_WAIT_MS, message: false });
      }
      if (exchange.settled) break;
    }
    // A slow server's answer may be to an earlier try. Servers say 202, and catch-alls mostly 200.
    const taker = takers.findLast(({ status }) => status === 202) ?? takers.at(-1);
    found.resolve(taker ? [taker.inbox] : inboxes);
    if (taker) return undefined;
    // An address that does not exist explains least.
    return this.foreignInbox ?? failures.find(({ details }) => details.status !== 404) ?? failures[0];
  }

  /** Resolves to the status with which the message was taken, or to the failure. */
  private postTo(inbox: Endpoint, body: string | Buffer, isGuess: boolean): Promise<GatewayError | number> {
    return new Promise((done) => {
      const response = (status: number, _: unknown, path: string, moved: boolean): BodySink => {
        /** Without `pieces`, the body is too long to be a server's word that it took the message. */
        const read = (pieces?: Pieces): void => {
          const text = joined(pieces ?? []);
          // A site may answer any path with its home page.
          const isPage = isGuess && status === 200 && (!pieces || /^\s*</.test(text.toString("utf8", 0, 64)));
          if (status >= 300 || isPage) return void done(this.peer.statusFailure(status, text));
          // A guess is kept only if it leads to the answer.
          if (moved && isGuess) inbox.path = path;
          done(status);
        };
        return wholeBody(LONGEST_REFUSAL, read, read);
      };
      const error = (cause: Error, unsent: boolean): void => done(this.peer.networkFailure(cause, unsent));
      const headers = { "content-type": "application/json" };
      this.peer.request({ method: "POST", headers, body, repeatable: isGuess, response, error }, inbox);
    });
  }

  async close(): Promise<void> {
    this.peer.hangUpAll();
  }
}
