import type { IncomingMessage, ServerResponse } from "node:http";
import type { FastifyReply, FastifyRequest } from "fastify";
import { baseOf } from "../../config/http.ts";
import type { Config, Limits } from "../../config/types.ts";
import { toBuffer } from "../../json/splice.ts";
import { Credential } from "../../protocol/credential.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { hasModernHeaders } from "../../protocol/headers.ts";
import { errorResponse } from "../../protocol/message.ts";
import type { Authenticator, Role } from "../auth/authenticator.ts";
import { LoginFailure, type LoginFailures } from "../auth/login-failures.ts";
import { challenge } from "../auth/protected-resource.ts";
import { tooLarge } from "../frames.ts";
import { Origins } from "./origins.ts";

/** Who may use a route. A route for replicas checks their signatures itself. */
type Access = Role | "anyone" | "replicas";

declare module "fastify" {
  interface FastifyRequest {
    credential: Credential;
  }
  interface FastifyContextConfig {
    /** Without it, clients. */
    access?: Access;
  }
}

type Identity = Credential | LoginFailure;
type Refusal = { status: number; message: string };
/** `anonymous` is let in on a route that needs no caller. A promise is a new token that is still being verified. */
type Verdict = Credential | "anonymous" | "preflight" | Refusal | Promise<Identity>;

export const SHUTTING_DOWN = "The gateway is shutting down.";
const BAD_HOST: Refusal = { status: 403, message: "This Host is not allowed. Set http.publicUrl to use it." };
const BAD_ORIGIN: Refusal = { status: 403, message: "This Origin is not in http.allowedOrigins." };

/** The checks that every request passes before its body is read. */
export class Admission {
  draining = false;
  authenticator: Authenticator;
  readonly failures: LoginFailures;
  private origins: Origins;
  private http: Config["http"];
  private readonly limits: () => Limits;
  private readonly advertised: string | undefined;

  constructor(
    http: Config["http"],
    limits: () => Limits,
    authenticator: Authenticator,
    failures: LoginFailures,
    advertised?: string,
  ) {
    this.http = http;
    this.limits = limits;
    this.authenticator = authenticator;
    this.failures = failures;
    this.advertised = advertised;
    this.origins = new Origins(http, advertised);
  }

  get publicOrigin(): string | undefined {
    return this.http.publicUrl && new URL(this.http.publicUrl).origin;
  }

  reconfigure(http: Config["http"], authenticator: Authenticator): void {
    if (this.authenticator.oidc !== authenticator.oidc) void this.authenticator.oidc?.close();
    this.http = http;
    this.origins = new Origins(http, this.advertised);
    this.authenticator = authenticator;
  }

  /**
   * Every check, in order: host, origin, caller, role, draining, declared size. It only sets headers on the response,
   * so it can be repeated. `verified` is what a promise from an earlier call resolved to.
   */
  check(request: IncomingMessage, response: ServerResponse, access: Access, verified?: Identity): Verdict {
    const { origins, authenticator } = this;
    const { method, headers } = request;
    // A replica is reached at its `cluster.advertise`, which need not be a name that clients may use.
    if (access !== "replicas") {
      const { host, origin } = headers;
      if (!origins.allowsHost(host)) return BAD_HOST;
      if (origin !== undefined && !origins.allowsOrigin(origin, host)) return BAD_ORIGIN;
      if (origin !== undefined && origins.lists(origin)) {
        response.setHeader("access-control-allow-origin", origin).setHeader("vary", "origin");
        response.setHeader("access-control-expose-headers", "mcp-session-id, www-authenticate");
        if (method === "OPTIONS") return "preflight";
      }
    }
    let admitted: Credential | "anonymous" = "anonymous";
    if (access !== "anyone" && access !== "replicas") {
      const identity = verified ?? authenticator.identify(request);
      if (!(identity instanceof Credential)) return identity;
      const forbidden = authenticator.checkRole(identity.caller, access);
      if (forbidden) return forbidden;
      if (this.draining) {
        response.setHeader("connection", "close");
        // A POST may bring an answer that an open call is waiting for. The endpoint refuses any other.
        if (method !== "POST" || access !== "clients") return { status: 503, message: SHUTTING_DOWN };
      }
      admitted = identity;
    }
    const limits = this.limits();
    const oversized = Number(headers["content-length"]) > limits.requestSize;
    return oversized ? { status: 413, message: tooLarge(limits).message } : admitted;
  }

  /** Acts on `check`: calls `proceed`, at once unless a new token has to be verified, or else answers the request. */
  admit(request: FastifyRequest, reply: FastifyReply, proceed: () => void, role?: Role): void {
    // `routeOptions` builds an object at each use, which a call is spared.
    const access = role ?? ((request.url !== "/mcp" && request.routeOptions.config.access) || "clients");
    const { authenticator } = this;
    const act = (verdict: Verdict, address?: string): void => {
      if (verdict instanceof Promise) {
        // The socket forgets its peer when it closes.
        const { ip } = request;
        void verdict.then((verified) => {
          if (authenticator !== this.authenticator) this.admit(request, reply, proceed, role);
          else {
            const final = this.check(request.raw, reply.raw, access, verified);
            // A refusal is recorded even if the client has gone, but no work is begun for it.
            if (!(final instanceof Credential && request.socket.destroyed)) act(final, ip);
          }
        });
      } else if (verdict instanceof Credential) {
        request.credential = verdict;
        proceed();
      } else if (verdict === "anonymous") proceed();
      else if (verdict === "preflight") answerPreflight(request, reply);
      else {
        if (verdict instanceof LoginFailure) this.loginFailed(verdict, request, reply, address ?? request.ip);
        refuse(reply, verdict.status, verdict.message);
      }
    };
    act(this.check(request.raw, reply.raw, access));
  }

  /** Where the client believes the gateway to be. Its Host has been checked by now. */
  baseUrl({ headers, socket }: FastifyRequest): string {
    const { publicUrl } = this.http;
    return publicUrl ? baseOf(publicUrl) : `${"encrypted" in socket ? "https" : "http"}://${headers.host}`;
  }

  /** Records a failed login, and tells the client what might help. */
  private loginFailed(failure: LoginFailure, request: FastifyRequest, reply: FastifyReply, address: string): void {
    this.failures.record(address, failure);
    const header = challenge(failure, this.baseUrl(request), request.url, this.authenticator.oidc?.config);
    if (header) void reply.header("www-authenticate", header);
    if (failure.status === 503) void reply.header("retry-after", 5);
  }
}

function answerPreflight({ headers }: FastifyRequest, reply: FastifyReply): void {
  void reply
    .code(204)
    .header("access-control-allow-methods", "GET, POST, DELETE")
    .header("access-control-allow-headers", headers["access-control-request-headers"] ?? "")
    .send();
}

export function refuse(reply: FastifyReply, status: number, message: string): false {
  const error = new GatewayError(status >= 500 ? "internal" : "invalid_request", message);
  void reply
    .code(status)
    .type("application/json")
    .send(toBuffer(errorResponse(undefined, error, hasModernHeaders(reply.request.headers))));
  return false;
}
