import type { Fragment } from "../json/splice.ts";
import type { HttpHeaders } from "../protocol/call.ts";
import type { Caller } from "../protocol/client.ts";
import type { OpenCalls } from "./open-calls.ts";

/** What the transport knows about who sent a frame. */
export interface Sender {
  caller: Caller;
  profile: string | undefined;
  /** On HTTP. */
  headers?: HttpHeaders;
  /** On stdio, where a call is cancelled by its id and not by hanging up. */
  calls?: OpenCalls;
  /** On stdio: whether its last request was modern. */
  wasModern?: boolean;
}

/** Where the messages about one request go: its HTTP response, or the one stdout. */
export interface Reply {
  /** The request's headers, on HTTP. */
  readonly requestHeaders?: HttpHeaders | undefined;
  /** Sends something ahead of the response. Returns false if it could not be delivered. */
  send(message: Fragment): boolean;
  /** Without a message, the request gets no response: it was cancelled. `status` matters only on HTTP. */
  end(message?: Fragment, status?: number): void;
  /** Marks a reply that stays open until one side ends it. Shutdown does not wait for it, but calls `onShutdown`. */
  hold(onShutdown: () => void): void;
  /**
   * Calls `listener` if the client goes away first. It is a method because V8 puts a function literal that is assigned
   * to a property in the old generation, where it would keep every call alive until a full collection.
   */
  onHangUp?(listener: () => void): void;
}
