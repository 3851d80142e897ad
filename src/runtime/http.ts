import { isIPv6 } from "node:net";
import type { OwnProcess } from "../admin/own-process.ts";
import type { Listening } from "../api.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { warnOfLeftRecords } from "../cluster/left-records.ts";
import { UsageError } from "../config/error.ts";
import { baseOf, signInProblem } from "../config/http.ts";
import { isLoopback } from "../config/schema/values.ts";
import type { Config } from "../config/types.ts";
import { usesGeneratedTokens } from "../config/who.ts";
import type { WrittenAccess } from "../config/written-access.ts";
import { Authenticator } from "../downstream/auth/authenticator.ts";
import type { SignInSite } from "../downstream/auth/sign-in/context.ts";
import { mountSignIn, personAt } from "../downstream/auth/sign-in-routes.ts";
import { generatedTokens, retireTokens, type Tokens } from "../downstream/auth/tokens.ts";
import { HttpFrontEnd } from "../downstream/http/server.ts";
import { mountAccountPages } from "../features/accounts/pages.ts";
import { approvals } from "../features/approvals/index.ts";
import { blocks } from "../features/blocks/index.ts";
import { mountServerCards } from "../features/server-card/index.ts";
import type { Caller } from "../protocol/client.ts";
import { log } from "../telemetry/log.ts";
import { mountDashboard } from "./dashboard.ts";
import { refuseOwnUrl } from "./own-url.ts";
import type { Reloadable } from "./reload.ts";

const MAINTENANCE_MS = 3_600_000;
const MAINTENANCE_RETRY_MS = 10_000;

type Address = Config["http"];

/** Throws if this config would leave the gateway open to the network, or replicas with tokens that differ. */
export function checkAccess({ auth, cluster, http }: Config, host: string): void {
  const problem = signInProblem({ auth, http });
  if (problem) throw new UsageError(problem);
  if (auth === "none" && !isLoopback(host)) {
    throw new UsageError(`"auth: none" is for loopback only, and ${host} is not. Remove it to get a token.`);
  }
  if (cluster && usesGeneratedTokens(auth)) {
    throw new UsageError("A cluster needs auth.keys or auth.oidc: each replica would generate other tokens.");
  }
}

/** The HTTP side of a gateway: the MCP endpoint, authentication and the dashboard. It loads fastify. */
export class HttpService implements Reloadable {
  readonly front: HttpFrontEnd;
  private readonly own: OwnProcess;
  private readonly cluster: Cluster | undefined;
  private readonly tokens: Tokens | undefined;
  private http: Address;
  private maintenance: NodeJS.Timeout | undefined;

  static async create(own: OwnProcess, http: Address, cluster: Cluster | undefined): Promise<HttpService> {
    const { gateway } = own;
    const tokens = await tokensFor(gateway.config, gateway.stateDir);
    const routerFor = cluster && (await import("../cluster/router.ts")).Router.within(cluster, gateway);
    if (cluster) await warnOfLeftRecords(gateway.stateDir);
    const authenticator = await authenticatorFor({ gateway, front: () => front }, gateway.config, tokens);
    const front: HttpFrontEnd = new HttpFrontEnd(gateway, http, authenticator, routerFor);
    const blocked = gateway.features.stateOf(blocks).blocks;
    blocked.onChange = () => {
      front.disconnectRevoked();
      gateway.shutOut((caller) => blocked.has(caller));
    };
    await blocked.follow(gateway.closing);
    return new HttpService(front, own, http, cluster, tokens);
  }

  private constructor(front: HttpFrontEnd, own: OwnProcess, http: Address, cluster?: Cluster, tokens?: Tokens) {
    this.front = front;
    this.own = own;
    this.http = http;
    this.cluster = cluster;
    this.tokens = tokens;
  }

  async listen(): Promise<Listening> {
    const { front, own, tokens } = this;
    const { gateway } = own;
    mountServerCards(front.app, {
      config: () => gateway.config,
      baseUrl: (request) => front.admission.baseUrl(request),
    });
    mountAccountPages(front.app, {
      gateway,
      baseUrl: (request) => front.admission.baseUrl(request),
      personAt: async (request, reply) => (await personAt(front, request, reply))?.caller,
    });
    mountSignIn(front);
    const signIns = await mountDashboard(front, own, this.cluster);
    this.maintainRecords();
    const port = await front.listen().catch(explainListening(this.http.port));
    this.http = { ...this.http, port };
    refuseOwnUrl(gateway.config, this.http.host, port);
    const url = urlOf(this.http);
    const dashboardUrl = (): string => {
      const { publicUrl } = gateway.config.http;
      return publicUrl ? baseOf(publicUrl) : new URL(url).origin;
    };
    const dashboardLink = (): string => signIns.link(dashboardUrl());
    gateway.features.stateOf(approvals).dashboardUrl = dashboardUrl;
    own.link = dashboardLink;
    return { url, token: tokens?.client, adminToken: tokens?.admin, dashboardLink };
  }

  async prepare(next: Config): Promise<() => void> {
    const { front, own, http } = this;
    refuseOwnUrl(next, http.host, http.port);
    checkAccess(next, http.host);
    const authenticator = await authenticatorFor(
      { gateway: own.gateway, front: () => front },
      next,
      await tokensFor(next, own.stateDir),
      front.authenticator,
    );
    return () => {
      front.reconfigure(next, authenticator);
      this.maintainRecords();
    };
  }

  revokeAllBut(access: WrittenAccess): void {
    const revoked = this.front.authenticator.revokeAllBut(access);
    if (revoked.length === 0) return;
    this.front.disconnectRevoked();
    log.warn("The access that the refused config removes is revoked all the same.", { revoked });
  }

  /** Once a new config is in force, every hour, and soon after a failure. */
  private maintainRecords(delay = 0): void {
    const { storage, closing } = this.own.gateway;
    clearTimeout(this.maintenance);
    this.maintenance = setTimeout(async () => {
      if (closing.aborted) return;
      this.maintainRecords(MAINTENANCE_MS);
      if (!(await storage.maintain(closing))) this.maintainRecords(MAINTENANCE_RETRY_MS);
    }, delay).unref();
  }
}

export function explainListening(port: number): (error: NodeJS.ErrnoException) => never {
  return (error) => {
    if (error.code !== "EADDRINUSE") throw error;
    const message = `Port ${port} is in use. Stop what is using it, or choose another with --port.`;
    throw Object.assign(new Error(message), { code: error.code });
  };
}

function authenticatorFor(
  site: SignInSite,
  config: Config,
  generated?: Tokens,
  previous?: Authenticator,
): Promise<Authenticator> {
  const { gateway } = site;
  const isShutOut = (caller: Caller): boolean => gateway.snapshot.policy.shutsOut(caller, gateway.config.servers);
  return Authenticator.create(config, {
    generated,
    previous,
    isShutOut,
    rules: () => gateway.config.policy.rules,
    site,
    blocks: gateway.features.stateOf(blocks).blocks,
  });
}

async function tokensFor({ auth, path }: Config, stateDir: string): Promise<Tokens | undefined> {
  if (usesGeneratedTokens(auth)) return generatedTokens(stateDir, path);
  if (auth !== "none") await retireTokens(stateDir, path);
  return undefined;
}

function urlOf({ host, port, tls }: Address): string {
  const reachable = host === "0.0.0.0" || host === "::" ? "127.0.0.1" : host;
  return `${tls ? "https" : "http"}://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${port}/mcp`;
}
