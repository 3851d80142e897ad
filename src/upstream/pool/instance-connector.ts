import type { ServerConfig } from "../../config/types.ts";
import type { Json } from "../../json/json.ts";
import type { Capabilities } from "../../protocol/capabilities.ts";
import type { Connector } from "../connectors/connector.ts";
import { connectorFor } from "../connectors/index.ts";

interface Connecting {
  readonly server: { readonly config: ServerConfig; readonly mode: string; readonly stateDir: string };
  /** With `${project}` and `${instanceDir}` filled in. */
  readonly launch: ServerConfig["launch"];
  readonly capabilities: Capabilities;
  readonly roots: Json | undefined;
  readonly supervisor: { readonly state: string };
}

/** How one instance reaches its server: directly, or through the host that a user's windows share. */
export function instanceConnector(instance: Connecting): Connector {
  const { server, launch, capabilities } = instance;
  const { name, isolation, roots } = server.config;
  const direct = connectorFor({ name, launch });
  const hasUnknownRoots = roots === "client" && capabilities.declared.roots && !instance.roots;
  const isShared = server.mode === "stdio" && isolation === "shared" && !hasUnknownRoots;
  if (!isShared || launch.kind !== "stdio" || launch.unresolved) return direct;
  return { ...direct, load: async () => (await import("../host/connector.ts")).throughHost(instance, launch) };
}
