import type { Limits, ServerConfig } from "../config/types.ts";
import type { Json } from "../json/json.ts";
import type { Pieces } from "../json/pieces.ts";
import type { Fragment } from "../json/splice.ts";
import type { Call } from "../protocol/call.ts";
import type { Edges } from "../protocol/edges.ts";
import type { GatewayError } from "../protocol/errors.ts";
import type { Outcome } from "../protocol/outcome.ts";
import type { Lifetime } from "./lifetime.ts";
import type { OwnPaths } from "./own-paths.ts";

/** What a connection needs of its server. A reload replaces `config` and `limits`, so read them at each use. */
export interface ServerContext {
  readonly config: ServerConfig;
  readonly limits: Limits;
  /** The value of `MANIFOLD_ANCESTORS` for a child process. */
  readonly ancestors: string;
  readonly stateDir: string;
  /** What a sandbox hides. */
  readonly ownPaths: OwnPaths;
  /** Makes a server's text fit for a log or a message: no configured secret stays in it. */
  scrub(text: string): string;
  /** The params of a notification or question, as a client may see them. */
  redacted(params: Json): Json;
  /** For large params: once this resolves, `redacted` is quick. It never rejects. */
  prepareRedacted(params: Json): Promise<unknown> | undefined;
  noteListFetched?(): void;
  noteStderr(line: string, id?: string): void;
  noteExit(exit: number | string): void;
  /** Registers an open link, so that the pool closes it at shutdown. */
  track(link: Closable): void;
  readonly lifetime: Lifetime;
}

export interface Closable {
  readonly closure: Promise<unknown>;
  close(): Promise<void>;
}

export type Headers = Record<string, string>;

/** One request to a server, until it is settled. */
export class Exchange {
  id = 0;
  readonly outcome: Promise<Outcome>;
  settle!: (outcome: Outcome) => void;
  settled = false;
  /** For this request only, where the transport has headers. */
  headers: Headers | undefined = undefined;
  /** A `probe` finds out what a server is or has, so its refusal says nothing about the connection. */
  purpose: "initialize" | "probe" | undefined = undefined;
  /** Closes the request's own stream, where it has one. */
  hangUp: (() => void) | undefined = undefined;
  /** Removes the listener for its call being aborted. */
  stopListening: (() => void) | undefined = undefined;
  readonly call: Call | undefined;

  constructor(call: Call | undefined) {
    this.call = call;
    this.outcome = new Promise((resolve) => {
      this.settle = resolve;
    });
  }
}

/** `via` is the request on whose own stream something came. */
export interface Receiver {
  frame(pieces: Pieces, via?: Exchange): void;
  /** Acts once `settled` tells whether the frames on the request's stream held its answer. A large one takes a while. */
  onceRead(via: Exchange, action: () => void): void;
  oversized(edges: Edges, via?: Exchange): void;
  /** Ends one request without an answer from the server. */
  settle(exchange: Exchange, outcome: Outcome): void;
  /** New requests need a new connection, though those under way may still finish. */
  expired(reason: GatewayError): void;
  /** Nothing more will come. */
  closed(reason: GatewayError): void;
}

export interface Transport {
  /** Whether each request has a stream of its own. */
  readonly streamsPerRequest: boolean;
  /** Resolves once the server has taken the message, where the transport can tell. Never rejects. */
  send(message: Fragment, exchange?: Exchange): Promise<void> | undefined;
  /** Tells the transport which revision the handshake chose. */
  negotiated?(version: string): void;
  /** Whether the server has legacy sessions, found without sending it a message. */
  hasSessions?(): Promise<boolean>;
  /** Opens the stream on which a legacy server speaks outside any request. Waits briefly for it, and never rejects. */
  listen?(): Promise<void>;
  /** When that stream opened, on the clock of `performance.now`. Infinity while it is not open. */
  readonly listeningSince?: number;
  /** Expires the link if its server has gone, where no open pipe or stream would show that. Never rejects. */
  checkReachable?(): Promise<void>;
  /** Rejects if calls could not reach the server, where a handshake and lists do not show that. It changes nothing. */
  probe?(): Promise<void>;
  /** Tells the transport that it will be closed once its open calls have ended. */
  retiring?(): void;
  close(): Promise<void>;
}
