import { checkProfile } from "../../catalog/profile.ts";
import { USUAL_MATCHES } from "../../features/search/definitions.ts";
import { listOf, searchTools } from "../../features/search/search-tools.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { EMPTY_OBJECT, type Json } from "../../json/json.ts";
import type { Client } from "../../protocol/client.ts";
import { clientAs, type ImpersonatingOptions, send, withGateway } from "../local-client.ts";
import { EXIT, print, printJson, table } from "../output.ts";

export function tools(options: ImpersonatingOptions & { profile?: string } & { search?: string }): Promise<void> {
  return withGateway(options, async (gateway, _, interrupted) => {
    checkProfile(options.profile, gateway.config);
    const { profile, search } = options;
    const client = { ...clientAs(options, gateway), profile };
    const result =
      search === undefined
        ? await list(gateway, client)
        : listOf(await searchTools(gateway.operator.viewOf(client), search, { limit: USUAL_MATCHES }));
    interrupted.throwIfAborted();
    const listed = result.get("tools")?.items ?? [];
    const rows = listed.map((tool) => [tool.get("name")?.string ?? "", tool.get("description")?.string ?? ""]);
    const none = search === undefined ? "No tools." : "No tool matches. Try other words.";
    if (options.json) printJson(result.text);
    else print(rows.length > 0 ? table([["TOOL", "DESCRIPTION"], ...rows]) : none);
    // Why each failed has been logged.
    const { instances } = gateway.operator.viewOf(client);
    if (instances.values().some(({ server }) => !server.healthy)) process.exitCode = EXIT.failed;
  });
}

async function list(gateway: Gateway, client: Client): Promise<Json> {
  const outcome = await send(gateway, "tools/list", EMPTY_OBJECT, client);
  if (outcome.kind !== "complete") throw new Error("The tools could not be listed.");
  return outcome.result;
}
