import type { Route } from "../../catalog/route.ts";
import { qualify } from "../../catalog/uris.ts";
import { isRoute } from "../../gateway/routing.ts";
import type { View } from "../../gateway/view.ts";
import { withItems } from "../../json/items.ts";
import type { Json } from "../../json/json.ts";
import { type Fragment, quote, withMembers } from "../../json/splice.ts";
import { filesOf } from "../../protocol/skills.ts";

/** A file of a skill takes the same form of URI as the skill, so that relative references still lead to it. */
export function exposedUri(skill: Route, uri: string): string {
  return skill.exposed === skill.name ? uri : qualify(skill.server.name, uri);
}

/** A skill as one caller sees it: under its exposed URI, and without the files that are hidden from that caller. */
export function shownSkill(view: View, route: Route, skill: Json): Fragment {
  const withExposedUri = (holder: Json, uri: string): Fragment =>
    route.exposed === route.name ? holder : withMembers(holder, { uri: quote(exposedUri(route, uri)) });
  const allowed = withItems(skill, "resources", (file) => {
    const uri = file.get("uri")?.string;
    return uri !== undefined && view.allowsResource(route.server.name, uri) ? withExposedUri(file, uri) : undefined;
  });
  return withExposedUri(allowed, route.name);
}

/** The route under which to list a skill. It names the server if another's resources would take one of its bare URIs. */
export function unambiguous(view: View, route: Route): Route {
  const leadsElsewhere = (uri: string | undefined): boolean => {
    if (uri === undefined || !view.allowsResource(route.server.name, uri)) return false;
    const found = view.resources.route(uri);
    return !found || !isRoute(found) || found.server.name !== route.server.name;
  };
  const files = route.definition ? filesOf(route.definition) : [];
  const uris = [route.name, ...files.map((file) => file.get("uri")?.string)];
  const isTaken = route.exposed === route.name && uris.some(leadsElsewhere);
  return isTaken ? { ...route, exposed: qualify(route.server.name, route.name) } : route;
}
