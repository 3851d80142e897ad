import * as z from "zod";
import type { HttpLaunch } from "../../config/types.ts";
import { excerpt } from "../../json/strings.ts";
import type { Discovery } from "./discovery.ts";
import { checkAuthorizationAddress, guardedFetch, jsonIn } from "./guarded-fetch.ts";
import type { Login } from "./login-store.ts";
import { noMetadata } from "./metadata.ts";
import { optionalText } from "./token-endpoint.ts";

const REGISTER_BY_HAND = "Register one, and set oauth.clientId.";

/** Servers echo the rest of a registration in every shape, and none of it is needed. */
const clientShape = z.object({
  client_id: z.string().min(1),
  client_secret: optionalText,
  token_endpoint_auth_method: optionalText,
  /** In seconds since 1970. */
  client_secret_expires_at: z.number().positive().optional().catch(undefined),
});

/** The configured client, or else one that is registered afresh (RFC 7591). */
export async function clientFor(
  launch: HttpLaunch,
  { metadata, published }: Pick<Discovery, "metadata" | "published">,
  redirectUri: string,
  scope: string | undefined,
): Promise<Login["client"]> {
  const { clientId, clientMetadataUrl } = launch.oauth ?? {};
  const { issuer, registration_endpoint: endpoint } = metadata;
  if (clientId) return { client_id: clientId };
  if (clientMetadataUrl && metadata.client_id_metadata_document_supported) return { client_id: clientMetadataUrl };
  if (!endpoint) throw new Error(`${issuer} does not register clients itself. ${REGISTER_BY_HAND}`);
  checkAuthorizationAddress(endpoint, launch);
  const methods = metadata.token_endpoint_auth_methods_supported ?? ["client_secret_basic"];
  const body = JSON.stringify({
    client_name: "Manifold",
    application_type: redirectUri.startsWith("https:") ? "web" : "native",
    redirect_uris: [redirectUri],
    response_types: ["code"],
    grant_types: ["authorization_code", "refresh_token"],
    token_endpoint_auth_method: ["none", "client_secret_basic", "client_secret_post"].find((m) => methods.includes(m)),
    scope,
  });
  const headers = { "content-type": "application/json", accept: "application/json" };
  const { status, text } = await guardedFetch(launch, endpoint, { headers, body });
  const client = status < 300 && clientShape.safeParse(jsonIn(text)).data;
  if (client) return client;
  if (!published) throw new Error(noMetadata(issuer));
  // A reply that is no refusal may hold a secret.
  const said = status >= 400 && text ? `: ${excerpt(text)}` : "";
  throw new Error(`${issuer} did not register a client (status ${status}${said}). ${REGISTER_BY_HAND}`);
}
