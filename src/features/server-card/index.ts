import { hash } from "node:crypto";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { profileName } from "../../config/schema/profiles.ts";
import type { Config } from "../../config/types.ts";
import { serverCard } from "./card.ts";

const HEADERS = {
  "access-control-allow-origin": "*",
  "access-control-allow-methods": "GET",
  "access-control-allow-headers": "Content-Type, If-None-Match",
  "access-control-expose-headers": "ETag",
  "cache-control": "public, max-age=3600",
};

interface Site {
  config(): Config;
  /** Where the client believes the gateway to be. */
  baseUrl(request: FastifyRequest): string;
}

type CardRequest = FastifyRequest<{ Params: { profile?: string } }>;

/** Serves each MCP endpoint's Server Card at the endpoint's address plus `/server-card`. */
export function mountServerCards(app: FastifyInstance, site: Site): void {
  const answer = (request: CardRequest, reply: FastifyReply): void => {
    const { profile } = request.params;
    // Any name that could be a profile's gets a card: whether it exists is not told before a sign-in.
    if (profile !== undefined && !profileName.safeParse(profile).success) return void reply.callNotFound();
    const url = `${site.baseUrl(request)}/mcp${profile === undefined ? "" : `/${profile}`}`;
    const body = Buffer.from(JSON.stringify(serverCard(url, site.config().auth)));
    const etag = `"${hash("sha256", body, "base64url")}"`;
    const known = request.headers["if-none-match"];
    void reply.headers({ ...HEADERS, etag });
    if (known === "*" || known?.includes(etag)) void reply.code(304).send();
    else void reply.type("application/mcp-server-card+json").send(body);
  };
  // A profile may be named "server-card". Its sessions' streams are told from the card by their header.
  app.addConstraintStrategy({
    name: "session",
    storage: () => new Map(),
    deriveConstraint: ({ headers }) => (headers["mcp-session-id"] === undefined ? "none" : "open"),
  });
  app.get("/mcp/server-card", { config: { access: "anyone" }, constraints: { session: "none" } }, answer);
  app.get("/mcp/:profile/server-card", { config: { access: "anyone" } }, answer);
}
