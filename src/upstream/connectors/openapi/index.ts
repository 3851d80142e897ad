import type { ServerConfig } from "../../../config/types.ts";
import type { Connector } from "../connector.ts";
import { httpAdvice } from "../http/advice.ts";

export function openApiConnector(launch: ServerConfig["launch"]): Connector | undefined {
  if (launch.kind !== "http" || !launch.openapi) return undefined;
  const source = launch.openapi;
  return {
    sessionless: true,
    modernOnly: true,
    remote: launch,
    async load() {
      const { OpenApiTransport } = await import("./transport.ts");
      return (server, receiver, authorizer) => new OpenApiTransport(server, launch, source, receiver, authorizer);
    },
    advice: (failure, setting) =>
      failure.status === 401 || failure.status === 403
        ? httpAdvice(launch)(failure, setting)
        : `Check ${setting("openapi")} and ${setting("url")}, and that the API is running and within reach.`,
  };
}
