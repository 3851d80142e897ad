import { type ClientMetadata, errors } from "oidc-provider";

export const JWT_BEARER = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const MAX_BYTES = 5120;
const KEPT =
  /^(client_(id|id_issued_at|name|secret|secret_expires_at)|redirect_uris|token_endpoint_auth_\w+|jwks(_uri)?)$/;

/**
 * Reduces a registration or a metadata document to what the gateway uses, before the library validates it. MCP clients
 * seldom say that they are native, and name scopes and grants that would have them refused.
 */
export function normalizeClient(metadata: ClientMetadata): void {
  for (const name of Object.keys(metadata)) if (!KEPT.test(name)) delete metadata[name];
  if (Buffer.byteLength(JSON.stringify(metadata)) > MAX_BYTES)
    throw new errors.InvalidClientMetadata(`the client's metadata must be under ${MAX_BYTES} bytes`);
  const redirects = [metadata.redirect_uris ?? []].flat();
  // A native client may use any loopback port and a private scheme, and no other plain http (RFC 8252).
  metadata.application_type = redirects.every((uri) => /^https:/.test(uri)) ? "web" : "native";
  metadata.response_types = redirects.length > 0 ? ["code"] : [];
  metadata.grant_types = [...(redirects.length > 0 ? ["authorization_code", "refresh_token"] : []), JWT_BEARER];
}
