import type { OidcConfig } from "../../config/types.ts";

/** The one scope of the tokens that the hosted sign-in issues. */
export const HOSTED_SCOPE = "mcp";

/** What clients are told to ask for. */
export function advertisedScopes(config: OidcConfig): string[] {
  return config.clientId ? [HOSTED_SCOPE] : (config.advertisedScopes ?? config.scopes);
}

/** Whether a token that is known to be for this gateway has every scope that is required. */
export function hasScopes({ scope, scp }: Record<string, unknown>, { scopes, audience = "" }: OidcConfig): boolean {
  const granted = [...namesIn(scope), ...namesIn(scp)];
  return scopes.every((needed) => granted.includes(needed) || namesIn(scp).includes(shortName(needed, audience)));
}

function namesIn(claim: unknown): unknown[] {
  return typeof claim === "string" ? claim.split(" ").filter(Boolean) : [claim ?? []].flat();
}

/** Entra ID has clients ask for `api://APP/mcp`, and puts the API in `aud` and only `mcp` in `scp`. */
function shortName(scope: string, audience: string): string {
  if (scope.startsWith(`${audience}/`)) return scope.slice(audience.length + 1);
  return scope.replace(/^api:\/\/[^/]+\//, "");
}
