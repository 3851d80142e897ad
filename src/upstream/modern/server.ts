import type { Json } from "../../json/json.ts";
import { SMALL_BYTES } from "../../json/pieces.ts";
import { prefixOf } from "../../json/prefix.ts";
import { amend, type Changes, type Fragment, merged, quote, toJson, withMembers } from "../../json/splice.ts";
import type { Call } from "../../protocol/call.ts";
import { IDENTITY, META, MODERN_VERSION } from "../../protocol/eras.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { encodeHeader, mirroredValue, nameMember } from "../../protocol/headers.ts";
import { errorResponse, type Notification, type Request } from "../../protocol/message.ts";
import { complete, errorCode, fail, type Outcome } from "../../protocol/outcome.ts";
import {
  type Connection,
  type Host,
  keptOf,
  messageIn,
  type Outgoing,
  relayChange,
  type ServerInfo,
} from "../connection.ts";
import type { Link, Listener } from "../link.ts";
import type { Exchange, Headers } from "../transport.ts";
import { isUndeclaredList, undeclaredList } from "../undeclared-lists.ts";
import { ListenStreams } from "./listening.ts";
import { finishRounds, taskQuestions, withoutOwnRoots } from "./rounds.ts";

/** The `_meta` members that every modern request carries. */
function envelopeOf(host: Host): Changes {
  return {
    [META.version]: quote(MODERN_VERSION),
    [META.capabilities]: host.capabilities.text,
    [META.clientInfo]: JSON.stringify(IDENTITY),
  };
}

function begin(link: Link, method: string, call?: Call): Exchange {
  const exchange = link.begin(call);
  if (link.transport.streamsPerRequest)
    exchange.headers = { "mcp-protocol-version": MODERN_VERSION, "mcp-method": method };
  return exchange;
}

/** Sends a modern request to a server of unknown era. A legacy one may answer with any error, or not at all. */
export function probe(link: Link, host: Host, method: "server/discover" | "ping"): Promise<Outcome> {
  const params = withMembers(undefined, { _meta: withMembers(undefined, envelopeOf(host)) });
  const exchange = begin(link, method);
  exchange.purpose = "probe";
  return link.send(exchange, method, params);
}

/** A server of 2026-07-28: every request stands alone. */
export class ModernServer implements Connection, Listener {
  readonly info: ServerInfo;
  readonly hasEmptyCursors = true;
  private readonly envelope: Changes;
  /** The envelope as text, for the usual call that brings no `_meta` of its own. */
  private readonly envelopeMembers: string;
  private readonly listening: ListenStreams;
  readonly link: Link;
  private readonly host: Host;

  constructor(link: Link, host: Host, discovery: Json) {
    this.link = link;
    this.host = host;
    this.info = { era: "modern", version: MODERN_VERSION, ...keptOf(discovery, host.server) };
    this.envelope = envelopeOf(host);
    this.envelopeMembers = toJson(withMembers(undefined, this.envelope)).text.slice(1, -1);
    link.listener = this;
    link.cancelsByHangUp = link.transport.streamsPerRequest;
    link.transport.negotiated?.(MODERN_VERSION);
    this.listening = new ListenStreams(link, host, this.info.capabilities, (notifications) => {
      const exchange = begin(link, "subscriptions/listen");
      void link.send(exchange, "subscriptions/listen", this.paramsOf({ notifications }));
      return exchange;
    });
  }

  /** Lists are fetched again after a break in the stream, so only the present matters. */
  hasListenedSince(): boolean {
    return this.listening.receivesChanges;
  }

  async call(outgoing: Outgoing): Promise<Outcome> {
    const { call, changes } = outgoing;
    // Between two rounds no request is open, but the call is.
    this.link.hold();
    try {
      const outcome = this.read(await this.round(outgoing, withoutOwnRoots(this.host.server, outgoing)));
      if (outcome.kind === "complete" && call.method === "tasks/get") {
        return complete(taskQuestions(this.host.server, outcome.result, (update) => this.send("tasks/update", update)));
      }
      if (outcome.kind !== "input_required") return outcome;
      return await finishRounds(this.host.server, call, outcome, async (answers) =>
        this.read(await this.round(outgoing, { ...changes, ...answers })),
      );
    } finally {
      this.link.release();
    }
  }

  send(method: string, params: Changes): Promise<Outcome> {
    const exchange = begin(this.link, method);
    if (exchange.headers) mirrorName(exchange.headers, method, params);
    const { capabilities } = this.info;
    const outcome = this.link.request(method, this.paramsOf(params), exchange).then((each) => this.read(each));
    return isUndeclaredList(capabilities, method) ? undeclaredList(capabilities, method, outcome) : outcome;
  }

  subscribe(uri: string): Promise<Outcome> {
    return this.listening.add(uri);
  }

  unsubscribe(uri: string): void {
    this.listening.remove(uri);
  }

  request({ id }: Request): void {
    const error = new GatewayError("invalid_request", `A server of ${MODERN_VERSION} cannot send requests.`);
    if (!this.link.transport.streamsPerRequest) this.link.transport.send(errorResponse(id, error));
  }

  notification(message: Notification, via: Call | undefined): void {
    const { method, params } = message;
    const stream = (via ?? this.link.exchangeOf(params.get("_meta")?.get(META.subscription))?.call)?.onStreamed;
    if (stream && method !== "notifications/message") return void stream(method, this.host.server.redacted(params));
    if (
      relayChange(this.host, { ...message, params: untagged(params) }) ||
      this.listening.handle(message) ||
      method !== "notifications/message"
    )
      return;
    // On stdio a log message does not say which call it is for; it is safe to pass on if all are one caller's.
    const level = params.get("level")?.string;
    const recipient = via ?? this.link.findCall(({ client }) => client.wantsLog(level));
    if (recipient?.client.wantsLog(level) && (via || this.link.worksOnlyFor(recipient.client)))
      recipient.channel.notify(method, this.host.server.redacted(params));
  }

  private paramsOf(params: Changes): Fragment {
    return withMembers(undefined, { ...params, _meta: `{${this.envelopeMembers}}` });
  }

  private round(outgoing: Outgoing, changes: Changes): Promise<Outcome> {
    const { call, meta: given } = outgoing;
    const exchange = begin(this.link, call.method, call);
    if (exchange.headers) mirror(exchange.headers, outgoing);
    const { client } = call;
    // A legacy client that set no level leaves the choice to us; a modern server logs only when given one.
    const level = client.logLevel ?? (client.wantsLog("info") ? "info" : undefined);
    const _meta = given?.members.some(({ key }) => !Object.hasOwn(this.envelope, key))
      ? withMembers(
          given,
          merged(this.envelope, {
            progressToken: String(exchange.id),
            [META.logLevel]: level && quote(level),
          }),
        )
      : `{${this.envelopeMembers},"progressToken":${exchange.id}${level ? `,"${META.logLevel}":"${level}"` : ""}}`;
    return this.link.send(exchange, call.method, withMembers(call.params, merged(changes, { task: undefined, _meta })));
  }

  private read(outcome: Outcome): Outcome {
    if (outcome.kind === "complete") {
      const { config, limits } = this.host.server;
      if ((outcome.result.get("inputRequests")?.width ?? 0) > limits.members) {
        return fail("bad_reply", `Server "${config.name}" asked more questions at once than limits.members.`);
      }
      const type = outcome.result.get("resultType")?.string ?? "complete";
      if (type === "complete" || type === "task") return outcome;
      if (type === "input_required") return { kind: type, result: outcome.result };
      // A legacy client is not told the type, and would take the result for a complete one.
      return fail("bad_reply", `Server "${config.name}" sent a result of an unknown resultType.`);
    }
    const code = errorCode(outcome);
    if (outcome.kind !== "error" || code === undefined || code > -32020 || code < -32022) return outcome;
    // These three errors describe the hop between us and the server, and would mislead the client about its own.
    const { server } = this.host;
    const said = `Server "${server.config.name}" refused the request: ${messageIn(outcome.error, server)}`;
    const data = outcome.error.get("data");
    if (code === -32021) return fail("missing_capability", said, { data: data && prefixOf(data, SMALL_BYTES).parse() });
    if (code === -32020) this.host.listChanged("tools");
    else this.link.expired(new GatewayError("unavailable", said));
    return fail("unavailable", said);
  }
}

/** A subscription's id names the gateway's own stream, and means nothing to a client. */
function untagged(params: Json): Json {
  const meta = params.get("_meta");
  if (!meta?.get(META.subscription)) return params;
  const others = meta.width > 1 ? withMembers(meta, { [META.subscription]: undefined }) : undefined;
  return amend(params, { _meta: others });
}

/** Rebuilds the headers from the body as the server will see it. */
function mirror(headers: Headers, { call, changes, mirrored }: Outgoing): void {
  mirrorName(headers, call.method, changes);
  for (const argument of mirrored) {
    const value = mirroredValue(call.arguments, argument);
    if (value) headers[argument.header] = encodeHeader(value.string ?? String(value.parse()));
  }
}

/** A routed call always has its target among its changes. */
function mirrorName(headers: Headers, method: string, changes: Changes | undefined): void {
  const name = changes?.[nameMember(method) ?? ""];
  if (name)
    headers["mcp-name"] = encodeHeader(typeof name === "string" ? JSON.parse(name) : (toJson(name).string ?? ""));
}
