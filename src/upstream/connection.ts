import { EMPTY_OBJECT, type Json } from "../json/json.ts";
import { SMALL_BYTES } from "../json/pieces.ts";
import { excerptOf } from "../json/prefix.ts";
import type { Changes } from "../json/splice.ts";
import { excerpt } from "../json/strings.ts";
import type { Call } from "../protocol/call.ts";
import type { Capabilities } from "../protocol/capabilities.ts";
import type { Client } from "../protocol/client.ts";
import type { Era, LogLevel } from "../protocol/eras.ts";
import { type ErrorDetails, GatewayError } from "../protocol/errors.ts";
import type { MirroredArgument } from "../protocol/headers.ts";
import { listChanged, PRIMITIVES, type Primitive } from "../protocol/lists.ts";
import type { Notification } from "../protocol/message.ts";
import type { Outcome } from "../protocol/outcome.ts";
import { log } from "../telemetry/log.ts";
import type { Link } from "./link.ts";
import type { ServerContext } from "./transport.ts";

/** What a server's handshake says about it. */
export interface ServerInfo {
  era: Era;
  version: string;
  capabilities: Json;
  instructions: string | undefined;
}

/** A call as its server is to get it. */
export interface Outgoing {
  readonly call: Call;
  /** Members of `params` that the server must see differently, such as the tool's own name. */
  readonly changes: Changes;
  /** Replaces the `_meta` of `params`. */
  readonly meta: Json | undefined;
  readonly mirrored: readonly MirroredArgument[];
}

/** A server after its handshake. The two era adapters implement it, and nothing above them knows the difference. */
export interface Connection {
  readonly link: Link;
  readonly info: ServerInfo;
  /** Whether an empty `nextCursor` leads to another page. If not, it marks the last one. */
  readonly hasEmptyCursors?: boolean;
  /** Whether every change that the server has announced since then would have arrived. */
  hasListenedSince(time: number): boolean;
  call(outgoing: Outgoing): Promise<Outcome>;
  /** A request of the gateway's own, such as a list. */
  send(method: string, params: Changes): Promise<Outcome>;
  subscribe(uri: string): Promise<Outcome>;
  unsubscribe(uri: string): void;
  /** For a server that logs, or asks for roots, outside any call. */
  setLogLevel?(level: LogLevel): void;
  rootsChanged?(): void;
}

/** The instance that a connection serves. */
export interface Host {
  readonly server: ServerContext;
  /** What the server is told that its clients can do. */
  readonly capabilities: Capabilities;
  /** The answer to `roots/list`, if other windows share the process because theirs is the same. */
  readonly roots?: Json | undefined;
  readonly lists: { personalize(timeoutMs: number): Promise<void> };
  /** The connected clients that may receive what the server sends outside any call. */
  audience(): Client[];
  listChanged(primitive: Primitive): void;
  resourceUpdated(params: Json): void;
}

/** Passes on the notifications that mean the same in both eras. Returns whether this was one. */
export function relayChange(host: Host, { method, params }: Notification): boolean {
  const primitive = PRIMITIVES.find((each) => method === listChanged(each));
  if (primitive) host.listChanged(primitive);
  else if (method === "notifications/resources/updated") host.resourceUpdated(params);
  else return false;
  return true;
}

/** What a server's error says, fit to quote. It is masked before it is cut, since half a secret may not look like one. */
export function messageIn(error: Json, server: ServerContext): string {
  return excerpt(server.scrub(excerptOf(error.get("message"), SMALL_BYTES) ?? ""));
}

/** The part of a handshake's result that is kept, as a copy. */
export function keptOf(
  result: Json,
  { config, limits }: ServerContext,
): Pick<ServerInfo, "capabilities" | "instructions"> {
  const within = (key: string): Json | undefined => {
    const member = result.get(key);
    if (!member || member.size <= limits.definitionSize) return member;
    log.warn(`Left out the server's ${key}: they are larger than limits.definitionSize.`, { server: config.name });
    return undefined;
  };
  const capabilities = within("capabilities");
  return {
    capabilities: capabilities?.isObject ? capabilities.detach() : EMPTY_OBJECT,
    instructions: within("instructions")?.string,
  };
}

/** The result of one of the gateway's own requests. Throws with the reason if there is none. */
export function resultOf(outcome: Outcome, server: ServerContext, method: string, cause?: ErrorDetails["cause"]): Json {
  if (outcome.kind === "failed") throw outcome.error;
  if (outcome.kind !== "error") return outcome.result;
  const said = messageIn(outcome.error, server);
  throw new GatewayError("unavailable", `Server "${server.config.name}" refused ${method}: ${said}`, { cause });
}
