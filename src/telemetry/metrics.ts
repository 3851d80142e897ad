import { IDENTITY } from "../protocol/eras.ts";
import { OUTCOME_NAMES } from "../protocol/outcome.ts";
import { BUCKETS } from "./buckets.ts";
import { CallerCounts } from "./callers.ts";
import type { MetricFamily } from "./families.ts";
import { family, processFamilies, type Sample } from "./families.ts";
import { type CallMeter, Meter, OTHER } from "./meter.ts";

export type { CallMeter };

export const STATES = ["idle", "starting", "ready", "restarting", "failed"] as const;
export type ServerState = (typeof STATES)[number];

export interface MetricSources {
  servers(): Iterable<{ name: string; state: ServerState; instances: number; restarts: number }>;
  sessions(): number;
  /** The gateway's and its features' own, made with `family`. */
  families(): Promise<MetricFamily[]>;
}

const MAX_METERS = 10_000;
/** For one server and method, so that a server with endless names cannot use up `MAX_METERS`. */
const MAX_TOOLS = 1000;
const MAX_NAME = 128;
/** The `server` of calls that have no route, and of those past `MAX_METERS`. */
const NO_SERVER = ["", OTHER];

/** The gateway's Prometheus metrics. Nothing is loaded or sampled until a scrape. */
export class Metrics {
  /** Requests turned away for their credentials, by HTTP status. */
  readonly loginFailures = { 401: 0, 403: 0, 503: 0 };
  readonly callers = new CallerCounts();
  readonly #sources: MetricSources;
  /** By server and method, then by name. */
  readonly #groups = new Map<string, Map<string, Meter>>();
  readonly #overflow = new Meter(OTHER, OTHER, OTHER);
  #meters = [this.#overflow];

  constructor(sources: MetricSources) {
    this.#sources = sources;
  }

  get meters(): readonly Meter[] {
    return this.#meters;
  }

  /** Returns the meter for a tool or prompt; keep it to save the look-up. A server's resources share one. */
  tool(server: string, method: string, name: string): CallMeter {
    const key = `${method} ${server}`;
    const group = this.#groups.get(key) ?? new Map<string, Meter>();
    // URIs are unbounded, and may hold secrets.
    let tool = method.startsWith("resources/") ? "" : name.slice(0, MAX_NAME);
    if (group.size >= MAX_TOOLS && !group.has(tool)) tool = OTHER;
    const known = group.get(tool);
    if (known) return known;
    if (this.#meters.length > MAX_METERS) return this.#overflow;
    const meter = new Meter(server, method, tool);
    this.#groups.set(key, group.set(tool, meter));
    this.#meters.push(meter);
    return meter;
  }

  /** Drops the series of servers that have left the config, and frees their room. */
  forgetRemovedServers(): void {
    const kept = new Set([...this.#serverNames(), ...NO_SERVER]);
    for (const { labels } of this.#meters) {
      if (!kept.has(labels.server)) this.#groups.delete(`${labels.method} ${labels.server}`);
    }
    this.#meters = this.#meters.filter(({ labels }) => kept.has(labels.server));
  }

  #serverNames(): string[] {
    return [...this.#sources.servers()].map(({ name }) => name);
  }

  async render(): Promise<{ contentType: string; body: string }> {
    const { AggregatorRegistry } = (await import("prom-client")).default;
    const families = await this.#sources.families();
    const servers = this.#serverNames();
    const meters = this.#meters.map((meter): Reading => ({ ...meter, ...meter.totals() }));
    const logins = Object.entries(this.loginFailures).map(([status, value]) => ({ labels: { status }, value }));
    // `aggregate` gives prom-client numbers counted elsewhere, in a new registry; a Histogram cannot take them.
    const registry = AggregatorRegistry.aggregate([
      [
        ...callFamilies(meters),
        ...serverFamilies(this.#sources),
        serverCalls([...servers, ...NO_SERVER], meters),
        ...families,
        family("counter", "manifold_login_failures_total", "Requests turned away for their credentials.", logins),
        ...processFamilies(IDENTITY.version),
      ],
    ]);
    return { contentType: registry.contentType, body: await registry.metrics() };
  }
}

type Reading = Pick<Meter, "labels" | "seconds" | "inFlight"> & ReturnType<Meter["totals"]>;

function callFamilies(all: Reading[]): MetricFamily[] {
  const meters = all.filter((meter) => meter.inFlight > 0 || meter.outcomes.size > 0);
  const calls = meters.flatMap(({ labels, outcomes }) =>
    [...outcomes].map(([outcome, value]) => ({ labels: { ...labels, outcome }, value })),
  );
  const duration = "manifold_call_duration_seconds";
  const durations = meters.flatMap((meter) => histogram(duration, meter));
  const inFlight = meters.map(({ labels, inFlight }) => ({ labels, value: inFlight }));
  return [
    family("counter", "manifold_calls_total", "Calls that have ended, by outcome.", calls),
    family("histogram", duration, "How long calls took.", durations),
    family("gauge", "manifold_calls_in_flight", "Calls that have begun and not ended.", inFlight),
  ];
}

/** `rate()` misses a series that starts at 1. There are too many tools to start each outcome at 0, so this is by server. */
function serverCalls(servers: string[], meters: Reading[]): MetricFamily {
  const totals = new Map(servers.map((server) => [server, new Map(OUTCOME_NAMES.map((outcome) => [outcome, 0]))]));
  for (const { labels, outcomes } of meters) {
    const total = totals.get(labels.server);
    for (const [outcome, count] of outcomes) total?.set(outcome, (total.get(outcome) ?? 0) + count);
  }
  const samples = [...totals].flatMap(([server, total]) =>
    [...total].map(([outcome, value]) => ({ labels: { server, outcome }, value })),
  );
  return family("counter", "manifold_server_calls_total", "Calls that have ended, with every outcome from 0.", samples);
}

function histogram(name: string, { labels, buckets, seconds }: Reading): Sample[] {
  let count = 0;
  const cumulative = BUCKETS.map((bound, i) => {
    count += buckets[i] ?? 0;
    const le = bound === Infinity ? "+Inf" : String(bound);
    return { metricName: `${name}_bucket`, labels: { ...labels, le }, value: count };
  });
  return [
    ...cumulative,
    { metricName: `${name}_sum`, labels, value: seconds },
    { metricName: `${name}_count`, labels, value: count },
  ];
}

function serverFamilies(sources: MetricSources): MetricFamily[] {
  const servers = [...sources.servers()];
  const states = servers.flatMap((server) =>
    STATES.map((state) => ({ labels: { server: server.name, state }, value: Number(state === server.state) })),
  );
  const each = (field: "instances" | "restarts"): Sample[] =>
    servers.map((server) => ({ labels: { server: server.name }, value: server[field] }));
  return [
    family("gauge", "manifold_server_state", "1 for the state that a server is in, 0 for the others.", states),
    family("gauge", "manifold_server_instances", "Running instances of a server.", each("instances")),
    family("counter", "manifold_server_restarts_total", "Times that a server was restarted.", each("restarts")),
    family("gauge", "manifold_sessions", "Open client sessions.", sources.sessions()),
  ];
}
