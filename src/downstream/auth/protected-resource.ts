// What tells an OAuth client where to sign in: RFC 9728 metadata, and RFC 6750 challenges that point to it.
import type { OidcConfig } from "../../config/types.ts";
import type { LoginFailure } from "./login-failures.ts";
import { advertisedScopes } from "./scopes.ts";

export const METADATA_PATH = "/.well-known/oauth-protected-resource";

/**
 * The MCP endpoint that a request's path, or the path of its metadata, is about. A client must discard metadata that
 * names any other address than the one it asked (RFC 9728, 3.3). Whether a profile exists is not told before a sign-in.
 */
function endpointIn(url: string): string {
  return /^[^?]*(\/mcp\/[\w-]+)\/?(\?|$)/.exec(url)?.[1] ?? "/mcp";
}

/** What a token's `aud` may hold. A provider that takes it from the client's `resource` names a profile's address. */
export function audiences(audience: string, profiles: readonly string[]): string[] {
  return [audience, ...(audience.endsWith("/mcp") ? profiles.map((name) => `${audience}/${name}`) : [])];
}

export function metadata(base: string, url: string, oidc: OidcConfig): object {
  const scopes = advertisedScopes(oidc);
  return {
    resource: base + endpointIn(url),
    authorization_servers: [oidc.clientId ? base : oidc.issuer],
    scopes_supported: scopes.length > 0 ? scopes : undefined,
    bearer_methods_supported: ["header"],
    resource_name: "Manifold",
  };
}

/** The `WWW-Authenticate` header, where another token could help. */
export function challenge(
  { status, cause }: LoginFailure,
  base: string,
  url: string,
  oidc?: OidcConfig,
): string | undefined {
  if (status !== 401 && cause !== "insufficient_scope") return undefined;
  const parameters = Object.entries({
    error: cause !== "no_token" && (status === 401 ? "invalid_token" : cause),
    scope: oidc && advertisedScopes(oidc).join(" "),
    resource_metadata: oidc && base + METADATA_PATH + endpointIn(url),
  }).flatMap(([name, value]) => (value ? `${name}="${value}"` : []));
  return `Bearer ${parameters.join(", ")}`.trimEnd();
}
