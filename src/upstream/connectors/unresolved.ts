import type { ServerConfig } from "../../config/types.ts";
import { GatewayError } from "../../protocol/errors.ts";
import type { Connector } from "./connector.ts";

/** Keeps a server down whose settings lack a variable or a file. Only the operator is told which. */
export function unresolvedConnector(launch: ServerConfig["launch"], name: string): Connector | undefined {
  const diagnosis = launch.kind === "stdio" && launch.unresolved;
  if (!diagnosis) return undefined;
  const message = `Server "${name}" was not started, because a value in its settings is missing or unusable.`;
  return {
    load: () => Promise.reject(new GatewayError("unavailable", message, { diagnosis, cause: "launch" })),
    advice: () => "Supply the value. A running gateway sees a file change, but needs a restart for its environment.",
  };
}
