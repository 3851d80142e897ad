import { randomInt } from "node:crypto";
import type { Gateway } from "../../gateway/gateway.ts";
import type { Json } from "../../json/json.ts";
import type { Fragment } from "../../json/splice.ts";
import { Call } from "../../protocol/call.ts";
import { type Capabilities, capabilitiesOf, TASKS } from "../../protocol/capabilities.ts";
import type { Caller, Client, Question } from "../../protocol/client.ts";
import { IDENTITY, isLogLevel, LOG_LEVELS, type LogLevel, reachesLevel } from "../../protocol/eras.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { EVENTS } from "../../protocol/events.ts";
import { listChanged, PRIMITIVES } from "../../protocol/lists.ts";
import { errorResponse, notification, type Request, resultResponse } from "../../protocol/message.ts";
import type { Answer, Outcome } from "../../protocol/outcome.ts";
import { asToolResult, endInFailure, explained } from "../failures.ts";
import type { Incoming } from "../frames.ts";
import { clientGone, OpenCalls } from "../open-calls.ts";
import type { Reply } from "../reply.ts";
import { OpenQuestions } from "./questions.ts";
import { RequestChannel } from "./request-channel.ts";
import { legacyResult } from "./results.ts";
import type { SessionState } from "./session-state.ts";
import { SubscribedUris } from "./subscribed-uris.ts";

const MAX_UNDELIVERED = 16;
const LIST_CHANGES = PRIMITIVES.map((primitive) => notification(listChanged(primitive)));

/** A client of 2024-11-05 to 2025-11-25, from its `initialize` until it goes. */
export class LegacySession implements Client {
  readonly name: string;
  readonly capabilities: Capabilities;
  readonly version: string;
  readonly calls = new OpenCalls();
  logLevel: LogLevel | undefined;
  /** Carries what belongs to no request. */
  private stream: Reply | undefined;
  private initialized = false;
  /** Questions and list changes that came before there was a way to deliver them. */
  private undelivered: Set<Fragment> | undefined;
  private questions: OpenQuestions | undefined;
  private subscribed: SubscribedUris | undefined;
  /** From when it is resumed until it has a stream or calls a tool. */
  private listsInDoubt = false;
  /** Stores a change of `state` before the client is told that it was made. Never rejects. */
  onChange: ((session: LegacySession) => Promise<unknown>) | undefined;
  private readonly gateway: Gateway;
  caller: Caller;
  readonly session: string;
  readonly profile: string | undefined;

  constructor(gateway: Gateway, caller: Caller, session: string, state: SessionState, profile?: string) {
    this.gateway = gateway;
    this.caller = caller;
    this.session = session;
    this.profile = profile;
    this.version = state.version;
    this.name = state.name;
    this.capabilities = capabilitiesOf(state.capabilities, true);
    this.logLevel = state.logLevel;
    if (state.subscriptions?.length) this.subscribed = new SubscribedUris(gateway, this, state.subscriptions);
  }

  get state(): SessionState {
    const { version, name, capabilities, logLevel, subscribed } = this;
    return { version, name, capabilities: capabilities.declared, logLevel, subscriptions: subscribed?.list() };
  }

  /** Goes on where another process left off. Throws past a limit. */
  resume(): void {
    this.initialized = this.listsInDoubt = true;
    // An answer to a question of that process must not pass for the answer to a new one.
    this.questions = new OpenQuestions(randomInt(2 ** 20, 2 ** 30));
    this.gateway.join(this);
    this.renew();
  }

  /** Goes on under the caller's new groups or claims. Open calls run on. Throws past a limit. */
  changeCaller(caller: Caller): void {
    this.caller = caller;
    this.gateway.callerChanged(this);
    this.renew();
  }

  private renew(): void {
    if (this.logLevel) this.gateway.logLevelChanged(this);
    this.subscribed?.renew();
    for (const message of LIST_CHANGES) this.sendOrQueue(message);
  }

  /** Answers `initialize`, and resolves to whether the session may go on. */
  async initialize({ id }: Request, reply: Reply): Promise<boolean> {
    try {
      const result = await this.join();
      await this.onChange?.(this);
      reply.end(resultResponse(id, result));
      return true;
    } catch (thrown) {
      endInFailure(reply, id, thrown);
      return false;
    }
  }

  private async join(): Promise<string> {
    this.gateway.join(this);
    const { capabilities, instructions } = await this.gateway.describe(this);
    const { [TASKS]: _tasks, [EVENTS]: _events, ...others } = capabilities.extensions ?? {};
    const extensions = Object.keys(others).length > 0 ? others : undefined;
    const description = { capabilities: { ...capabilities, extensions }, instructions };
    return JSON.stringify({ protocolVersion: this.version, serverInfo: IDENTITY, ...description });
  }

  receive(message: Incoming, reply: Reply): void {
    if (message.kind === "rejected") {
      if (message.question) this.questions?.rejected(message.question.id, message.question.error);
      reply.end(errorResponse(message.id, message.error), 400);
      return;
    }
    if (!this.initialized) {
      this.initialized = true;
      this.sendUndelivered();
    }
    if (message.kind === "request") {
      this.respond(message, reply);
      return;
    }
    if (message.kind === "response") this.questions?.answered(message);
    else if (message.method === "notifications/cancelled") this.calls.cancel(message.params);
    else if (message.method === "notifications/progress") this.questions?.progressed(message.params);
    else if (message.method === "notifications/roots/list_changed") this.gateway.rootsChanged(this);
    reply.end(undefined, 202);
  }

  /** A new stream replaces the old one, which may be a dead connection that has not been noticed yet. */
  listenOn(stream: Reply): void {
    this.stream?.end();
    this.stream = stream;
    this.listsInDoubt = false;
    const drop = (): void => {
      if (this.stream === stream) this.stream = undefined;
      stream.end();
    };
    stream.hold(drop);
    stream.onHangUp?.(drop);
    this.sendUndelivered();
  }

  get active(): boolean {
    return this.stream !== undefined || this.calls.size > 0;
  }

  endStream(): void {
    this.stream?.end();
    this.stream = undefined;
  }

  close(): void {
    this.subscribed?.stopRenewing();
    this.calls.cancelAll();
    this.questions?.close(clientGone());
    this.endStream();
    this.gateway.leave(this);
  }

  /** For when the client's input has closed: its calls go on, but must not wait for its answers. */
  stopAsking(): void {
    this.questions ??= new OpenQuestions();
    this.questions.close(new GatewayError("denied", "The client can no longer answer: its connection is closing."));
  }

  wantsLog(level: string | undefined): boolean {
    return !this.logLevel || reachesLevel(level, this.logLevel);
  }

  notify(method: string, params?: Fragment): void {
    const message = notification(method, params);
    if (params === undefined) this.sendOrQueue(message);
    else if (this.initialized) this.stream?.send(message);
  }

  ask(question: Question, reply?: Reply): Promise<Answer> {
    this.questions ??= new OpenQuestions();
    return this.questions.ask(question, (message) => reply?.send(message) || this.sendOrQueue(message));
  }

  private respond(request: Request, reply: Reply): void {
    const { id, method, params } = request;
    if (method === "ping") reply.end(resultResponse(id, "{}"));
    else if (method === "logging/setLevel") this.endOnceStored(reply, this.setLevel(request));
    else if (method === "initialize") {
      reply.end(errorResponse(id, new GatewayError("invalid_request", "This session is already initialized.")));
    } else {
      const source = { id, size: request.size, headers: reply.requestHeaders, mirrorsArguments: false };
      const call = new Call(this, method, params, new RequestChannel(this, reply), source);
      const ticket = this.calls.add({ id, call });
      if (this.listsInDoubt && method === "tools/call") this.announceLists(reply);
      void this.handle(call).then((outcome) => {
        this.calls.delete(ticket);
        try {
          const response = call.aborted?.kind === "cancelled" ? undefined : this.response(id, call, outcome);
          if (!(response instanceof Promise)) return void reply.end(response);
          response.then((message) => reply.end(message)).catch((thrown) => endInFailure(reply, id, thrown));
        } catch (thrown) {
          endInFailure(reply, id, thrown);
        }
      });
    }
  }

  private handle(call: Call): Promise<Outcome> {
    const { method } = call;
    if (!this.onChange || (method !== "resources/subscribe" && method !== "resources/unsubscribe"))
      return this.gateway.handle(call);
    this.subscribed ??= new SubscribedUris(this.gateway, this);
    return this.subscribed.handle(call, () => this.onChange?.(this));
  }

  /** For a client that gave up on its stream while the gateway was away. */
  private announceLists(reply: Reply): void {
    this.listsInDoubt = false;
    for (const message of LIST_CHANGES) reply.send(message);
  }

  private endOnceStored(reply: Reply, response: Fragment): void {
    if (this.onChange) void this.onChange(this).then(() => reply.end(response));
    else reply.end(response);
  }

  private response(id: Json, call: Call, outcome: Outcome): Fragment | Promise<Fragment> {
    if (outcome.kind === "error") return errorResponse(id, outcome.error);
    if (outcome.kind !== "failed") {
      const result = legacyResult(call.method, outcome, this.version);
      return result instanceof Promise ? result.then((each) => resultResponse(id, each)) : resultResponse(id, result);
    }
    const { kind, message } = outcome.error;
    // The error for a missing capability exists only in the modern era.
    const error = explained(call, kind === "missing_capability" ? new GatewayError("denied", message) : outcome.error);
    const result = asToolResult(call.method, error);
    return result ? resultResponse(id, result) : errorResponse(id, error);
  }

  private setLevel({ id, params }: Request): Fragment {
    const level = params.get("level")?.string;
    if (!isLogLevel(level)) {
      return errorResponse(
        id,
        new GatewayError("invalid_params", `The level must be one of ${LOG_LEVELS.join(", ")}.`),
      );
    }
    this.logLevel = level;
    this.gateway.logLevelChanged(this);
    return resultResponse(id, "{}");
  }

  private sendOrQueue(message: Fragment): boolean {
    if (this.initialized && this.stream?.send(message)) return true;
    this.undelivered ??= new Set();
    return this.undelivered.size < MAX_UNDELIVERED && Boolean(this.undelivered.add(message));
  }

  private sendUndelivered(): void {
    const { undelivered = [] } = this;
    this.undelivered = undefined;
    for (const message of undelivered) this.sendOrQueue(message);
  }
}
