import type { Gateway } from "../../gateway/gateway.ts";
import { Json } from "../../json/json.ts";
import { Call } from "../../protocol/call.ts";
import type { Client } from "../../protocol/client.ts";
import type { Outcome } from "../../protocol/outcome.ts";

/** A subscription to a longer URI works, but is not stored. */
const LONGEST_URI = 2048;
/** After a restart, a server may be back later than the gateway. */
const RETRY_AFTER_MS = [1000, 5000, 30_000, 300_000];

/** The resources that an HTTP session has asked to hear of, so that it can be subscribed to them again. */
export class SubscribedUris {
  private readonly uris: Set<string>;
  /** Rises whenever retries that are pending should stop. */
  private generation = 0;
  private readonly gateway: Gateway;
  private readonly session: Client;

  constructor(gateway: Gateway, session: Client, uris?: string[]) {
    this.gateway = gateway;
    this.session = session;
    this.uris = new Set(uris);
  }

  list(): string[] {
    return [...this.uris].slice(-this.gateway.config.limits.subscriptions);
  }

  /** Runs a request to subscribe or unsubscribe. It counts from its arrival, so that the later of two wins. */
  async handle(call: Call, store: () => unknown): Promise<Outcome> {
    const uri = call.params.get("uri")?.string ?? "";
    const subscribes = call.method === "resources/subscribe";
    const isNew = subscribes && !this.uris.has(uri) && uri.length <= LONGEST_URI;
    if (isNew) this.uris.add(uri);
    else if (!subscribes) this.uris.delete(uri);
    const outcome = await this.gateway.handle(call);
    if (outcome.kind === "complete") await store();
    else if (isNew) this.uris.delete(uri);
    return outcome;
  }

  /** Each is judged and audited as a new request would be. */
  renew(): void {
    this.generation++;
    for (const uri of this.uris) void this.subscribe(uri, this.generation, 0);
  }

  stopRenewing(): void {
    this.generation++;
  }

  private async subscribe(uri: string, generation: number, tries: number): Promise<void> {
    if (generation !== this.generation || !this.uris.has(uri)) return;
    const outcome = await this.gateway.handle(new Call(this.session, "resources/subscribe", Json.of({ uri })));
    const delay = RETRY_AFTER_MS[tries];
    if (outcome.kind !== "failed" || outcome.error.kind === "denied" || !delay) return;
    setTimeout(() => void this.subscribe(uri, generation, tries + 1), delay).unref();
  }
}
