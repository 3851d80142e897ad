import type { ServerConfig } from "../../config/types.ts";
import type { Connector } from "./connector.ts";
import { httpConnector } from "./http/index.ts";
import { openApiConnector } from "./openapi/index.ts";
import { sseConnector } from "./sse/index.ts";
import { stdioConnector } from "./stdio/index.ts";
import { unresolvedConnector } from "./unresolved.ts";

/** One for each kind of server. Each returns `undefined` for the settings of another kind. */
const CONNECTORS: readonly ((launch: ServerConfig["launch"], name: string) => Connector | undefined)[] = [
  unresolvedConnector,
  stdioConnector,
  openApiConnector,
  httpConnector,
  sseConnector,
];

export function connectorFor({ name, launch }: Pick<ServerConfig, "name" | "launch">): Connector {
  for (const make of CONNECTORS) {
    const connector = make(launch, name);
    if (connector) return connector;
  }
  throw new Error(`No connector takes the settings of server "${name}".`);
}
