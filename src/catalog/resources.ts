import { excerpt } from "../json/strings.ts";
import { GatewayError } from "../protocol/errors.ts";
import type { Catalog } from "./catalog.ts";
import type { Route } from "./route.ts";
import type { SkillFolders } from "./skill-folders.ts";
import type { Table } from "./table.ts";
import { type Fit, isWeb, qualify, templateMatcher, unqualify } from "./uris.ts";

/** What one caller's servers claim, from the strongest kind of claim to the weakest. */
export interface Claims {
  resources: Table;
  templates: Table;
  skills: SkillFolders;
  /** The servers whose tools have this URI as their app's page. */
  appOf(uri: string): readonly string[];
  /** The servers whose results have linked to this URI. */
  linkedBy(uri: string): readonly string[];
  /** The servers that have resources at all, for this caller. */
  offering(): readonly string[];
  /** The servers whose instructions name a skill that holds this URI. A skill may be published in no other way. */
  mentioning(uri: string): readonly string[];
  /** Whether the caller may hear of a server's resource. */
  allows(server: string, uri: string): boolean;
}

const matchers = new WeakMap<Route, (uri: string) => Fit>();

function fit(template: Route, uri: string): Fit {
  const matcher = matchers.get(template) ?? templateMatcher(template.name);
  matchers.set(template, matcher);
  return template.name === uri ? "exact" : matcher(uri);
}

/** A link may have been handed out before another server's list was known. Any server may link to a web address. */
function rivalLinks(claims: Claims, uri: string): readonly string[] {
  return isWeb(uri) ? [] : claims.linkedBy(uri);
}

/** The servers with the strongest claim to a URI, which may also be a template. A hidden resource claims nothing. */
export function claimantsOf(catalog: Catalog, claims: Claims, uri: string): string[] {
  const { resources, templates, skills } = claims;
  const names = [...catalog.sections.keys()];
  const byTemplate = (wanted: Fit): string[] =>
    templates.entries.filter(({ route }) => fit(route, uri) === wanted).map(({ route }) => route.server.name);
  const listedBy = (): string[] => {
    const route = resources.routes.get(uri);
    if (route && !route.hiddenBy) return [route.server.name];
    return names.filter((server) => resources.routes.get(qualify(server, uri))?.name === uri);
  };
  const strongest = (): string[] => {
    const listing = [...listedBy(), ...claims.appOf(uri)].filter((server) => claims.allows(server, uri));
    return listing.length > 0 ? [...listing, ...rivalLinks(claims, uri)] : [];
  };
  const exact = (): string[] => [...byTemplate("exact"), ...claims.linkedBy(uri), ...skills.ownersOf(uri)];
  const tiers = [
    strongest,
    () => skills.sureOwnersOf(uri),
    () => claims.mentioning(uri),
    exact,
    () => byTemplate("loose"),
  ];
  for (const tier of tiers) {
    const servers = [...new Set(tier())].filter((server) => claims.allows(server, uri));
    if (servers.length > 0) return servers;
  }
  return [];
}

/** Finds the server behind a URI. Never picks between two: the error says how to name each. */
export function routeResource(catalog: Catalog, claims: Claims, exposed: string): Route | GatewayError | undefined {
  // First, so that no server can take over another's qualified URI by listing it.
  const named = unqualify(exposed);
  const section = named && catalog.sections.get(named.server);
  if (named && section) return section.route("resources", named.uri, exposed);
  const listed = claims.resources.routes.get(exposed) ?? claims.templates.routes.get(exposed);
  const usable = listed && claims.allows(listed.server.name, listed.name);
  if (
    usable &&
    [...claims.appOf(exposed), ...rivalLinks(claims, exposed)].every((server) => server === listed.server.name)
  )
    return listed;

  const servers = claimantsOf(catalog, claims, exposed);
  if (servers.length > 1) {
    const choices = servers.map((server) => `${qualify(server, excerpt(exposed))} for "${server}"`).join(" or ");
    return new GatewayError("invalid_params", `More than one server has ${excerpt(exposed)}. Ask for ${choices}.`);
  }
  // With a single server that has resources there is nothing to pick, and it may serve URIs that it never mentions.
  // It is not asked for a qualified URI, or its answer would tell a server that does not exist from a hidden one.
  const offering = claims.offering();
  const sole = offering.length === 1 && !named ? offering[0] : undefined;
  const routeTo = (server: string | undefined): Route | undefined =>
    server === undefined ? undefined : catalog.sections.get(server)?.route("resources", exposed, exposed);
  const found = servers[0] ?? (sole !== undefined && claims.allows(sole, exposed) ? sole : undefined);
  if (found !== undefined) return routeTo(found);
  // What is left is hidden. It is routed so that the refusal is audited with its reason.
  return listed ?? routeTo(claimantsOf(catalog, { ...claims, allows: () => true }, exposed)[0] ?? sole);
}
