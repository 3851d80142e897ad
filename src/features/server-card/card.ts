import { isIP } from "node:net";
import type { AuthConfig } from "../../config/types.ts";
import { IDENTITY, LEGACY_VERSIONS, MODERN_VERSION } from "../../protocol/eras.ts";

const SCHEMA = "https://static.modelcontextprotocol.io/schemas/v1/server-card.schema.json";
/** With the gateway's own name after it, this stays within the schema's 200 characters. */
const LONGEST_NAMESPACE = 180;

const KEY_HEADER = {
  name: "Authorization",
  isRequired: true,
  isSecret: true,
  value: "Bearer {key}",
  variables: { key: { description: "A key from the gateway's operator.", isRequired: true, isSecret: true } },
};

/** The Server Card of one MCP endpoint. It is public, so it says nothing of what is behind the gateway. */
export function serverCard(url: string, auth: AuthConfig): object {
  // With OIDC, the endpoint's own challenge leads a client to the sign-in.
  const headers = auth === "none" || auth.oidc ? undefined : [KEY_HEADER];
  return {
    $schema: SCHEMA,
    name: `${namespaceOf(url)}/${IDENTITY.name}`,
    title: IDENTITY.title,
    version: IDENTITY.version,
    description: "An MCP gateway: many servers behind one endpoint.",
    remotes: [
      { type: "streamable-http", url, headers, supportedProtocolVersions: [MODERN_VERSION, ...LEGACY_VERSIONS] },
    ],
  };
}

/** The host's name in reverse-DNS form. An address has none. */
function namespaceOf(url: string): string {
  const host = URL.parse(url)?.hostname;
  if (!host || host.startsWith("[") || isIP(host)) return "localhost";
  const reversed = host.split(".").filter(Boolean).reverse().join(".");
  return reversed.replace(/[^a-z\d.-]/g, "-").slice(0, LONGEST_NAMESPACE);
}
