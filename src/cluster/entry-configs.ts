import type { Dispatcher } from "undici";
import { get } from "../admin/route.ts";
import type { CallContext } from "../gateway/call-context.ts";
import { judge } from "../gateway/core/judge.ts";
import type { Gateway } from "../gateway/gateway.ts";
import type { Hooks } from "../gateway/hooks.ts";
import type { HttpHeaders } from "../protocol/call.ts";
import { messageOf } from "../protocol/errors.ts";
import { log } from "../telemetry/log.ts";
import { RecentMap } from "../util/recent-map.ts";
import { askPeer } from "./admin-peers.ts";
import type { Cluster } from "./cluster.ts";
import { EntryConfig } from "./entry-config.ts";
import type { Replica } from "./lease.ts";
import { sameDigest } from "./own-config.ts";

/** On a forwarded request: the digest of the restrictions of the replica that it entered by. */
export const RESTRICTIONS_HEADER = "manifold-restrictions";

const MAX_KEPT = 16;
/** A replica's lease tells of its reload a little later than its requests do. */
const KEPT_MS = 5000;

/**
 * Holds a forwarded call to the config of the replica that it entered by, as well as to this one's. Replicas reload at
 * different moments, and neither can tell which config is the later.
 */
export class EntryConfigs {
  private readonly byRequest = new WeakMap<HttpHeaders, EntryConfig>();
  private readonly known = new RecentMap<{ config: EntryConfig; usedAt: number }>(MAX_KEPT);
  private readonly loading = new Map<string, Promise<void>>();
  private reported: string | undefined;
  private readonly cluster: Cluster;
  private readonly gateway: Gateway;
  private readonly agent: Dispatcher;

  constructor(cluster: Cluster, gateway: Gateway, agent: Dispatcher) {
    this.cluster = cluster;
    this.gateway = gateway;
    this.agent = agent;
    this.addHooks();
    cluster.publish(gateway);
    cluster.lease.on("heartbeat", () => {
      if (cluster.differing.length > 0) return;
      for (const [digest, { usedAt }] of this.known)
        if (performance.now() - usedAt > KEPT_MS) this.known.delete(digest);
    });
  }

  /** Ties a peer's request to its restrictions. Returns false if they have to be loaded first. */
  attach(headers: HttpHeaders): boolean {
    const digest = headers[RESTRICTIONS_HEADER];
    if (digest === undefined || sameDigest(String(digest), this.cluster.ownConfig.restrictionsDigest)) return true;
    const known = this.known.get(String(digest));
    if (known?.config.base !== this.gateway.snapshot) return false;
    known.usedAt = performance.now();
    this.byRequest.set(headers, known.config);
    return true;
  }

  /** Fetches a request's restrictions from the replica that sent it. Never rejects: `attach` tells if it worked. */
  load(headers: HttpHeaders, sender: Replica): Promise<void> {
    const digest = String(headers[RESTRICTIONS_HEADER]);
    return this.loading.getOrInsertComputed(digest, () =>
      this.fetch(digest, sender)
        .catch((error) => this.report(sender, messageOf(error)))
        .finally(() => this.loading.delete(digest)),
    );
  }

  private async fetch(digest: string, sender: Replica): Promise<void> {
    const { cluster, gateway } = this;
    const request = get(`/api/restrictions?${new URLSearchParams({ digest })}`);
    const { text } = await askPeer<{ text: string }>(cluster, sender, request, this.agent);
    if (!sameDigest(cluster.ownConfig.digestOf(text), digest)) throw new Error("They do not match their digest.");
    this.known.set(digest, { config: await EntryConfig.compile(gateway, JSON.parse(text)), usedAt: performance.now() });
  }

  private report({ advertise }: Replica, cause: string): void {
    if (cause === this.reported) return;
    this.reported = cause;
    log.warn("Another replica's restrictions could not be loaded, so its requests are declined.", { advertise, cause });
  }

  private addHooks(): void {
    const { cluster, gateway } = this;
    const of = ({ call: { source } }: CallContext): EntryConfig | undefined =>
      source.headers && this.byRequest.get(source.headers);
    gateway.features.extend(judge, {
      authorize: (context) => of(context)?.judge(context),
      beforeSend: (context) => of(context)?.judge(context),
      reloaded: () => cluster.publish(gateway),
    });
    for (const feature of gateway.features.all.filter(({ shared }) => shared)) {
      const hooksFor = (context: CallContext): Hooks | undefined => of(context)?.hooks.get(feature);
      gateway.features.extend(feature, {
        authorize: (context) => hooksFor(context)?.authorize?.(context),
        admit: (context) => hooksFor(context)?.admit?.(context),
        prepare: (context) => hooksFor(context)?.prepare?.(context),
        result: (context, outcome) => hooksFor(context)?.result?.(context, outcome) ?? outcome,
        // A notification need not belong to a call, so it passes every config that is known.
        serverMessage: (params) =>
          this.known
            .values()
            .reduce((rest, { config }) => config.hooks.get(feature)?.serverMessage?.(rest) ?? rest, params),
      });
    }
  }
}
