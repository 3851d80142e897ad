import type { ServerConfig } from "../config/types.ts";
import type { Json } from "../json/json.ts";
import { excerptOf } from "../json/prefix.ts";
import { type Era, LEGACY_VERSIONS, MODERN_VERSION } from "../protocol/eras.ts";
import { GatewayError } from "../protocol/errors.ts";
import { errorCode, type Outcome } from "../protocol/outcome.ts";
import { formatDuration } from "../util/duration.ts";
import { withTimeout } from "../util/timeout.ts";
import { type Connection, type Host, resultOf, type ServerInfo } from "./connection.ts";
import type { Connector } from "./connectors/connector.ts";
import { connectorFor } from "./connectors/index.ts";
import { LegacyServer } from "./legacy/server.ts";
import { Link } from "./link.ts";
import { discover, ModernServer } from "./modern/server.ts";
import type { Authorizer } from "./oauth/authorizer.ts";

const MAX_VERSIONS = 32;
/** How long silence after the probe lasts before `initialize` is tried as well. */
const PROBE_MS = 2000;

export interface HandshakeOptions {
  connector: Connector;
  /** A process that was started ahead of time. */
  spawned: Link | undefined;
  /** The era that the server spoke last time. */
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
    const { protocol } = this.host.server.config;
    if (this.options.connector.legacyOnly) return LegacyServer.initialize(await this.open(), this.host);
    if (protocol === "legacy") return this.initializeLegacy(await this.open());
    if (protocol === "modern" || this.options.lastEra !== "legacy") return this.probe();
    // A server that was legacy last time and now turns the handshake down, or exits on it, may have been upgraded.
    return this.initializeLegacy(await this.open()).catch(() => this.probe());
  }

  private async probe(): Promise<Connection> {
    const { protocol } = this.host.server.config;
    const link = await this.open();
    const probe = discover(link, this.host);
    // Where each request has a stream of its own, even a legacy server answers somehow.
    const { streamsPerRequest } = link.transport;
    const answer = await (protocol === "modern" || streamsPerRequest ? probe : withinProbeTime(probe));
    if (!answer) return this.afterSilence(link, probe);
    if (isModern(answer) || protocol === "modern") return this.acceptModern(link, answer);
    if (!streamsPerRequest || answer.kind !== "failed" || isRejection(answer.error)) return this.afterRefusal(link);
    // Some legacy servers throw on a method that they do not know.
    if (answer.error.details.status === 500)
      return this.initializeLegacy(link).catch(() => Promise.reject(answer.error));
    // An HTTP server that is down, or refuses our credentials, has said nothing about its era.
    throw answer.error;
  }

  /** Silence is a legacy server ignoring the probe, or any server that is slow to start: a late answer still counts. */
  private async afterSilence(link: Link, probe: Promise<Outcome>): Promise<Connection> {
    const legacy = LegacyServer.initialize(link, this.host);
    const modern = new Promise<void>((resolve) => void probe.then((answer) => isModern(answer) && resolve()));
    await Promise.race([legacy.catch(() => {}), modern]);
    // The two answers come in either order. A server of both eras that accepts `initialize` is bound by it.
    const initialized = await withinProbeTime(legacy.catch(() => undefined));
    if (initialized) return initialized;
    const late = await withinProbeTime(probe);
    if (late && isModern(late)) return this.acceptModern(link.closedBy ? await this.open() : link, late);
    return link.closedBy ? this.initializeLegacy(await this.open()) : legacy;
  }

  /** Some servers exit on a request that comes before `initialize`, with or without answering it. */
  private async afterRefusal(link: Link): Promise<Connection> {
    try {
      return await this.initializeLegacy(link);
    } catch (thrown) {
      if (!link.closedBy || link.transport.streamsPerRequest) throw thrown;
      return this.initializeLegacy(await this.open());
    }
  }

  private async initializeLegacy(link: Link): Promise<Connection> {
    const { fallback } = this.options.connector;
    try {
      return await LegacyServer.initialize(link, this.host);
    } catch (thrown) {
      if (!fallback || !isRejection(GatewayError.from(thrown))) throw thrown;
      // If the fallback fails too, the first failure is the one that explains.
      return LegacyServer.initialize(await this.open(fallback), this.host).catch(() => Promise.reject(thrown));
    }
  }

  private acceptModern(link: Link, answer: Outcome): Connection {
    const { server } = this.host;
    const discovery = resultOf(answer, server, "server/discover", "protocol");
    if (versionsIn(discovery.get("supportedVersions")).includes(MODERN_VERSION) && discovery.get("capabilities")) {
      return new ModernServer(link, this.host, discovery);
    }
    const message = `Server "${server.config.name}" does not speak protocol ${MODERN_VERSION}.`;
    throw new GatewayError("unavailable", message, { cause: "protocol" });
  }

  private async open(connector = this.options.connector): Promise<Link> {
    const { server } = this.host;
    const openTransport = await connector.load();
    if (this.abandoned) throw new GatewayError("unavailable", `Server "${server.config.name}" was stopped.`);
    const spawned = this.link ? undefined : this.options.spawned;
    void this.link?.close();
    this.link = spawned ?? new Link(server, (link) => openTransport(server, link, this.options.authorizer));
    return this.link;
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
  return !versionsIn(answer.error.get("data")?.get("supported")).some((version) => LEGACY_VERSIONS.includes(version));
}

/** Whether the server is up, accepts our credentials, and rejected this request. */
function isRejection({ kind, details: { status } }: GatewayError): boolean {
  if (status === undefined) return kind === "bad_reply";
  return status < 500 && ![401, 403, 408, 429].includes(status);
}
