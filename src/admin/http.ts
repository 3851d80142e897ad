import { readFile } from "node:fs/promises";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import type { Dashboard } from "./dashboard.ts";
import type { SignInMethod } from "./model.ts";
import {
  type AdminRoute,
  ApiError,
  type ApiRequest,
  type ApiResponse,
  dispatch,
  isForApprovers,
  MAX_BODY_BYTES,
  pathOf,
  problem,
  responseTo,
} from "./route.ts";
import { type Grant, issuerOf, type SignIns } from "./sign-ins.ts";

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
  "cache-control": "no-store",
};

const FILES = [
  ["/", "index.html", "text/html"],
  ["/app.js", "app.js", "text/javascript"],
  ["/app.css", "app.css", "text/css"],
] as const;

const NOBODY: Grant = { admin: "", isValid: () => false, until: 0 };

interface AdminApi {
  dashboard: Dashboard;
  signIns: SignIns;
}

export interface AdminHttp extends AdminApi {
  /** The page's origin behind a proxy, which may not pass the Host on. */
  publicOrigin?(): string | undefined;
  signInMethods(): SignInMethod[];
  /** Has the replica that issued a token answer for it. Undefined if no other did. Never rejects. */
  relay?(token: string, request: ApiRequest): Promise<ApiResponse | undefined>;
  /** For a request with no session or code. It either calls `proceed` or answers the request. */
  admit(
    request: FastifyRequest,
    reply: FastifyReply,
    proceed: (grant: Grant) => void,
    role: "admins" | "approvers",
  ): void;
}

export function respond(reply: FastifyReply, { status, body }: ApiResponse): void {
  void reply.code(status).send(body);
}

/** Serves the page, which holds no data and so is open to anyone, and the admin API under /api. */
export function serveAdmin(app: FastifyInstance, api: AdminHttp): void {
  const config = { access: "anyone" } as const;
  for (const [path, file, type] of FILES) {
    app.get(path, { config }, async (_, reply) => {
      const content = await readFile(new URL(`page/${file}`, import.meta.url), "utf8");
      return reply
        .headers(HEADERS)
        .type(`${type}; charset=utf-8`)
        .send(
          path === "/" ? content.replace("<html", `<html data-sign-in="${api.signInMethods().join(" ")}"`) : content,
        );
    });
  }

  const grants = new WeakMap<FastifyRequest, Grant>();
  const admit = (request: FastifyRequest, reply: FastifyReply, done: () => void): void => {
    const role = isForApprovers(routesOf(api, NOBODY, ""), request) ? "approvers" : "admins";
    const proceed = (grant: Grant): void => {
      grants.set(request, grant);
      done();
    };
    api.admit(request, reply, proceed, role);
  };
  // Before the body is read, so that a stranger cannot send one.
  const onRequest = (request: FastifyRequest, reply: FastifyReply, done: () => void): void => {
    void reply.headers(HEADERS);
    if (isCrossSite(request, api.publicOrigin?.())) {
      respond(reply, problem(403, "Only the dashboard's own page may use the admin API from a browser."));
      return;
    }
    const token = tokenOf(request);
    const grant = grantFor(api, token, request.url);
    if (grant) grants.set(request, grant);
    // Only its issuer can check another replica's session, and it needs the body too.
    if (grant || (api.relay && issuerOf(token))) done();
    else admit(request, reply, done);
  };
  const preHandler = (request: FastifyRequest, reply: FastifyReply, done: () => void): void => {
    if (grants.has(request)) done();
    else
      void api
        .relay?.(tokenOf(request), { ...contentOf(request), admin: "" })
        .then((answer) => (answer ? respond(reply, answer) : admit(request, reply, done)));
  };

  app.all("/api/*", { config, onRequest, preHandler, bodyLimit: MAX_BODY_BYTES }, async (request, reply) => {
    respond(reply, await responseTo(answer(api, grants.get(request) as Grant, tokenOf(request), contentOf(request))));
    return reply;
  });
}

function contentOf({ method, url, body }: FastifyRequest): Omit<ApiRequest, "admin"> {
  return { method, url, body: body?.toString() };
}

/** Answers a request whose only credential may be a session or a code from these `signIns`. */
export async function answerSignedIn(api: AdminApi, token: string, request: ApiRequest): Promise<object> {
  const grant = grantFor(api, token, request.url);
  if (!grant) throw new ApiError(401, "This session or link is used up, or expired.");
  return answer(api, grant, token, request);
}

function grantFor({ signIns }: AdminApi, token: string, url: string): Grant | undefined {
  return signIns.sessions.find(token) ?? (pathOf({ url }) === "/api/session" ? signIns.redeem(token) : undefined);
}

async function answer(api: AdminApi, grant: Grant, token: string, request: Omit<ApiRequest, "admin">): Promise<object> {
  const routes = routesOf(api, grant, token);
  if (grant.approverOnly && !isForApprovers(routes, request)) throw new ApiError(403, "Only auth.admins may see this.");
  const { method, url, body } = request;
  return dispatch(routes, { method, url, body, admin: grant.admin, roles: grant.roles?.() });
}

function routesOf({ dashboard, signIns }: AdminApi, grant: Grant, token: string): AdminRoute[] {
  return [
    { method: "POST", path: "/api/session", forApprovers: true, answer: () => signIns.open(grant) },
    { method: "POST", path: "/api/codes", answer: () => ({ code: signIns.code(grant) }) },
    {
      method: "POST",
      path: "/api/session/end",
      forApprovers: true,
      answer() {
        signIns.sessions.remove(token);
        return {};
      },
    },
    ...dashboard.routes,
  ];
}

function tokenOf({ headers }: FastifyRequest): string {
  return /^bearer (.*)/i.exec(headers.authorization ?? "")?.[1]?.trim() ?? "";
}

/** Stricter than for /mcp: `http.allowedOrigins` is for clients, and with `auth: none` no token stands in their way. */
function isCrossSite({ headers }: FastifyRequest, publicOrigin: string | undefined): boolean {
  const { origin, host, "sec-fetch-site": site } = headers;
  if (site !== undefined) return site !== "same-origin" && site !== "none";
  return origin !== undefined && ![`http://${host}`, `https://${host}`, publicOrigin].includes(origin);
}
