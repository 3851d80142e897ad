import type { IncomingMessage, ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Agent, type Dispatcher } from "undici";
import { requestStateOf, sessionlessScope } from "../downstream/adapters.ts";
import { type Frame, readFrameInTurns, requestIn } from "../downstream/frames.ts";
import type { McpEndpoint } from "../downstream/http/mcp-endpoint.ts";
import type { EndpointRouter } from "../downstream/http/router.ts";
import { PEER_HEADER } from "../downstream/http/router.ts";
import { failureOf } from "../gateway/failures.ts";
import type { Gateway } from "../gateway/gateway.ts";
import type { Caller } from "../protocol/client.ts";
import type { Credential } from "../protocol/credential.ts";
import { GatewayError, messageOf } from "../protocol/errors.ts";
import { errorResponse } from "../protocol/message.ts";
import { HANDLE_PREFIX, MULTI_ROUND_METHODS, processIdInHandle } from "../protocol/rounds.ts";
import { log } from "../telemetry/log.ts";
import { RecentMap } from "../util/recent-map.ts";
import { SlotTable } from "../util/slot-table.ts";
import type { Cluster } from "./cluster.ts";
import { EntryConfigs, RESTRICTIONS_HEADER } from "./entry-configs.ts";
import { notServed, outcomeUnknown } from "./failures.ts";
import { HEARTBEAT_MS, type Replica } from "./lease.ts";
import { Owners } from "./owners.ts";
import { RedisOutage } from "./redis-outage.ts";
import { DECLINED, endToEnd, Relay, type RelayResult, respond } from "./relay.ts";
import { signerOf } from "./signatures.ts";
import { standAsideWhileAuditFails } from "./stand-aside.ts";

/** Requests that stay open until one side ends them, so that a drain cannot wait for them. */
const ENDLESS = ["subscriptions/listen", "events/stream"];
/** Longer than a dead owner's lease lasts. */
const TIMEOUT_MS = 10_000;
const RETRY_MS = 100;
const MAX_REPORTED = 100;
/** By then every peer has had a heartbeat, and sends nothing more down a connection that is about to close. */
const LINGER_MS = 2.5 * HEARTBEAT_MS;
const HANDLE = Buffer.from(`"${HANDLE_PREFIX}`);
const NOT_OURS = errorResponse(undefined, new GatewayError("invalid_request", "This request is for another replica."));

/** A request that is not known to belong here. */
interface Forwarded {
  http: IncomingMessage;
  response: ServerResponse;
  caller: Caller;
  body: Buffer | undefined;
  profile: string | undefined;
  serve(): void;
  frame?: Frame | undefined;
  via?: { owner: Replica; relay: Relay };
}

/** Sends each authenticated request to the replica that owns its caller. */
export class Router implements EndpointRouter {
  private readonly owners: Owners;
  private readonly entryConfigs: EntryConfigs;
  private readonly redisOutage: RedisOutage;
  private readonly forwarding = new SlotTable<Forwarded>();
  private lingering = false;
  private readonly closing = new AbortController();
  /** The latest failure that was logged for each peer. */
  private readonly reported = new RecentMap<string>(MAX_REPORTED);
  /** It closes an idle connection long before the other end would, so that no request meets a closing one. */
  private readonly agent = new Agent({
    connectTimeout: 2000,
    headersTimeout: 0,
    bodyTimeout: 0,
    keepAliveMaxTimeout: 30_000,
  });
  private readonly cluster: Cluster;
  private readonly gateway: Gateway;
  private readonly endpoint: McpEndpoint;

  static within(cluster: Cluster, gateway: Gateway): (endpoint: McpEndpoint) => Router {
    return (endpoint) => new Router(cluster, gateway, endpoint);
  }

  private constructor(cluster: Cluster, gateway: Gateway, endpoint: McpEndpoint) {
    this.cluster = cluster;
    this.gateway = gateway;
    this.endpoint = endpoint;
    this.entryConfigs = new EntryConfigs(cluster, gateway, this.agent);
    this.redisOutage = new RedisOutage(cluster, this.agent);
    this.owners = new Owners(cluster, {
      idleMs() {
        const { sessionIdle, instanceIdle, question } = gateway.config.limits;
        return Math.max(sessionIdle, instanceIdle, question);
      },
      active: () => [...endpoint.replies.open].map(({ caller }) => caller.id),
      disconnect(lost) {
        log.warn("Other replicas took over callers while this one's lease had lapsed.", { callers: lost.size });
        endpoint.disconnect(({ id }) => lost.has(id));
      },
      handOver: () => endpoint.legacy.sessions.handOver(),
    });
    standAsideWhileAuditFails(cluster, gateway.audit);
    cluster.lease.on("heartbeat", ({ lapsed }) => {
      // Redis may have come back empty, or another replica may have deleted a session meanwhile.
      if (lapsed) endpoint.legacy.sessions.storeAllAgain();
      // A machine that hangs or vanishes closes no connection.
      for (const { via } of this.forwarding) if (via && !this.owners.isAlive(via.owner)) via.relay.stop();
    });
  }

  get ready(): boolean {
    return this.cluster.lease.joined && !this.cluster.lease.self.draining && !this.redisOutage.onlyHere;
  }

  /** A drain's wait, for peers to learn of it and for parked calls, counts as one. */
  get openRequests(): number {
    return this.forwarding.size + Number(this.lingering);
  }

  post(http: IncomingMessage, response: ServerResponse, credential: Credential, body: Buffer, profile?: string): void {
    const serve = (): void => this.endpoint.post(http, response, credential, body, profile);
    const forwarded = { http, response, caller: credential.caller, body, profile, serve };
    // Looking at the bytes spares nearly every request a second reading.
    if (!body.includes(HANDLE)) return void this.route(forwarded);
    readFrameInTurns(body, this.gateway.config.limits)
      .then((frame) => response.destroyed || this.route({ ...forwarded, frame }))
      .catch((thrown) => response.destroy(failureOf(thrown).error));
  }

  manage(http: IncomingMessage, response: ServerResponse, credential: Credential, profile?: string): void {
    const serve = (): void => this.endpoint.manage(http, response, credential, profile);
    this.route({ http, response, caller: credential.caller, body: undefined, profile, serve });
  }

  disconnect(matches: (caller: Caller) => boolean): void {
    for (const { caller, response } of this.forwarding) if (matches(caller)) response.destroy();
  }

  /** Hands every caller over. Resolves when it is safe to stop listening. */
  async drain(): Promise<void> {
    this.lingering = true;
    // What arrives last needs time to finish too.
    const roundsDeadline = performance.now() + this.gateway.config.limits.drain - LINGER_MS;
    this.cluster.lease.self.draining = true;
    await this.cluster.lease.renew();
    let open = await this.pause(LINGER_MS);
    while (open && this.gateway.features.expectsRounds && performance.now() < roundsDeadline)
      open = await this.pause(RETRY_MS);
    for (const { http, frame, via } of this.forwarding) {
      if (http.method === "GET" || ENDLESS.includes(requestIn(frame)?.method ?? "")) via?.relay.stop();
    }
    this.lingering = false;
  }

  /** Gives up what is still being forwarded, and tells its clients. */
  async close(): Promise<void> {
    this.closing.abort();
    this.owners.close();
    this.redisOutage.close();
    await this.agent.destroy();
  }

  /** Resolves to false as soon as the router closes. */
  private pause(ms: number): Promise<boolean> {
    return sleep(ms, true, { signal: this.closing.signal }).catch(() => false);
  }

  private route(forwarded: Forwarded): void {
    const { http, response, caller } = forwarded;
    const signature = http.headers[PEER_HEADER];
    if (this.cluster.lease.self.draining) response.setHeader("connection", "close");
    const owned = this.owners.owns(caller.id);
    const holder = this.holderOf(forwarded);
    const belongsHere = holder ? holder.id === this.cluster.id : owned;
    // A signature for the process that had this address before is no good either.
    if (signature !== undefined && !this.cluster.check(signature, subjectOf(http)))
      respond(response, DECLINED, NOT_OURS);
    else if (belongsHere && (signature === undefined || this.entryConfigs.attach(http.headers))) forwarded.serve();
    else {
      const ticket = this.forwarding.add(forwarded);
      response.on("close", () => forwarded.via?.relay.stop());
      void (signature === undefined ? this.deliver(forwarded, holder) : this.receive(forwarded, belongsHere))
        .catch((thrown) => response.destroy(failureOf(thrown).error))
        .finally(() => this.forwarding.delete(ticket));
    }
  }

  /** The replica with the parked call that this request resumes. If it is draining, the caller has moved on. */
  private holderOf({ frame }: Forwarded): Replica | undefined {
    const request = requestIn(frame);
    if (!request || !MULTI_ROUND_METHODS.has(request.method)) return undefined;
    return this.owners.named(processIdInHandle(requestStateOf(request)));
  }

  /** What a peer has forwarded is served here or declined, and never forwarded again. */
  private async receive({ http, caller, response, serve }: Forwarded, belongsHere: boolean): Promise<void> {
    if (!belongsHere) await this.owners.find(caller.id);
    if (!this.entryConfigs.attach(http.headers)) await this.loadEntryConfig(http);
    if (response.destroyed) return;
    if ((belongsHere || this.owners.owns(caller.id)) && this.entryConfigs.attach(http.headers)) serve();
    else respond(response, DECLINED, NOT_OURS);
  }

  private async loadEntryConfig({ headers }: IncomingMessage): Promise<void> {
    const id = signerOf(headers[PEER_HEADER]);
    // A replica that has only just joined is in no heartbeat yet.
    const sender =
      this.owners.named(id) ?? (await this.cluster.replicas().catch(() => [])).find((each) => each.id === id);
    if (sender) await this.entryConfigs.load(headers, sender);
  }

  private async deliver(forwarded: Forwarded, holder: Replica | undefined): Promise<void> {
    const { response, caller, body } = forwarded;
    forwarded.frame ??= body && (await readFrameInTurns(body, this.gateway.config.limits));
    const deadline = performance.now() + TIMEOUT_MS;
    const here = this.cluster.lease.self;
    let owner = holder ?? ((await this.needsNoOwner(forwarded)) ? here : this.owners.remembered(caller.id));
    for (let tries = 0; ; tries++) {
      const found = owner ?? (await this.owners.find(caller.id));
      if (response.destroyed) return;
      if (typeof found !== "string") {
        if (found.id === here.id) return forwarded.serve();
        if (await this.forward(forwarded, found)) return;
      }
      if (found === "no redis" || found === "nobody" || performance.now() > deadline) {
        const why = typeof found === "string" ? found : "unsettled";
        return respond(response.setHeader("retry-after", 2), 503, notServed(forwarded.frame, why));
      }
      owner = undefined;
      if (tries > 0) await sleep(RETRY_MS);
    }
  }

  private async needsNoOwner({ frame, caller, profile }: Forwarded): Promise<boolean> {
    const request = requestIn(frame);
    const scope = request && sessionlessScope(request, caller, profile);
    return scope ? this.gateway.canRunOnAnyReplica(scope, request) : false;
  }

  /** Returns false if the request is still to be served. */
  private async forward(forwarded: Forwarded, owner: Replica): Promise<boolean> {
    const { http, response, body, frame } = forwarded;
    // Host and Origin have been checked here, where the client's own Host is known.
    const { host: _, origin: __, ...headers } = endToEnd(http.headers);
    headers[PEER_HEADER] = this.cluster.sign(owner.id, subjectOf(http));
    headers[RESTRICTIONS_HEADER] = this.cluster.ownConfig.restrictionsDigest;
    const method = http.method as Dispatcher.HttpMethod;
    const result = await new Promise<RelayResult>((resolve) => {
      forwarded.via = { owner, relay: new Relay(response, resolve) };
      const request = { origin: owner.advertise, path: http.url ?? "", method, headers, body, idempotent: false };
      this.agent.dispatch(request, forwarded.via.relay);
    });
    if (result !== "done") this.report(owner, forwarded.via?.relay.failure, result);
    if (result === "cut" && !response.destroyed) {
      const message = outcomeUnknown(frame);
      forwarded.via?.relay.endAfterCut(message, message ? 200 : 502);
    }
    forwarded.via = undefined;
    return result !== "not taken";
  }

  /** A wrong `cluster.advertise` would otherwise show only as failed requests. */
  private report({ id, advertise }: Replica, failure: Error | undefined, result: RelayResult): void {
    const cause = failure ? messageOf(failure) : result === "not taken" && "The replica at that address declined it.";
    if (!cause || this.reported.get(id) === cause) return;
    this.reported.set(id, cause);
    log.warn("A request could not be forwarded. If this lasts, check cluster.advertise.", { advertise, cause });
  }
}

function subjectOf({ method, url, headers }: IncomingMessage): string {
  return `forward ${method} ${url} ${headers.authorization}`;
}
