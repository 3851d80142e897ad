import type { Route } from "../catalog/route.ts";
import type { View } from "../gateway/view.ts";
import type { Request } from "../protocol/message.ts";
import { HANDLE_PREFIX } from "../protocol/rounds.ts";
import { mayBeSessionless } from "../upstream/handshake.ts";
import { offers } from "../upstream/lists/listing.ts";
import type { Instance } from "../upstream/pool/instance.ts";

const PRIMITIVE_OF = new Map<string, "tools" | "prompts">([
  ["tools/call", "tools"],
  ["prompts/get", "prompts"],
]);

/**
 * Whether any replica can serve a modern client's request, because it neither needs nor leaves anything in the
 * gateway's memory. Finding out starts no child process.
 */
export async function canRunOnAnyReplica(
  { method, params }: Request,
  viewOf: () => View,
  holdsState: (route: Route) => boolean,
): Promise<boolean> {
  const primitive = PRIMITIVE_OF.get(method);
  const name = params.get("name")?.string;
  if (!primitive || name === undefined || params.get("requestState")?.string?.startsWith(HANDLE_PREFIX)) return false;
  const view = viewOf();
  if (view.loading) await view.loading;
  // No namespace covers an unprefixed name, which would take every server's list to settle.
  const candidates = [...view.catalog.sections.values()]
    .filter(({ namespace }) => namespace.covers(name))
    .flatMap(({ server }) => view.instances.get(server.name) ?? [])
    .filter(mayBeStateless);
  if (candidates.length === 0) return false;
  if (!view.fullTable(primitive).routes.has(name))
    await Promise.all(candidates.map((each) => each.waits.awaiting(primitive)));
  const route = view.fullTable(primitive).routes.get(name);
  const instance = candidates.find(({ server }) => server.config.name === route?.server.name);
  return route !== undefined && !!instance?.lists.info && mayBeStateless(instance) && !holdsState(route);
}

function mayBeStateless({ server: { config }, lists: { info } }: Instance): boolean {
  if (!mayBeSessionless(config, info) || Array.isArray(config.roots)) return false;
  // A server with resources may link to one, and the link is remembered where the result passed.
  return !info || !offers(info, "resources");
}
