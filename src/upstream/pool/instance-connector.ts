import type { ServerConfig } from "../../config/types.ts";
import type { Capabilities } from "../../protocol/capabilities.ts";
import type { Connector } from "../connectors/connector.ts";
import { connectorFor } from "../connectors/index.ts";

interface Connecting {
  readonly server: { readonly config: ServerConfig; readonly mode: string; readonly stateDir: string };
  /** With `${project}` and `${instanceDir}` filled in. */
  readonly launch: ServerConfig["launch"];
  readonly capabilities: Capabilities;
}

/** How one instance reaches its server. */
export function instanceConnector({ server, launch }: Connecting): Connector {
  return connectorFor({ name: server.config.name, launch });
}
