import type { Json } from "../../json/json.ts";
import { excerptOf } from "../../json/prefix.ts";
import { type Declared, readCapabilities } from "../../protocol/capabilities.ts";
import { LEGACY_VERSIONS, type LogLevel, NEWEST_LEGACY_VERSION } from "../../protocol/eras.ts";

/** What a client has settled in its session, and does not say again. It is stored as JSON. */
export interface SessionState {
  version: string;
  name: string;
  capabilities: Declared;
  logLevel?: LogLevel | undefined;
  subscriptions?: string[] | undefined;
}

export function stateIn(initialize: Json): SessionState {
  const wanted = initialize.get("protocolVersion")?.string;
  return {
    version: LEGACY_VERSIONS.find((version) => version === wanted) ?? NEWEST_LEGACY_VERSION,
    name: excerptOf(initialize.get("clientInfo")?.get("name")) ?? "",
    capabilities: readCapabilities(initialize.get("capabilities"), "legacy").declared,
  };
}
