import type { Route } from "../catalog/route.ts";
import { isApp, unqualify } from "../catalog/uris.ts";
import { GatewayError } from "../protocol/errors.ts";
import type { ListKind, Primitive } from "../protocol/lists.ts";
import type { Instance } from "../upstream/pool/instance.ts";
import { notFound } from "./failures.ts";
import type { View } from "./view.ts";

export type Found = Route | GatewayError;

/** Looks an exposed name or URI up. It waits only for lists that could change the answer. */
export function findRoute(view: View, primitive: Primitive, exposed: string): Found | Promise<Found> {
  if (primitive === "resources") return findResource(view, exposed);
  const route = view.fullTable(primitive).routes.get(exposed);
  // Without a prefix, a server that comes earlier in the config and is still starting may turn out to own the name.
  const settled =
    route &&
    (route.server.prefix !== "" || view.pendingLists(primitive, candidatesFor(view, primitive, exposed)).length === 0);
  return settled ? route : findNamed(view, primitive, exposed);
}

/** The servers that could have a tool or prompt of this name. */
function candidatesFor(view: View, primitive: Primitive, exposed: string): Instance[] {
  return [...view.catalog.sections.values()]
    .filter(({ server, namespace }) => server.prefix === "" || namespace.covers(exposed))
    .filter(({ server }) => view.profile.includes(server.name, primitive))
    .flatMap(({ server }) => view.instances.get(server.name) ?? []);
}

async function findNamed(view: View, primitive: "tools" | "prompts", exposed: string): Promise<Found> {
  const candidates = candidatesFor(view, primitive, exposed);
  const wakes = (instance: Instance): boolean =>
    instance.server.config.prefix !== "" && view.startsToRefresh(instance, primitive);
  await Promise.all(candidates.map((instance) => instance.waits.revalidate(primitive, wakes(instance))));
  await Promise.all(candidates.map((instance) => instance.waits.awaiting(primitive)));
  const route = view.fullTable(primitive).routes.get(exposed);
  if (route) return route;
  // A name with a known server's prefix is probably a typo, so the other servers' lists are not waited for.
  const hasPrefix = candidates.some(({ server }) => server.config.prefix !== "");
  if (primitive === "tools" && (!hasPrefix || findAppTool(view, exposed))) {
    await pendingToolLists(view);
    const appTool = findAppTool(view, exposed);
    if (appTool) return appTool;
  }

  const unlisted = candidates.find(
    ({ lists, server: { config } }) => config.prefix !== "" && !lists.list(primitive) && view.reveals(config.name),
  );
  if (unlisted) return unlisted.whyUnavailable();
  return notFound(primitive, exposed, "unknown");
}

/**
 * MCP Apps call tools by unprefixed name, so a server that is still starting may own the name, or make it
 * ambiguous.
 */
function pendingToolLists(view: View): Promise<unknown> {
  const awake = [...view.instances.values()].filter(
    ({ server: { config }, supervisor }) =>
      view.mayUse(config.name, "tools") && (config.start !== "lazy" || supervisor.state !== "idle"),
  );
  return Promise.all(awake.map((instance) => instance.waits.awaiting("tools", true)));
}

/** A hidden tool is found last, and only so that its refusal is audited with the reason. */
function findAppTool(view: View, name: string): Route | undefined {
  return view.visibleTable("tools").apps.byOwnName.get(name) ?? view.fullTable("tools").apps.byOwnName.get(name);
}

async function findResource(view: View, exposed: string): Promise<Found> {
  const taken = view.taken("resources");
  const kinds: ListKind[] = [
    "resources",
    "resourceTemplates",
    "skills",
    ...(isApp(exposed) ? (["tools"] as const) : []),
  ];
  // A URI that names its server is routed by no list.
  const named = view.instances.has(unqualify(exposed)?.server ?? "");
  const unknown = (kind: ListKind): Instance[] => taken.filter(({ lists }) => !lists.list(kind));
  if (!named) await Promise.all(kinds.flatMap((kind) => view.pendingLists(kind, unknown(kind))));
  const found = view.resources.route(exposed);
  if (found) return found;
  // It may be new.
  await Promise.all([
    view.refresh("resources", true),
    view.refresh("skills"),
    ...kinds.flatMap((kind) => view.pendingLists(kind, taken)),
  ]);
  return view.resources.route(exposed) ?? notFound("resources", exposed, "unknown");
}

export function isRoute(found: Found): found is Route {
  return !(found instanceof GatewayError);
}
