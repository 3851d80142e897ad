import type { Json } from "../../json/json.ts";
import { type Fragment, quote } from "../../json/splice.ts";
import { type Era, isLogLevel, type LogLevel, MODERN_VERSION, reachesLevel } from "../../protocol/eras.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { errorResponse, type Request, resultResponse } from "../../protocol/message.ts";
import type { Forwarded } from "./requests.ts";
import type { Window } from "./window.ts";

export type Forward = (window: Window, request: Request, onAnswer?: Forwarded["onAnswer"]) => void;

/** What a server keeps for its one connection, and all windows so have in common: handshake, log level, subscriptions. */
export class Session {
  /** Set by the first handshake that succeeds. A server of both eras is bound by it. */
  era: Era | undefined;
  private initializeResult: Json | undefined;
  /** While `initialize` is open: each window's latest handshake request, which waits for the answer. */
  private waiting: Map<Window, Request> | undefined;
  private logLevel: LogLevel | undefined;
  private readonly subscribers = new Map<string, Set<Window>>();
  private readonly forward: Forward;

  constructor(forward: Forward) {
    this.forward = forward;
  }

  /** Returns whether the request was about the session. */
  handle(window: Window, request: Request): boolean {
    const { method, params } = request;
    if (method === "initialize" || method === "server/discover") {
      this.handshake(window, request);
      return true;
    }
    let isNeeded = true;
    if (method === "logging/setLevel") isNeeded = this.lowerLogLevel(params.get("level")?.string);
    else if (method === "resources/unsubscribe") isNeeded = this.unsubscribe(window, params.get("uri")?.string ?? "");
    else if (method !== "resources/subscribe") return false;
    else this.subscribers.getOrInsert(params.get("uri")?.string ?? "", new Set()).add(window);
    if (isNeeded) this.forward(window, request);
    else window.send(resultResponse(request.id, "{}"));
    return true;
  }

  /** Returns the params with which to unsubscribe from what only this window watched. */
  left(window: Window): Fragment[] {
    this.waiting?.delete(window);
    return [...this.subscribers.keys()].flatMap((uri) =>
      this.unsubscribe(window, uri) ? `{"uri":${quote(uri)}}` : [],
    );
  }

  private handshake(window: Window, request: Request): void {
    const era: Era = request.method === "initialize" ? "legacy" : "modern";
    if (this.era && this.era !== era) {
      const error = new GatewayError("unknown_method", `Other windows speak the ${this.era} protocol with it.`);
      window.send(errorResponse(request.id, error));
    } else if (this.initializeResult) window.send(resultResponse(request.id, this.initializeResult));
    else if (this.waiting) this.waiting.set(window, request);
    else if (era === "legacy") this.initialize(window, request);
    else {
      this.forward(window, request, (answer) => {
        const versions = answer?.kind === "complete" ? answer.result.get("supportedVersions") : undefined;
        if (versions?.each().some(({ string }) => string === MODERN_VERSION)) this.era ??= "modern";
      });
    }
  }

  private initialize(window: Window, request: Request): void {
    const waiting = new Map<Window, Request>();
    this.waiting = waiting;
    this.forward(window, request, (answer) => {
      if (answer?.kind === "complete") {
        this.era = "legacy";
        this.initializeResult = answer.result.detach();
      }
      this.waiting = undefined;
      for (const [other, held] of waiting) this.handshake(other, held);
    });
  }

  /** The server logs at the lowest level that any window asked for. Each window filters for its client. */
  private lowerLogLevel(level: string | undefined): boolean {
    if (!isLogLevel(level) || (this.logLevel && reachesLevel(level, this.logLevel))) return false;
    this.logLevel = level;
    return true;
  }

  /** Returns whether it was the last subscriber. */
  private unsubscribe(window: Window, uri: string): boolean {
    const windows = this.subscribers.get(uri);
    return windows?.delete(window) === true && windows.size === 0 && this.subscribers.delete(uri);
  }
}
