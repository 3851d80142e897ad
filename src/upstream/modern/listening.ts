import type { Json } from "../../json/json.ts";
import { META } from "../../protocol/eras.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { PRIMITIVES, type Primitive } from "../../protocol/lists.ts";
import type { Notification } from "../../protocol/message.ts";
import { DONE, type Outcome } from "../../protocol/outcome.ts";
import { withTimeout } from "../../util/timeout.ts";
import type { Host } from "../connection.ts";
import type { Link } from "../link.ts";
import type { Exchange } from "../transport.ts";

const RELISTEN_MS = 1000;
const ACKNOWLEDGE_MS = 5000;
/** The key of the stream that carries list changes; every other stream is keyed by its resource. */
const LIST_CHANGES = Symbol("list changes");
type Topic = string | typeof LIST_CHANGES;

/** The `subscriptions/listen` streams to one modern server: one for list changes, and one for each resource. */
export class ListenStreams {
  private readonly streams = new Map<Topic, Exchange>();
  private readonly acknowledgements = new Map<number, () => void>();
  private readonly changing: Primitive[];
  private readonly link: Link;
  private readonly host: Host;
  private readonly capabilities: Json;
  private readonly open: (notifications: string) => Exchange;

  constructor(link: Link, host: Host, capabilities: Json, open: (notifications: string) => Exchange) {
    this.link = link;
    this.host = host;
    this.capabilities = capabilities;
    this.open = open;
    this.changing = PRIMITIVES.filter((primitive) => capabilities.get(primitive)?.get("listChanged")?.isTrue);
    if (this.changing.length > 0) void this.listen(LIST_CHANGES);
  }

  get receivesChanges(): boolean {
    return this.streams.get(LIST_CHANGES)?.settled === false;
  }

  async add(uri: string): Promise<Outcome> {
    this.remove(uri);
    return this.capabilities.get("resources")?.get("subscribe")?.isTrue ? this.listen(uri) : DONE;
  }

  remove(uri: string): void {
    const stream = this.streams.get(uri);
    this.streams.delete(uri);
    if (stream) this.link.abandon(stream, new GatewayError("cancelled", "Nobody is subscribed any more."));
  }

  /** Returns whether the notification was about one of the streams themselves. */
  handle({ method, params }: Notification): boolean {
    if (method === "notifications/subscriptions/acknowledged") {
      this.acknowledgements.get(params.get("_meta")?.get(META.subscription)?.number ?? 0)?.();
    } else if (method === "notifications/cancelled") {
      const ended = [...this.streams.values()].find(({ id }) => id === params.get("requestId")?.number);
      if (ended) this.link.settle(ended, DONE);
    } else return false;
    return true;
  }

  private async listen(topic: Topic): Promise<Outcome> {
    const filter =
      topic === LIST_CHANGES
        ? Object.fromEntries(this.changing.map((primitive) => [`${primitive}ListChanged`, true]))
        : { resourceSubscriptions: [topic] };
    const stream = this.open(JSON.stringify(filter));
    this.streams.set(topic, stream);
    void stream.outcome.then((outcome) => {
      // An error is the server's refusal to offer the stream; anything else is a break in it.
      if (outcome.kind !== "error") this.host.server.lifetime.after(RELISTEN_MS, () => this.relisten(topic, stream));
      else if (this.streams.get(topic) === stream) this.streams.delete(topic);
    });
    const acknowledged = new Promise<Outcome>((resolve) => this.acknowledgements.set(stream.id, () => resolve(DONE)));
    const outcome = await withTimeout(Promise.race([acknowledged, stream.outcome]), {
      milliseconds: ACKNOWLEDGE_MS,
      fallback: (): Outcome => DONE,
    });
    this.acknowledgements.delete(stream.id);
    return outcome;
  }

  private async relisten(topic: Topic, ended: Exchange): Promise<void> {
    if (this.link.closedBy || this.streams.get(topic) !== ended) return;
    const outcome = await this.listen(topic);
    // Changes made while the stream was down were not announced.
    if (outcome === DONE && topic === LIST_CHANGES)
      for (const primitive of this.changing) this.host.listChanged(primitive);
  }
}
