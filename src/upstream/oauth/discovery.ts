import { checkResourceAllowed } from "@modelcontextprotocol/client";
import * as z from "zod";
import type { HttpLaunch } from "../../config/types.ts";
import { type Challenge, challengeIn } from "./challenge.ts";
import { fetchDocument, guardedFetch, type Remote } from "./guarded-fetch.ts";
import { type Metadata, metadataForLogin, nameList } from "./metadata.ts";

export interface Discovery {
  metadata: Metadata;
  /** False if the endpoints are the defaults of 2025-03-26, for want of metadata. */
  published: boolean;
  /** What the tokens are to be for (RFC 8707). Empty if that is not to be said. */
  resource: string;
  /** The scopes that the server lists. */
  scope: string | undefined;
}

const resourceShape = z
  .object({
    resource: z.string().optional().catch(undefined),
    authorization_servers: nameList,
    scopes_supported: nameList,
  })
  .refine((described) => described.resource || described.authorization_servers);

/** A server's URL without its query, which may hold a key that the authorization server has no business seeing. */
function addressOf({ url }: HttpLaunch): string {
  const { origin, pathname } = new URL(url);
  return pathname === "/" ? origin : origin + pathname;
}

/** The `resource` parameter, given what the server says that it is. Empty if there is to be none. */
export function resourceOf(launch: HttpLaunch, claimed?: string): string {
  const configured = launch.oauth?.resource;
  if (configured && configured !== "none") return configured;
  const own = addressOf(launch);
  const requestedResource = own.replace(/\/?$/, "/");
  if (claimed && !(URL.canParse(claimed) && checkResourceAllowed({ requestedResource, configuredResource: claimed }))) {
    const remedy = "If you know both to be the same service, set oauth.resource to it.";
    throw new Error(`The server asks for a token for ${claimed}, which is not its own address. ${remedy}`);
  }
  return configured ? "" : claimed || own;
}

/** Makes a harmless request without a token, to learn what the server asks for. */
export async function requestChallenge(launch: Remote): Promise<Challenge | undefined> {
  const headers = {
    ...launch.headers,
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
  };
  const isGet = launch.type === "sse" || launch.openapi;
  const body = isGet ? undefined : JSON.stringify({ jsonrpc: "2.0", id: 0, method: "tools/list" });
  const reply = await guardedFetch(launch, launch.url, { headers, body });
  return challengeIn(reply.status, reply.headers.get("www-authenticate"));
}

/** Finds a server's authorization server (RFC 9728), and checks what both say of themselves. */
export async function discover(launch: HttpLaunch, resourceMetadataUrl: string | undefined): Promise<Discovery> {
  const described = await describeResource(launch, resourceMetadataUrl);
  const resource = resourceOf(launch, described?.resource);
  // Servers of 2025-03-26 have no such document, and are their own authorization server.
  const named = described?.authorization_servers?.find((each) => URL.canParse(each)) ?? new URL(launch.url).origin;
  const metadata = await metadataForLogin(launch, named);
  const scope = described?.scopes_supported?.join(" ");
  return { metadata: metadata ?? defaultEndpoints(named), published: metadata !== undefined, resource, scope };
}

async function describeResource(
  launch: HttpLaunch,
  pointer: string | undefined,
): Promise<z.output<typeof resourceShape> | undefined> {
  const { origin, pathname } = new URL(launch.url);
  const root = `${origin}/.well-known/oauth-protected-resource`;
  const pointed = pointer && URL.parse(pointer, addressOf(launch))?.href;
  let failure: unknown;
  for (const place of new Set([pointed || [], root + pathname.replace(/\/$/, ""), root + pathname, root].flat())) {
    try {
      const { status, body } = await fetchDocument(launch, place);
      const described = resourceShape.safeParse(body).data;
      if (described) return described;
      if (status >= 500) failure ??= new Error(`${place} answered ${status}. Try again later.`);
    } catch (thrown) {
      failure ??= thrown;
    }
  }
  // The document is said to exist, so to go on without it could lead to the wrong authorization server.
  if (pointed && failure) throw failure;
  return undefined;
}

function defaultEndpoints(issuer: string): Metadata {
  const base = issuer.replace(/\/$/, "");
  return {
    issuer,
    authorization_endpoint: `${base}/authorize`,
    token_endpoint: `${base}/token`,
    registration_endpoint: `${base}/register`,
    token_endpoint_auth_methods_supported: ["none", "client_secret_basic"],
  };
}
