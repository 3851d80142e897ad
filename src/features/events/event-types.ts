// The merged list of event types, and the way back from an exposed name. An event type has the route of a tool of its
// name, so that all which restricts tools restricts it too.
import type { Route } from "../../catalog/route.ts";
import type { CatalogSection } from "../../catalog/section.ts";
import { notFound } from "../../gateway/failures.ts";
import type { View } from "../../gateway/view.ts";
import { arrayInSlices } from "../../json/items.ts";
import type { Json } from "../../json/json.ts";
import { inTurns, mapInSlices, type Sliced } from "../../json/pieces.ts";
import { amend, type Fragment, toJson, withMembers } from "../../json/splice.ts";
import { excerpt } from "../../json/strings.ts";
import type { GatewayError } from "../../protocol/errors.ts";
import { DELIVERY_METHODS, declaresEvents } from "../../protocol/events.ts";
import type { Outcome } from "../../protocol/outcome.ts";
import { log } from "../../telemetry/log.ts";
import type { Instance } from "../../upstream/pool/instance.ts";
import { whyWithheld } from "./delivery.ts";

const MODES = [...DELIVERY_METHODS.values()];

interface Source {
  section: CatalogSection;
  instance: Instance;
}

export async function listEventTypes(view: View): Promise<Outcome> {
  await view.keepAliveDuring(Promise.all(sourcesOf(view).map(({ instance }) => refresh(instance))));
  const result = amend(undefined, { events: await inTurns(merge(view)) });
  return { kind: "complete", result, cache: { ttlMs: 0, cacheScope: "private" } };
}

/** The route may be a hidden one, which the pipeline refuses and audits. */
export async function findEventType(view: View, exposed: string): Promise<Route | GatewayError> {
  let failure: GatewayError | undefined;
  const start = prefixOf(view, exposed);
  const name = exposed.slice(start.length);
  for (const { section, instance } of sourcesOf(view).filter(({ section }) => section.namespace.start === start)) {
    const listed = (): Json | undefined => typesOf(instance).find((type) => type.get("name")?.string === name);
    if (!listed()) await refresh(instance);
    const definition = listed();
    // A reload may have come meanwhile.
    const current = view.catalog.sections.get(section.server.name);
    if (definition && current) return current.route("tools", name, exposed, definition, "events");
    if (!instance.lists.list("events") && view.reveals(section.server.name)) failure ??= instance.whyUnavailable();
  }
  return failure ?? notFound("tools", exposed, "unknown");
}

async function refresh(instance: Instance): Promise<void> {
  await instance.waits.revalidate("events", false);
  await instance.waits.awaiting("events");
}

function typesOf({ info, lists }: Instance): readonly Json[] {
  return (declaresEvents(info) && lists.list("events")?.items) || [];
}

/** The servers that this caller could get events from. No other is started or asked. */
function sourcesOf(view: View): Source[] {
  return [...view.catalog.sections.values()].flatMap((section) => {
    const instance = view.instances.get(section.server.name);
    return instance && view.mayUse(section.server.name, "tools") ? [{ section, instance }] : [];
  });
}

/** A name belongs to the longest prefix that it starts with, so that no server can answer in another's place. */
function prefixOf({ catalog }: View, exposed: string): string {
  let longest = "";
  for (const { namespace } of catalog.sections.values()) {
    if (namespace.start.length > longest.length && exposed.startsWith(namespace.start)) longest = namespace.start;
  }
  return longest;
}

function* merge(view: View): Sliced<Json> {
  const taken = new Set<string>();
  const listed: Fragment[] = [];
  for (const { section, instance } of sourcesOf(view)) {
    const { start } = section.namespace;
    let clash: string | undefined;
    yield* mapInSlices(typesOf(instance), (definition) => {
      const name = definition.get("name")?.string ?? "";
      // Models do not call an event type by its name, so it keeps its dots and its length.
      const exposed = start + name;
      if (prefixOf(view, exposed) !== start || taken.size === taken.add(exposed).size) clash ??= name;
      else listed.push(...shown(view, section, definition, exposed));
    });
    if (clash === undefined) continue;
    const text = `Left "${excerpt(clash)}" out of events/list: its name is another server's. Give it a prefix of its own.`;
    log.warn(instance.server.scrub(text), { server: section.server.name });
  }
  return yield* arrayInSlices(listed);
}

/** An event type as this caller sees it, or nothing if the caller has no way to get its events. */
function shown(view: View, section: CatalogSection, definition: Json, exposed: string): Fragment[] {
  const { route, listed } = section.entry("events", definition, exposed);
  if (view.hides(route)) return [];
  const offered = [...(definition.get("delivery")?.each().take(100) ?? [])].map(({ string }) => string);
  const delivery = offered.filter((given) => MODES.some((mode) => mode === given && !whyWithheld(mode, view, route)));
  return delivery.length > 0 ? [withMembers(toJson(listed), { delivery: JSON.stringify(delivery) })] : [];
}
