import type { Json } from "../../json/json.ts";
import { excerptOf } from "../../json/prefix.ts";
import { type Changes, type Fragment, merged, quote, withMembers } from "../../json/splice.ts";
import type { Call } from "../../protocol/call.ts";
import { capabilitiesOf, TASKS } from "../../protocol/capabilities.ts";
import type { Client } from "../../protocol/client.ts";
import { IDENTITY, type LogLevel, META, reachesLevel } from "../../protocol/eras.ts";
import { GatewayError } from "../../protocol/errors.ts";
import type { Notification, Request } from "../../protocol/message.ts";
import { DONE, fail, type Outcome } from "../../protocol/outcome.ts";
import { taskIdIn } from "../../protocol/tasks.ts";
import { withTimeout } from "../../util/timeout.ts";
import {
  type Connection,
  type Host,
  keptOf,
  type Outgoing,
  relayChange,
  resultOf,
  type ServerInfo,
} from "../connection.ts";
import type { Link, Listener } from "../link.ts";
import { saysSessionIsLost } from "../lost-session.ts";
import { isUndeclaredList, undeclaredList } from "../undeclared-lists.ts";
import { LegacyQuestions } from "./questions.ts";
import { RootsExchange } from "./roots.ts";
import { LegacyTasks } from "./tasks.ts";
import { agreedVersion, versionsNamedIn } from "./versions.ts";

/** How long an error is held back, so that its caller's next call gets the new session. */
const SESSION_CHECK_MS = 1000;
const WITHOUT_MODERN_META: Changes = {
  [META.version]: undefined,
  [META.capabilities]: undefined,
  [META.clientInfo]: undefined,
  [META.logLevel]: undefined,
};

/** A refusal of `initialize` that names the revisions which the server would accept. */
export class VersionRefusal extends GatewayError {
  readonly versions: readonly string[];

  constructor({ kind, message, details }: GatewayError, versions: readonly string[]) {
    super(kind, message, details);
    this.versions = versions;
  }
}

/** A server of 2024-11-05 to 2025-11-25: a handshake, then state that lasts as long as the connection. */
export class LegacyServer implements Connection, Listener {
  info!: ServerInfo;
  private readonly questions: LegacyQuestions;
  private readonly roots: RootsExchange;
  private readonly tasks = new LegacyTasks();
  /** The server's own id for the task that each `tasks/result` waits for. */
  private readonly awaitedTasks = new WeakMap<Call, Fragment | undefined>();
  private logLevel: LogLevel | undefined;
  /** A change of level that a call would overtake if it were sent now. */
  private settingLevel: Promise<unknown> | undefined;
  private sessionCheck: Promise<void> | undefined;

  /** The latest open request to subscribe to a URI or to unsubscribe. */
  private readonly watching = new Map<string, Promise<Outcome>>();
  readonly link: Link;
  private readonly host: Host;

  private constructor(link: Link, host: Host) {
    this.link = link;
    this.host = host;
    this.roots = new RootsExchange(host.server.lifetime, () => link.request("ping", "{}"));
    this.questions = new LegacyQuestions(link, host, this.roots);
    link.listener = this;
  }

  /** With `insist`, the revision is named in a header too, as some servers want of every request. */
  static async initialize(link: Link, host: Host, asked: string, insist: boolean): Promise<LegacyServer> {
    const server = new LegacyServer(link, host);
    const { declared } = host.capabilities;
    const extensions = declared.extensions && { ...declared.extensions, [TASKS]: undefined };
    const params = withMembers(undefined, {
      protocolVersion: quote(asked),
      capabilities: capabilitiesOf({ ...declared, extensions }).text,
      clientInfo: JSON.stringify(IDENTITY),
    });
    const exchange = link.begin();
    exchange.purpose = "initialize";
    if (insist) exchange.headers = { "mcp-protocol-version": asked };
    const result = resultOfInitialize(await link.send(exchange, "initialize", params), host);
    const version = agreedVersion(result.get("protocolVersion"), asked);
    server.info = { era: "legacy", version, ...keptOf(result, host.server) };
    link.transport.negotiated?.(version);
    const listening = Promise.resolve(link.notify("notifications/initialized")).then(() => link.transport.listen?.());
    if (declared.roots) server.roots.expectQuestion(listening);
    await listening;
    return server;
  }

  hasListenedSince(time: number): boolean {
    return (this.link.transport.listeningSince ?? 0) <= time;
  }

  call(outgoing: Outgoing): Promise<Outcome> {
    const { call, changes, meta: given } = outgoing;
    // The state of a parked call never gets this far, so this one is stale. Ignoring it would run the call again.
    if (call.params.get("requestState")) {
      return Promise.resolve(fail("invalid_params", "The requestState has expired, or was not issued for this call."));
    }
    this.questions.askHeld(call);
    const preparing = this.roots.pending ?? this.lowerLogLevel(call.client.logLevel);
    if (preparing && !call.aborted) return call.untilAborted(preparing).then(() => this.call(outgoing));

    const exchange = this.link.begin(call);
    const _meta = given
      ? withMembers(given, merged({ progressToken: String(exchange.id) }, WITHOUT_MODERN_META))
      : `{"progressToken":${exchange.id}}`;
    const asked = call.params.get("task");
    // We offer tasks if any server does. One that does not may not be asked for one, and simply answers.
    const task = asked && this.offers("tasks")?.get("requests")?.get("tools")?.get("call") && asked;
    const params = withMembers(call.params, merged(changes, { inputResponses: undefined, task, _meta }));
    if (call.method === "tasks/result") this.awaitedTasks.set(call, changes.taskId);
    const sent = this.link.send(exchange, call.method, params);
    const outcome = this.link.transport.streamsPerRequest ? sent.then((each) => this.checkSession(each)) : sent;
    return task ? outcome.then((each) => this.tasks.note(call, exchange.id, each)) : outcome;
  }

  subscribe(uri: string): Promise<Outcome> {
    // We offer subscriptions to every client; a server that has none simply never reports an update.
    if (!this.offers("resources")?.get("subscribe")?.isTrue) return Promise.resolve(DONE);
    return this.sendInOrder("resources/subscribe", uri);
  }

  unsubscribe(uri: string): void {
    if (this.offers("resources")?.get("subscribe")?.isTrue) void this.sendInOrder("resources/unsubscribe", uri);
  }

  setLogLevel(level: LogLevel): void {
    void this.lowerLogLevel(level);
  }

  rootsChanged(): void {
    if (!this.host.capabilities.declared.roots || this.host.roots) return;
    this.roots.expectQuestion(this.link.notify("notifications/roots/list_changed"));
  }

  send(method: string, params: Changes): Promise<Outcome> {
    const { link, info } = this;
    const exchange = link.begin();
    if (isUndeclaredList(info.capabilities, method)) exchange.purpose = "probe";
    const outcome = link.request(method, withMembers(undefined, params), exchange);
    return exchange.purpose ? undeclaredList(info.capabilities, method, outcome) : outcome;
  }

  request(message: Request, via: Call | undefined): void {
    this.questions.receive(message, via ?? this.taskOwner(message.params));
  }

  notification(message: Notification, via: Call | undefined): void {
    if (relayChange(this.host, message)) return;
    const { method } = message;
    const params = this.host.server.redacted(message.params);
    if (method === "notifications/tasks/status") this.tasks.callOf(params)?.channel.notify(method, params);
    else if (method === "notifications/cancelled") this.questions.withdraw(params.get("requestId"));
    else if (method === "notifications/message" || method === "notifications/elicitation/complete") {
      const owner = this.questions.owner(via ?? this.taskOwner(params));
      const recipients = owner ? [owner] : this.broadcastClients().map((client) => ({ client, channel: client }));
      for (const { client, channel } of recipients) {
        const wanted = method === "notifications/message" ? client.wantsLog(params.get("level")?.string) : client.ask;
        if (wanted) channel.notify(method, params);
      }
    }
  }

  abandoned(call: Call): void {
    this.questions.abandoned(call);
  }

  answeredCall(progress: Json): Call | undefined {
    return this.tasks.callOf(progress);
  }

  /**
   * A server that has lost our session may say so in an ordinary error, but so may a tool about a session of its own.
   * A ping tells them apart. The call is not sent again either way.
   */
  private checkSession(outcome: Outcome): Outcome | Promise<Outcome> {
    if (!mentionsLostSession(outcome)) return outcome;
    const { link, host } = this;
    this.sessionCheck ??= link.request("ping", "{}").then((answer) => {
      this.sessionCheck = undefined;
      const lost = `Server "${host.server.config.name}" no longer knows the gateway's session.`;
      if (mentionsLostSession(answer)) link.expired(new GatewayError("unavailable", lost));
    });
    return withTimeout(this.sessionCheck, { milliseconds: SESSION_CHECK_MS, message: false }).then(() => outcome);
  }

  /** A subscribe must not overtake the unsubscribe before it. */
  private sendInOrder(method: string, uri: string): Promise<Outcome> {
    const send = (): Promise<Outcome> => this.send(method, { uri: quote(uri) });
    const outcome = this.watching.get(uri)?.then(send) ?? send();
    this.watching.set(uri, outcome);
    return outcome.finally(() => this.watching.get(uri) === outcome && this.watching.delete(uri));
  }

  /** The request that is waiting for the task's result, or else the call that made the task. */
  private taskOwner(params: Json): Call | undefined {
    const maker = this.tasks.callOf(params);
    const id = quote(taskIdIn(params) ?? "");
    return maker && (this.link.findCall((call) => this.awaitedTasks.get(call) === id) ?? maker);
  }

  /** Who gets a notification that belongs to no single connection: the instance's only caller, unless it could be another's. */
  private broadcastClients(): Client[] {
    const audience = this.host.audience();
    return audience[0] && this.link.worksOnlyFor(audience[0]) ? audience : [];
  }

  private offers(capability: string): Json | undefined {
    return this.info.capabilities.get(capability);
  }

  /** The server has one level for all its clients: the lowest that any asked for. Each client filters for itself. */
  private lowerLogLevel(level: LogLevel | undefined): Promise<unknown> | undefined {
    const lower = level && !(this.logLevel && reachesLevel(level, this.logLevel)) && this.offers("logging");
    if (!lower) return this.settingLevel;
    this.logLevel = level;
    const set = (): Promise<Outcome> => this.send("logging/setLevel", { level: quote(level) });
    // Messages on one stream keep their order, so only separate HTTP requests need to wait for each other.
    if (!this.link.transport.streamsPerRequest) return void set();
    const setting = (this.settingLevel?.then(set) ?? set()).then(() => {
      if (this.settingLevel === setting) this.settingLevel = undefined;
    });
    this.settingLevel = setting;
    return setting;
  }
}

function resultOfInitialize(answer: Outcome, { server }: Host): Json {
  let result: Json;
  try {
    result = resultOf(answer, server, "initialize", "protocol");
  } catch (thrown) {
    throw new VersionRefusal(GatewayError.from(thrown), versionsNamedIn(answer));
  }
  if (["protocolVersion", "capabilities", "serverInfo"].some((key) => result.get(key))) return result;
  const message = `Server "${server.config.name}" answered initialize with neither a version nor capabilities.`;
  throw new GatewayError("unavailable", message, { cause: "protocol" });
}

function mentionsLostSession(outcome: Outcome): boolean {
  return outcome.kind === "error" && saysSessionIsLost(excerptOf(outcome.error.get("message")) ?? "");
}
