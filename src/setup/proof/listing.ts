// Lists the tools of entries that are in no config file: a client's own servers, or the gateway's entry.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Json } from "../../json/json.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { configFromObject } from "../../runtime/config.ts";
import type { Entry } from "../clients/dialects.ts";
import { capabilitiesOfClient } from "../clients/handshakes.ts";
import { withSurvey } from "../fill-cache.ts";

/** `entries` are in gateway.yaml's words. Each gives its tools' definitions, or its failure. */
export async function listEntries(
  client: string,
  entries: Record<string, Entry>,
  signal: AbortSignal,
): Promise<Map<string, readonly Json[] | GatewayError>> {
  // Their logs, lists and logins must not pass for those of the gateway's servers.
  const stateDir = await mkdtemp(join(tmpdir(), "manifold-"));
  try {
    const options = { kinds: ["tools" as const], clients: [capabilitiesOfClient(client)], signal, stateDir };
    const listed = await withSurvey(configFromObject({ servers: entries }), options, async ({ server, listings }) => {
      const tools = await listings.then(([first]) => first?.tools ?? [], GatewayError.from);
      return [server.name, tools] as const;
    });
    signal.throwIfAborted();
    return new Map(listed);
  } finally {
    // A write that began before the close may still be landing.
    await rm(stateDir, { recursive: true, force: true, maxRetries: 5 });
  }
}
