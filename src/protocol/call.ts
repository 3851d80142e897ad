import type { Json } from "../json/json.ts";
import { CallClock } from "./call-clock.ts";
import type { Channel, Client } from "./client.ts";
import type { GatewayError } from "./errors.ts";

export type HttpHeaders = Readonly<Record<string, string | string[] | undefined>>;

/** The header in which the HTTP front end notes the client's address. */
export const CLIENT_ADDRESS = "manifold-client-address";

/** How a request arrived. One that the gateway makes itself has none of this. */
export interface CallSource {
  /** The client's own id for the request. */
  readonly id?: Json;
  /** The size of the whole message, in bytes. */
  readonly size?: number;
  /** The headers of the HTTP request that brought it. They are never forwarded. */
  readonly headers?: HttpHeaders;
  /** Whether `headers` must repeat the arguments that the tool's schema marks with `x-mcp-header`. */
  readonly mirrorsArguments?: boolean;
  /** For a call that a script makes: the `seq` of the audit record of the call that runs the script. */
  readonly script?: number | undefined;
}

type AbortListener = (reason: GatewayError) => void;

/** One request on its way from a client to a server, in neither era's wire form. */
export class Call {
  readonly client: Client;
  readonly method: string;
  readonly params: Json;
  readonly source: CallSource;
  readonly clock = new CallClock();

  /** Where its notifications and questions go. A feature may wrap it. */
  channel: Channel;
  /** Whether the client can carry a server's `input_required` state itself, so that the gateway need hold nothing. */
  stateless = false;
  /** Whether a server may have received it. */
  sent = false;
  /** For a request that is a stream: takes the notifications that the server tags with its id, after redaction. */
  onStreamed: ((method: string, params: Json) => void) | undefined = undefined;
  /** For a child that has ended: lets a parent that lives on forget it. */
  detach: (() => void) | undefined = undefined;
  /** The call on whose behalf it is made. */
  parent: Call | undefined = undefined;

  private reason: GatewayError | undefined = undefined;
  private listeners: readonly AbortListener[] = NO_LISTENERS;

  constructor(client: Client, method: string, params: Json, channel: Channel = client, source: CallSource = {}) {
    this.client = client;
    this.method = method;
    this.params = params;
    this.channel = channel;
    this.source = source;
  }

  get arguments(): Json | undefined {
    return this.params.get("arguments");
  }

  get progressToken(): Json | undefined {
    return this.params.get("_meta")?.get("progressToken");
  }

  /** Why the call was given up, if it was. */
  get aborted(): GatewayError | undefined {
    return this.reason;
  }

  abort(reason: GatewayError): void {
    if (this.reason) return;
    this.reason = reason;
    for (const listener of this.listeners) listener(reason);
  }

  /** Runs `listener` when the call is aborted, or at once if it has been. Returns what removes the listener. */
  onAbort(listener: AbortListener): () => void {
    if (this.reason) listener(this.reason);
    this.listeners = this.listeners.length === 0 ? [listener] : [...this.listeners, listener];
    return () => {
      const { listeners } = this;
      this.listeners =
        listeners.length === 1 && listeners[0] === listener
          ? NO_LISTENERS
          : listeners.filter((other) => other !== listener);
    };
  }

  /** Resolves when `wait` has, or the call is aborted. */
  untilAborted(wait: Promise<unknown>): Promise<unknown> {
    const aborted = Promise.withResolvers();
    const stopListening = this.onAbort(aborted.resolve);
    return Promise.race([wait, aborted.promise]).finally(stopListening);
  }

  markSent(): void {
    this.sent = true;
    this.parent?.markSent();
  }

  /** A call made on behalf of this one. It is aborted with this one, and sending it counts as sending this one. */
  child(method: string, params: Json, source: CallSource = { ...this.source, mirrorsArguments: false }): Call {
    const child = new Call(this.client, method, params, this.channel, source);
    child.parent = this;
    child.stateless = this.stateless;
    child.detach = this.onAbort((reason) => child.abort(reason));
    return child;
  }
}

const NO_LISTENERS: readonly AbortListener[] = [];
