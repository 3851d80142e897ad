import type { Server as HttpsServer } from "node:https";
import type { AddressInfo, Server, Socket } from "node:net";
import { type FastifyError, type FastifyInstance, type FastifyReply, fastify } from "fastify";
import type { Config, Limits } from "../../config/types.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import type { Caller } from "../../protocol/client.ts";
import type { Authenticator } from "../auth/authenticator.ts";
import { LoginFailures } from "../auth/login-failures.ts";
import { METADATA_PATH, metadata } from "../auth/protected-resource.ts";
import { tooLarge } from "../frames.ts";
import type { FrontEnd } from "../front-end.ts";
import { Admission, refuse } from "./admission.ts";
import { BodyLimits } from "./body-limit.ts";
import { withBypass } from "./bypass.ts";
import { proxyTest, withClientAddress } from "./client-address.ts";
import { createListener, listenAtOtherAddresses } from "./listener.ts";
import { McpEndpoint } from "./mcp-endpoint.ts";
import { type EndpointRouter, REDIS_HEADER } from "./router.ts";

const NO_BODY = Buffer.alloc(0);
const MCP_PATH = "/mcp/:profile?";

interface AtProfile {
  Params: { profile?: string };
}

/** The HTTP front end: the listener, and the routes behind its admission checks. */
export class HttpFrontEnd implements FrontEnd {
  readonly app: FastifyInstance;
  readonly admission: Admission;
  private readonly endpoint: McpEndpoint;
  private readonly router: EndpointRouter | undefined;
  private readonly sockets = new Set<Socket>();
  private otherListeners: Server[] = [];
  /** Until when a drain waits for the client of a parked call, who may never come back. */
  private roundsDeadline = 0;
  private readonly gateway: Gateway;
  private readonly http: Config["http"];

  constructor(
    gateway: Gateway,
    http: Config["http"],
    authenticator: Authenticator,
    routerFor?: (endpoint: McpEndpoint) => EndpointRouter,
  ) {
    this.gateway = gateway;
    this.http = http;
    this.endpoint = new McpEndpoint(gateway);
    this.router = routerFor?.(this.endpoint);
    const mcp = this.router ?? this.endpoint;
    const failures = new LoginFailures(gateway.audit, gateway.metrics);
    const limits = (): Limits => gateway.config.limits;
    this.admission = new Admission(http, limits, authenticator, failures, gateway.config.cluster?.advertise);
    const isProxy = proxyTest(http.trustProxy);
    const app = fastify({
      bodyLimit: Number.MAX_SAFE_INTEGER,
      routerOptions: { ignoreTrailingSlash: true },
      trustProxy: isProxy ?? false,
      forceCloseConnections: true,
      serverFactory: (routes) =>
        createListener(
          http.tls,
          withClientAddress(withBypass(routes, this.admission, mcp), isProxy, Boolean(this.router)),
        ),
    });
    this.app = app;
    // Closing the server would wait for a connection that is still in its TLS handshake.
    app.server.on("connection", (socket: Socket) => {
      this.sockets.add(socket);
      socket.once("close", () => this.sockets.delete(socket));
    });
    app.addHook("preClose", async () => {
      for (const socket of this.sockets) socket.destroy();
    });

    app.decorateRequest("credential");
    app.removeAllContentTypeParsers();
    app.addContentTypeParser("application/json", { parseAs: "buffer" }, (_, body, done) => done(null, body));
    app.addHook("onRequest", (request, reply, done) => this.admission.admit(request, reply, done));
    const bodies = new BodyLimits(limits);
    app.addHook("preParsing", ({ raw, credential }, reply, _, done) => {
      const body = bodies.admit(raw, reply.raw, credential?.caller.id);
      if (body instanceof Error) done(body);
      else done(null, body);
    });
    app.setErrorHandler((error: FastifyError, _, reply) => {
      const status = error.statusCode ?? 500;
      const known = { 413: tooLarge(limits()).message, 415: "The Content-Type must be application/json." };
      if (status === 503) void reply.header("retry-after", 1);
      refuse(reply, status, known[status as keyof typeof known] ?? error.message);
    });
    app.setNotFoundHandler((_, reply) => void refuse(reply, 404, "Not found. MCP is served at /mcp."));

    const profileExists = ({ profile }: AtProfile["Params"], reply: FastifyReply): boolean =>
      profile === undefined || gateway.config.profiles.has(profile) || refuse(reply, 404, "There is no such profile.");
    app.post<AtProfile & { Body: Buffer | undefined }>(MCP_PATH, (request, reply) => {
      const serve = (): void => {
        if (!profileExists(request.params, reply)) return;
        reply.hijack();
        mcp.post(request.raw, reply.raw, request.credential, request.body ?? NO_BODY, request.params.profile);
      };
      // The credential may have been revoked, or have expired, while the body was arriving.
      if (this.authenticator.stillValid(request.credential)) serve();
      else this.admission.admit(request, reply, serve);
    });
    app.route<AtProfile>({
      url: MCP_PATH,
      method: ["GET", "DELETE"],
      exposeHeadRoute: false,
      handler: (request, reply) => {
        if (!profileExists(request.params, reply)) return;
        reply.hijack();
        mcp.manage(request.raw, reply.raw, request.credential, request.params.profile);
      },
    });
    for (const path of [METADATA_PATH, `${METADATA_PATH}/*`]) {
      app.get(path, { config: { access: "anyone" } }, (request, reply) => {
        const { oidc } = this.authenticator;
        if (oidc) void reply.send(metadata(this.admission.baseUrl(request), request.url, oidc.config));
        else refuse(reply, 404, "This gateway has no sign-in. Send a key in an Authorization: Bearer header.");
      });
    }
    app.get("/healthz", { config: { access: "anyone" } }, () => ({ status: "ok" }));
    app.get("/readyz", { config: { access: "anyone" } }, (_, reply) => {
      const accepting = this.router?.ready ?? !this.admission.draining;
      const serversUp = gateway.servers.every(({ required, healthy }) => healthy || !required);
      const ready = accepting && serversUp && !gateway.audit.failure;
      if (gateway.store) void reply.header(REDIS_HEADER, gateway.store.down ? "down" : "up");
      void reply.code(ready ? 200 : 503).send({ status: ready ? "ready" : "not ready" });
    });
    app.get("/metrics", { config: { access: "scrapers" } }, async (_, reply) => {
      const { contentType, body } = await gateway.metrics.render();
      return reply.type(contentType).send(body);
    });
  }

  get authenticator(): Authenticator {
    return this.admission.authenticator;
  }

  get openRequests(): number {
    const { open, backlog } = this.endpoint.replies;
    return (
      open.size +
      backlog.size +
      (this.router?.openRequests ??
        Number(this.gateway.features.expectsRounds && performance.now() < this.roundsDeadline))
    );
  }

  /** Returns the port. */
  async listen(): Promise<number> {
    await this.app.listen({ host: this.http.host, port: this.http.port });
    if (this.http.host === "localhost")
      this.otherListeners = await listenAtOtherAddresses(this.app.server, "localhost");
    return (this.app.server.address() as AddressInfo).port;
  }

  reconfigure({ http }: Config, authenticator: Authenticator): void {
    this.admission.reconfigure({ ...http, host: this.http.host }, authenticator);
    if (this.http.tls && http.tls) (this.app.server as HttpsServer).setSecureContext(http.tls);
    this.endpoint.legacy.sessions.scheduleSweep();
    this.disconnectRevoked();
  }

  /** Ends the streams, calls and sessions of the callers that the authenticator no longer knows. */
  disconnectRevoked(): void {
    const revoked = (caller: Caller): boolean => !this.authenticator.knows(caller);
    for (const { credential, response } of this.endpoint.replies.open) {
      if (this.authenticator.isRevoked(credential)) response.destroy();
    }
    this.endpoint.disconnect(revoked);
    this.router?.disconnect(revoked);
  }

  stopAccepting(): void {
    // A replica refuses nothing. It forwards, and then stops listening, which tells a balancer to try another.
    if (this.router) void this.router.drain().then(() => this.stopListening());
    else this.admission.draining = this.endpoint.draining = true;
    this.roundsDeadline = performance.now() + this.gateway.config.limits.drain / 2;
    this.admission.failures.flush();
    for (const reply of this.endpoint.replies.open) reply.onShutdown?.();
  }

  async close(): Promise<void> {
    this.admission.draining = true;
    const sessionsStored = this.endpoint.close();
    await this.router?.close();
    for (const listener of this.otherListeners) listener.close();
    await this.app.close();
    await Promise.all([sessionsStored, this.authenticator.oidc?.close()]);
    this.admission.failures.reset();
  }

  private stopListening(): void {
    for (const listener of [this.app.server, ...this.otherListeners]) listener.close();
  }
}
