import type { Json } from "../../json/json.ts";
import { withMembers } from "../../json/splice.ts";
import type { Call } from "../../protocol/call.ts";
import type { Channel } from "../../protocol/client.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { errorResponse, type Request, resultResponse } from "../../protocol/message.ts";
import { type Answer, complete, DONE } from "../../protocol/outcome.ts";
import { log } from "../../telemetry/log.ts";
import type { Host } from "../connection.ts";
import type { Link } from "../link.ts";
import { ask, ownAnswer, type Recipient, ROOTS } from "../questions.ts";
import type { RootsExchange } from "./roots.ts";

const MAX_OPEN = 1000;
/** Brief, since the server may be holding its lists back for this very answer. */
const FIRST_LISTS_MS = 100;

interface OpenQuestion {
  request: Request;
  channel: Channel;
  /** The calls that may be waiting on the answer, less those given up since. */
  waiting: Set<Call>;
  controller: AbortController;
}

/** A legacy server's own requests. They do not say which call they are for, so each must find its one owner. */
export class LegacyQuestions {
  private readonly open = new Map<string, OpenQuestion>();
  /** A request for roots that came while nobody could be asked; it goes with the next call. */
  private held: Request | undefined;
  private readonly link: Link;
  private readonly host: Host;
  private readonly roots: RootsExchange;

  constructor(link: Link, host: Host, roots: RootsExchange) {
    this.roots = roots;
    this.link = link;
    this.host = host;
    void link.closure.then((reason) => {
      for (const { controller } of this.open.values()) controller.abort(reason);
    });
  }

  receive(request: Request, via: Call | undefined): void {
    const { server, roots } = this.host;
    const shared = roots && request.method === ROOTS ? complete(roots) : undefined;
    const own = request.method === "ping" ? DONE : (shared ?? ownAnswer(server.config, request.method));
    const owner = own ? undefined : this.owner(via);
    let answering: Promise<void> | undefined;
    if (own) this.answer(request, own);
    else if (owner?.channel.ask) answering = this.relay(request, { ...owner, calls: via ? [via] : this.link.calls });
    else if (request.method === ROOTS && !this.held) this.held = request;
    else this.refuse(request, "The gateway cannot tell which client to ask. Set isolation: session for this server.");
    if (request.method === ROOTS) this.roots.asked(answering);
  }

  /** Puts the held request, if any, to the client that makes this call. */
  askHeld(call: Call): void {
    const { held } = this;
    if (!held || !call.channel.ask) return;
    this.held = undefined;
    this.roots.takeUp(this.relay(held, { client: call.client, channel: call.channel, calls: [call] }));
  }

  withdraw(id: Json | undefined): void {
    if (id)
      this.open.get(id.text)?.controller.abort(new GatewayError("cancelled", "The server withdrew its question."));
  }

  /** Withdraws the questions that no call is left to wait for. */
  abandoned(call: Call): void {
    for (const { request, waiting, controller } of this.open.values()) {
      if (controller.signal.aborted || !waiting.delete(call) || waiting.size > 0) continue;
      controller.abort(call.aborted);
      this.link.transport.send(errorResponse(request.id, GatewayError.from(call.aborted)));
    }
  }

  /** The call on whose stream it came; else the one connection that owns all open calls, or the whole instance. */
  owner(via: Call | undefined): Omit<Recipient, "calls"> | undefined {
    if (via) return { client: via.client, channel: via.channel };
    const { link } = this;
    // A call that already carries a question is the least likely to have asked this one.
    const carrying = new Set([...this.open.values()].map(({ channel }) => channel));
    const call =
      link.findCall(({ channel }) => channel.ask && !carrying.has(channel)) ??
      link.findCall(({ channel }) => channel.ask) ??
      link.findCall(() => true);
    const [client, ...others] = call ? [call.client] : this.host.audience();
    if (!client || others.length > 0) return undefined;
    const ambiguous = link.mayBeMeantFor(
      ({ caller, session }) => caller.id !== client.caller.id || session !== client.session,
    );
    return ambiguous ? undefined : { client, channel: call?.channel ?? client };
  }

  private async relay(request: Request, owner: Recipient): Promise<void> {
    const { id, method, params } = request;
    if (this.open.size >= MAX_OPEN || this.open.has(id.text)) return this.refuse(request, "Too many open questions.");
    const controller = new AbortController();
    this.open.set(id.text, { request, channel: owner.channel, waiting: new Set(owner.calls), controller });
    const progressToken = params.get("_meta")?.get("progressToken");
    const onProgress =
      progressToken &&
      ((progress: Json): void =>
        void this.link.notify("notifications/progress", withMembers(progress, { progressToken })));
    try {
      const answer = await ask(this.host.server, owner, { method, params, signal: controller.signal, onProgress });
      await this.host.lists.personalize(FIRST_LISTS_MS);
      this.answer(request, answer);
    } catch (thrown) {
      if (!controller.signal.aborted) this.refuse(request, GatewayError.from(thrown));
    } finally {
      this.open.delete(id.text);
    }
  }

  private answer({ id }: Request, answer: Answer): void {
    const message = answer.kind === "error" ? errorResponse(id, answer.error) : resultResponse(id, answer.result);
    this.link.transport.send(message);
  }

  private refuse({ id }: Request, why: GatewayError | string): void {
    const cause = typeof why === "string" ? new GatewayError("denied", why) : why;
    // A legacy client without the capability would say that it has no such method.
    const error = cause.kind === "missing_capability" ? new GatewayError("unknown_method", cause.message) : cause;
    log.warn(`A question went unanswered: ${error.message}`, { server: this.host.server.config.name });
    this.link.transport.send(errorResponse(id, error));
  }
}
