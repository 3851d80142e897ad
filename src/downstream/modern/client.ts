import type { Json } from "../../json/json.ts";
import { SMALL_BYTES } from "../../json/pieces.ts";
import { excerptOf } from "../../json/prefix.ts";
import type { Fragment } from "../../json/splice.ts";
import type { HttpHeaders } from "../../protocol/call.ts";
import { type Capabilities, readCapabilities } from "../../protocol/capabilities.ts";
import type { Caller, Client, ClientScope } from "../../protocol/client.ts";
import { isLogLevel, LEGACY_VERSIONS, type LogLevel, META, MODERN_VERSION, reachesLevel } from "../../protocol/eras.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { decodeHeader, nameMember } from "../../protocol/headers.ts";
import { notification, type Request } from "../../protocol/message.ts";
import type { Reply } from "../reply.ts";

export const SUPPORTED_VERSIONS: readonly string[] = [MODERN_VERSION, ...LEGACY_VERSIONS];

export function isModern({ method, params }: Request): boolean {
  return method === "server/discover" || params.get("_meta")?.get(META.version) !== undefined;
}

/** What is wrong with a modern request's envelope or, on HTTP, with the headers that must mirror it. */
export function envelopeError({ method, params }: Request, headers: HttpHeaders | undefined): GatewayError | undefined {
  const meta = params.get("_meta");
  const version = excerptOf(meta?.get(META.version));
  const missing = version === undefined ? META.version : !meta?.get(META.capabilities)?.isObject && META.capabilities;
  if (missing) return new GatewayError("invalid_params", `The request needs _meta["${missing}"], or initialize first.`);
  if (headers && headers["mcp-protocol-version"] !== version) return mismatch("MCP-Protocol-Version");
  if (version !== MODERN_VERSION) {
    const data = { supported: [MODERN_VERSION], requested: version };
    return new GatewayError("unsupported_version", "Unsupported protocol version", { data });
  }
  const level = meta?.get(META.logLevel);
  if (level && !isLogLevel(excerptOf(level)))
    return new GatewayError("invalid_params", "The logLevel is not a log level.");
  if (!headers) return undefined;
  if (headers["mcp-method"] !== method) return mismatch("Mcp-Method");
  const member = nameMember(method);
  const name = member && params.get(member)?.string;
  return name === undefined || decodeHeader(headers["mcp-name"]) === name ? undefined : mismatch("Mcp-Name");
}

function mismatch(header: string): GatewayError {
  return new GatewayError("header_mismatch", `Header mismatch: ${header} is missing, or does not match the body.`);
}

/** A client repeats its capabilities in every request. The result depends on the text alone, and is never changed. */
let last: { text: string; capabilities: Capabilities } | undefined;

function capabilitiesIn(meta: Json | undefined): Capabilities {
  const given = meta?.get(META.capabilities);
  if (given && given.size > SMALL_BYTES) return readCapabilities(given, "modern");
  const text = given?.text ?? "";
  if (last?.text !== text) last = { text, capabilities: readCapabilities(given, "modern") };
  return last.capabilities;
}

export function scopeIn({ params }: Request, caller: Caller, profile: string | undefined): ClientScope {
  return { caller, capabilities: capabilitiesIn(params.get("_meta")), session: "", profile };
}

/** A client of 2026-07-28. It exists for the length of one request, which says all there is to know about it. */
export class ModernClient implements Client {
  /** This era forbids the error "URL elicitation required". */
  readonly needsUrlsAsQuestions = true;
  readonly version = MODERN_VERSION;
  readonly session = "";
  readonly name: string;
  readonly capabilities: Capabilities;
  readonly logLevel: LogLevel | undefined;
  readonly caller: Caller;
  protected readonly reply: Reply;
  readonly profile: string | undefined;

  constructor(caller: Caller, params: Json, reply: Reply, profile?: string) {
    this.caller = caller;
    this.reply = reply;
    this.profile = profile;
    const meta = params.get("_meta");
    const level = meta?.get(META.logLevel)?.string;
    this.name = excerptOf(meta?.get(META.clientInfo)?.get("name")) ?? "";
    this.capabilities = capabilitiesIn(meta);
    this.logLevel = isLogLevel(level) ? level : undefined;
  }

  wantsLog(level: string | undefined): boolean {
    return this.logLevel !== undefined && reachesLevel(level, this.logLevel);
  }

  notify(method: string, params?: Fragment): void {
    this.reply.send(notification(method, params));
  }

  openStream(onEnd: () => void): (method: string, params: Fragment) => boolean {
    this.reply.hold(onEnd);
    return (method, params) => this.reply.send(notification(method, params));
  }
}
