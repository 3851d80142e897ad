import type { Gateway } from "../../gateway/gateway.ts";
import { Json } from "../../json/json.ts";
import { type Fragment, toJson, withMembers } from "../../json/splice.ts";
import { Call } from "../../protocol/call.ts";
import type { Caller } from "../../protocol/client.ts";
import { META } from "../../protocol/eras.ts";
import { listChanged, PRIMITIVES, type Primitive } from "../../protocol/lists.ts";
import { notification, type Request, resultResponse } from "../../protocol/message.ts";
import type { Reply } from "../reply.ts";
import { ModernClient } from "./client.ts";

const UPDATED = "notifications/resources/updated";

/** One `subscriptions/listen` stream. It carries what it asked for and nothing else, tagged with its request's id. */
export class Listener extends ModernClient {
  readonly isListenStream = true;
  private readonly wanted = new Set([UPDATED]);
  /** What happens while the subscriptions are being set up waits here, since the acknowledgement must come first. */
  private early: Set<Fragment> | undefined = new Set();
  private ended = false;
  onEnd: (() => void) | undefined;
  private readonly gateway: Gateway;
  readonly id: Json;

  constructor(gateway: Gateway, caller: Caller, request: Request, reply: Reply, profile?: string) {
    super(caller, request.params, reply, profile);
    this.gateway = gateway;
    // The stream may last for days, and the request be large.
    this.id = request.id.detach();
  }

  async start(filter: Json | undefined): Promise<void> {
    const { subscriptions, nameSize } = this.gateway.config.limits;
    const uris = filter?.get("resourceSubscriptions");
    const asked = uris && [...(uris.isArray ? uris.each().take(subscriptions) : [])];
    await this.open(
      PRIMITIVES.filter((primitive) => filter?.get(`${primitive}ListChanged`)?.isTrue),
      asked?.map((uri) => (uri.size > nameSize ? undefined : uri.string)),
    );
  }

  private async open(primitives: readonly Primitive[], asked: (string | undefined)[] | undefined): Promise<void> {
    const { gateway, reply } = this;
    for (const primitive of primitives) this.wanted.add(listChanged(primitive));
    gateway.join(this);
    reply.onHangUp?.(() => this.abort());
    reply.hold(() => this.end(resultResponse(this.id, this.tagged('{"resultType":"complete"}'))));

    const granted = await Promise.all((asked ?? []).map((uri) => this.subscribe(uri)));
    const notifications = {
      ...Object.fromEntries(primitives.map((primitive) => [`${primitive}ListChanged`, true])),
      resourceSubscriptions: asked && granted.flat(),
    };
    if (this.ended) return;
    reply.send(
      notification("notifications/subscriptions/acknowledged", this.tagged(JSON.stringify({ notifications }))),
    );
    for (const message of this.early ?? []) reply.send(message);
    this.early = undefined;
  }

  abort(): void {
    this.end();
  }

  override wantsLog(): boolean {
    return false;
  }

  override notify(method: string, params: Fragment = "{}"): void {
    if (!this.wanted.has(method)) return;
    const message = notification(method, this.tagged(params));
    if (!this.early) this.reply.send(message);
    else if (this.early.size < this.gateway.config.limits.subscriptions) this.early.add(message);
  }

  /** Each resource is judged and audited as the legacy `resources/subscribe` would be. */
  private async subscribe(uri: string | undefined): Promise<string[]> {
    if (uri === undefined) return [];
    const params = Json.of({ uri });
    const source = { headers: this.reply.requestHeaders };
    const outcome = await this.gateway.handle(new Call(this, "resources/subscribe", params, this, source));
    return outcome.kind === "complete" ? [uri] : [];
  }

  private tagged(given: Fragment): Fragment {
    const params = toJson(given);
    return withMembers(params, { _meta: withMembers(params.get("_meta"), { [META.subscription]: this.id }) });
  }

  private end(response?: Fragment): void {
    if (this.ended) return;
    this.ended = true;
    this.gateway.leave(this);
    this.reply.end(response);
    this.onEnd?.();
  }
}
