import type { ServerConfig } from "../config/types.ts";
import type { Json } from "../json/json.ts";
import { excerptOf } from "../json/prefix.ts";
import { type Era, MODERN_VERSION, NEWEST_LEGACY_VERSION } from "../protocol/eras.ts";
import { GatewayError } from "../protocol/errors.ts";
import { errorCode, type Outcome } from "../protocol/outcome.ts";
import { formatDuration } from "../util/duration.ts";
import { withTimeout } from "../util/timeout.ts";
import { type Connection, type Host, resultOf, type ServerInfo } from "./connection.ts";
import type { Connector } from "./connectors/connector.ts";
import { connectorFor } from "./connectors/index.ts";
import { LegacyServer, VersionRefusal } from "./legacy/server.ts";
import { Link } from "./link.ts";
import { ModernServer, probe } from "./modern/server.ts";
import type { Authorizer } from "./oauth/authorizer.ts";

const MAX_VERSIONS = 32;
/** How long silence after the probe lasts before `initialize` is tried as well. */
const PROBE_MS = 2000;
const MAX_VERSIONS_TRIED = 5;

export interface HandshakeOptions {
  connector: Connector;
  /** A process that was started ahead of time. */
  spawned: Link | undefined;
  /** The era that the server spoke last time, which is tried first. */
  lastEra: Era | undefined;
  authorizer?: Authorizer;
}

/** Whether each request to a server may stand alone, with no process or session behind it. `info` settles it. */
export function mayBeSessionless(config: ServerConfig, info: ServerInfo | undefined): boolean {
  return connectorFor(config).sessionless === true && config.protocol !== "legacy" && info?.era !== "legacy";
}

/** One attempt to reach a server, find its era and transport, and initialize it. */
export class Handshake {
  private link: Link | undefined;
  private abandoned = false;
  private readonly host: Host;
  private readonly options: HandshakeOptions;

  constructor(host: Host, options: HandshakeOptions) {
    this.host = host;
    this.options = options;
  }

  async run(): Promise<Connection> {
    const { name, startTimeout } = this.host.server.config;
    try {
      return await withTimeout(this.negotiate(), {
        milliseconds: startTimeout,
        fallback: () => {
          const junk = this.link?.junk.last && `It printed something that is not MCP: ${this.link.junk.last}`;
          const late = `did not start within startTimeout (${formatDuration(startTimeout)})`;
          throw new GatewayError("unavailable", `Server "${name}" ${late}.`, {
            diagnosis: junk,
            cause: "start_timeout",
          });
        },
      });
    } catch (thrown) {
      void this.abandon();
      throw thrown;
    }
  }

  async abandon(): Promise<void> {
    this.abandoned = true;
    await (this.link ?? this.options.spawned)?.close();
  }

  private async negotiate(): Promise<Connection> {
    const { connector, lastEra } = this.options;
    const protocol = connector.modernOnly ? "modern" : this.host.server.config.protocol;
    if (connector.legacyOnly || protocol === "legacy") return this.initializeLegacy(await this.open());
    if (protocol === "modern") {
      const link = await this.open();
      return this.acceptModern(link, await this.discover(link));
    }
    if (lastEra !== "legacy") return this.findEra();
    // A server that was legacy last time and now turns the handshake down, or exits on it, may have been upgraded.
    return this.initializeLegacy(await this.open()).catch(() => this.findEra());
  }

  private async findEra(): Promise<Connection> {
    const link = await this.open();
    if (link.transport.streamsPerRequest) return this.findEraOverHttp(link);
    const asked = this.discover(link);
    const answer = await withinProbeTime(asked);
    if (!answer) return this.afterSilence(link, asked);
    if (isModern(answer)) return this.acceptModern(link, answer);
    // Some servers exit on a request that comes before `initialize`, or are of no use after it.
    return this.initializeLegacy(link).catch(async () => this.initializeLegacy(await this.open()));
  }

  /** However the probes fail, `initialize` is tried. Only a handshake says that a server is down or needs a login. */
  private async findEraOverHttp(link: Link): Promise<Connection> {
    const answer = await this.probeGently(link);
    if (answer && isModern(answer)) return this.legacyIfPreferred(link, answer);
    if (answer?.kind === "failed" && answer.error.details.unsent) throw answer.error;
    let legacy: Connection;
    try {
      // A probe that is still open is hung up with its link.
      legacy = await this.initializeLegacy(answer ? link : await this.open());
    } catch (thrown) {
      const refusal = GatewayError.from(thrown);
      if (refusal.details.cause !== "protocol" && !isRejection(refusal)) throw thrown;
      const last = await this.open();
      const discovery = await this.discover(last);
      if (isModern(discovery)) return this.acceptModern(last, discovery);
      // A modern server may refuse `initialize` before it looks at credentials, so this was its handshake.
      const wantsLogin = discovery.kind === "failed" && [401, 403].includes(discovery.error.details.status ?? 0);
      throw wantsLogin ? discovery.error : thrown;
    }
    const refusedModern = answer?.kind === "error" || (answer?.kind === "failed" && isRejection(answer.error));
    return refusedModern || legacy.info.version !== NEWEST_LEGACY_VERSION ? legacy : this.preferModern(legacy);
  }

  /**
   * A process is ours to replace, but an HTTP server that a method of the other era breaks stays broken for everybody
   * (Python's `mcp` 1.9). So `ping` goes first, which every legacy server knows and may be sent before `initialize`.
   * The modern era has no such method, and a server that says so is safe to ask. Returns nothing after silence.
   */
  private async probeGently(link: Link): Promise<Outcome | undefined> {
    if (this.options.lastEra === "modern") return this.discover(link);
    const pong = await withinProbeTime(probe(link, this.host, "ping"));
    return pong && invitesDiscovery(pong) ? withinProbeTime(this.discover(link)) : pong;
  }

  /** Without sessions, a server cannot ask a legacy client anything, but the gateway can on its behalf. */
  private async legacyIfPreferred(link: Link, discovery: Outcome): Promise<Connection> {
    const isPreferred = this.host.capabilities.prefersLegacy && this.options.lastEra !== "modern";
    const hasSessions = isPreferred && (await withinProbeTime(Promise.resolve(link.transport.hasSessions?.())));
    if (!hasSessions) return this.acceptModern(link, discovery);
    return this.initializeLegacy(await this.open()).catch(async () => this.acceptModern(await this.open(), discovery));
  }

  /** A server of both eras may answer any `ping`, or have been waking up. One this recent bears an unknown method. */
  private async preferModern(legacy: Connection): Promise<Connection> {
    const link = (await this.opener(this.options.connector))();
    const answer = await withinProbeTime(this.discover(link));
    const isUsable = answer?.kind === "complete" && isModern(answer) && !this.abandoned;
    void (isUsable ? legacy.link : link).close();
    if (!isUsable) return legacy;
    this.link = link;
    return this.acceptModern(link, answer);
  }

  private discover(link: Link): Promise<Outcome> {
    return probe(link, this.host, "server/discover");
  }

  /** Silence is a legacy server ignoring the probe, or any server that is slow to start: a late answer still counts. */
  private async afterSilence(link: Link, asked: Promise<Outcome>): Promise<Connection> {
    const legacy = LegacyServer.initialize(link, this.host, NEWEST_LEGACY_VERSION, false);
    const modern = new Promise<void>((resolve) => void asked.then((answer) => isModern(answer) && resolve()));
    await Promise.race([legacy.catch(() => {}), modern]);
    // The two answers come in either order. A server of both eras that accepts `initialize` is bound by it.
    const initialized = await withinProbeTime(legacy.catch(() => undefined));
    if (initialized) return initialized;
    const late = await withinProbeTime(asked);
    if (late && isModern(late)) return this.acceptModern(link.closedBy ? await this.open() : link, late);
    return legacy.catch(async () => this.initializeLegacy(await this.open()));
  }

  private async initializeLegacy(link: Link): Promise<Connection> {
    const { connector } = this.options;
    try {
      return await this.initialize(link, connector);
    } catch (thrown) {
      const { fallback } = connector;
      if (!fallback || !isRejection(GatewayError.from(thrown))) throw thrown;
      // If the fallback fails too, the first failure is the one that explains.
      return this.initialize(await this.open(fallback), fallback).catch(() => Promise.reject(thrown));
    }
  }

  /** A server should answer with a revision that it speaks, but some refuse, and name it in the error. */
  private async initialize(link: Link, connector: Connector, tried = [NEWEST_LEGACY_VERSION]): Promise<Connection> {
    try {
      return await LegacyServer.initialize(link, this.host, tried.at(-1) as string, tried.length > 1);
    } catch (thrown) {
      const next = thrown instanceof VersionRefusal && thrown.versions.find((version) => !tried.includes(version));
      if (!next || tried.length === MAX_VERSIONS_TRIED) throw thrown;
      return this.initialize(await this.open(connector), connector, [...tried, next]);
    }
  }

  private acceptModern(link: Link, answer: Outcome): Connection {
    const { server } = this.host;
    const discovery = resultOf(answer, server, "server/discover", "protocol");
    if (versionsIn(discovery.get("supportedVersions")).includes(MODERN_VERSION)) {
      return new ModernServer(link, this.host, discovery);
    }
    const message = `Server "${server.config.name}" does not speak protocol ${MODERN_VERSION}.`;
    throw new GatewayError("unavailable", message, { cause: "protocol" });
  }

  /** Opens a link in place of the last. */
  private async open(connector = this.options.connector): Promise<Link> {
    const openLink = await this.opener(connector);
    const spawned = this.link ? undefined : this.options.spawned;
    void this.link?.close();
    this.link = spawned ?? openLink();
    return this.link;
  }

  private async opener(connector: Connector): Promise<() => Link> {
    const { server } = this.host;
    const openTransport = await connector.load();
    if (this.abandoned) throw new GatewayError("unavailable", `Server "${server.config.name}" was stopped.`);
    return () => new Link(server, (link) => openTransport(server, link, this.options.authorizer));
  }
}

function withinProbeTime<T>(answer: Promise<T>): Promise<T | undefined> {
  return withTimeout(answer, { milliseconds: PROBE_MS, message: false });
}

function versionsIn(list: Json | undefined): string[] {
  return (
    list
      ?.each()
      .take(MAX_VERSIONS)
      .flatMap((version) => (version.isString ? [excerptOf(version, 40) as string] : []))
      .toArray() ?? []
  );
}

/** Whether the answer to the probe shows a server with which no legacy handshake is needed, or possible. */
function isModern(answer: Outcome): boolean {
  if (answer.kind === "complete") return versionsIn(answer.result.get("supportedVersions")).includes(MODERN_VERSION);
  if (answer.kind !== "error" || errorCode(answer) !== -32022) return false;
  const supported = versionsIn(answer.error.get("data")?.get("supported"));
  return supported.length > 0 && supported.every((version) => version >= MODERN_VERSION);
}

/** Whether the answer to a modern `ping` is a modern server's, or shows that an unknown method does no harm. */
function invitesDiscovery(pong: Outcome): boolean {
  if (pong.kind === "complete") return pong.result.get("resultType") !== undefined;
  return [-32601, -32020, -32021, -32022].includes(errorCode(pong) ?? 0);
}

/** Whether the server is up, accepts our credentials, and rejected this request. */
function isRejection({ kind, details: { status } }: GatewayError): boolean {
  if (status === undefined) return kind === "bad_reply";
  return status < 500 && ![401, 403, 408, 429].includes(status);
}
