import type { Json } from "../json/json.ts";
import { toJson, withMembers } from "../json/splice.ts";
import { excerpt } from "../json/strings.ts";
import { log } from "../telemetry/log.ts";
import type { Entry } from "./route.ts";

interface Claim {
  id: string;
  schema: string;
  server: string;
}

/**
 * The v1 SDK's client keeps one validator for each `$id`, and would hold one server's results to another's schema.
 * It keeps the first that it ever saw, so where servers disagree about an `$id`, neither schema is listed.
 */
export function withoutRivalSchemas(tools: Entry[]): Entry[] {
  const claims = tools.map(({ route: { definition, server } }) => {
    const schema = definition?.get("outputSchema");
    return schema?.text.includes('"$id"') ? claimsIn(schema, server.name) : [];
  });
  const byId = new Map<string, { schemas: Set<string>; servers: Set<string> }>();
  for (const { id, schema, server } of claims.flat()) {
    const { schemas, servers } = byId.get(id) ?? { schemas: new Set<string>(), servers: new Set<string>() };
    byId.set(id, { schemas: schemas.add(schema), servers: servers.add(server) });
  }
  const disputed = new Set([...byId].flatMap(([id, by]) => (by.schemas.size > 1 && by.servers.size > 1 ? id : [])));
  return tools.map((entry, index) => {
    const rival = claims[index]?.find(({ id }) => disputed.has(id));
    if (!rival) return entry;
    const why = "another server has a different schema with the same $id";
    log.warn(`Left the outputSchema out of "${excerpt(entry.route.name)}": ${why}.`, { server: rival.server });
    return { ...entry, listed: withMembers(toJson(entry.listed), { outputSchema: undefined }) };
  });
}

/** An `$id` that is only a fragment is an anchor, which no other schema can see. */
function claimsIn(schema: Json, server: string): Claim[] {
  const id = schema.get("$id")?.string?.replace(/#.*/s, "");
  const inner = [...schema.each()].flatMap((part) => claimsIn(part, server));
  return id ? [{ id, schema: schema.canonical, server }, ...inner] : inner;
}
