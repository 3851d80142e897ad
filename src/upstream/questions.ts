import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import type { ServerConfig } from "../config/types.ts";
import { Json } from "../json/json.ts";
import { amend, quote, withMembers } from "../json/splice.ts";
import { excerpt } from "../json/strings.ts";
import type { Call } from "../protocol/call.ts";
import { CallClock } from "../protocol/call-clock.ts";
import { type Capabilities, capabilitiesOf, missingFor } from "../protocol/capabilities.ts";
import type { Channel, Client, Question } from "../protocol/client.ts";
import { GatewayError } from "../protocol/errors.ts";
import { type Answer, complete } from "../protocol/outcome.ts";
import { Timeout } from "../util/timeout.ts";
import type { ServerContext } from "./transport.ts";

export const ROOTS = "roots/list";
export const ELICITATION = "elicitation/create";
const QUESTIONS = [ROOTS, ELICITATION, "sampling/createMessage"];

/** What a server is told of a client: servers widen their file access to match roots, so the config decides those. */
export function capabilitiesFor(server: ServerConfig, client: Capabilities): Capabilities {
  if (server.roots === "client") return client;
  const roots = server.roots === "none" ? undefined : { listChanged: true };
  return capabilitiesOf({ ...client.declared, roots }, client.prefersLegacy);
}

/** The gateway's own answer, for a question that the config settles. */
export function ownAnswer({ roots }: ServerConfig, method: string): Answer | undefined {
  if (method !== ROOTS || roots === "client") return undefined;
  const paths = roots === "none" ? [] : roots;
  return complete(Json.of({ roots: paths.map((path) => ({ uri: pathToFileURL(path).href, name: basename(path) })) }));
}

/** Shows which server is asking, since to the client every question comes from the gateway. */
export function signed({ name }: ServerConfig, method: string, params: Json): Json {
  if (method === ROOTS) return params;
  const _meta = withMembers(params.get("_meta"), { "manifold/server": quote(name) });
  if (method !== ELICITATION) return amend(params, { _meta });
  return amend(params, { _meta, message: quote(`[${name}] ${params.get("message")?.string ?? ""}`) });
}

export interface Recipient {
  client: Client;
  channel: Channel;
  /** The calls that may be waiting on the answer. */
  calls: readonly Call[];
}

/** Puts a server's question to a client. Rejects with a `GatewayError` if no answer can be had. */
export async function ask(server: ServerContext, to: Recipient, question: Question): Promise<Answer> {
  const { method, params } = question;
  const { config, limits } = server;
  if (!QUESTIONS.includes(method)) throw new GatewayError("unknown_method", `Method not found: ${excerpt(method)}`);
  const requiredCapabilities = missingFor(method, params, to.client.capabilities);
  if (requiredCapabilities || !to.channel.ask) {
    const message = `Server "${config.name}" needs ${method}, which this client cannot answer.`;
    throw new GatewayError("missing_capability", message, { data: { requiredCapabilities } });
  }
  const timeout = new AbortController();
  const late = `The client did not answer ${method} within limits.question.`;
  const timer = new Timeout(() => timeout.abort(new GatewayError("timeout", late)), limits.question);
  const signal = AbortSignal.any([question.signal, timeout.signal]);
  const answer = to.channel.ask({ ...question, params: signed(config, method, server.redacted(params)), signal });
  try {
    return await CallClock.pauseFor(to.calls, answer);
  } finally {
    timer.clear();
  }
}
