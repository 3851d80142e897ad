import type { Catalog } from "../catalog/catalog.ts";
import { type Claims, claimantsOf, routeResource } from "../catalog/resources.ts";
import type { Route } from "../catalog/route.ts";
import type { Table } from "../catalog/table.ts";
import { isApp, isWeb, qualify } from "../catalog/uris.ts";
import type { GatewayError } from "../protocol/errors.ts";
import type { ListKind, Primitive } from "../protocol/lists.ts";
import { namesSkillAround } from "../protocol/skills.ts";
import { offers } from "../upstream/lists/listing.ts";
import type { Instance } from "../upstream/pool/instance.ts";
import type { IdleTimer } from "../util/idle-timer.ts";
import { RecentMap } from "../util/recent-map.ts";
import type { Snapshot } from "./snapshot.ts";

const LINKS_KEPT = 10_000;
const LONGEST_LINK = 2048;

/** As much of a view as says who claims a URI. */
interface View {
  readonly catalog: Catalog;
  readonly snapshot: Snapshot;
  readonly idleTimer: IdleTimer;
  readonly instances: ReadonlyMap<string, Instance>;
  fullTable(kind: ListKind): Table;
  visibleTable(kind: ListKind): Table;
  mayUse(server: string, primitive: Primitive): boolean;
  allowsResource(server: string, uri: string): boolean;
}

/** Finds which of a view's servers a resource's URI leads to. */
export class ResourceRouter {
  /** The servers that have linked to each URI in a result. A link need not be in any list. */
  private readonly links = new RecentMap<string[]>(LINKS_KEPT);
  private readonly view: View;

  constructor(view: View) {
    this.view = view;
  }

  route(exposed: string): Route | GatewayError | undefined {
    return routeResource(this.view.catalog, claimsOf(this.view, this.links), exposed);
  }

  /** Notes that a server linked to a URI. Returns the URI by which the client can read it. */
  noteLink(server: string, uri: string): string {
    const { view, links } = this;
    if (uri.length > LONGEST_LINK) return uri;
    view.idleTimer.extend(view.snapshot.config.limits.instanceIdle);
    const servers = links.get(uri) ?? [];
    links.set(uri, servers.includes(server) ? servers : [...servers, server]);
    // A client may fetch a web address by itself, so one is never rewritten.
    if (isWeb(uri) || claimantsOf(view.catalog, claimsOf(view, links), uri).every((other) => other === server))
      return uri;
    // The bare URI stays with whoever handed it out first.
    if (servers.length > 0) links.set(uri, servers);
    else links.delete(uri);
    return qualify(server, uri);
  }
}

function claimsOf(view: View, links: ReadonlyMap<string, readonly string[]>): Claims {
  return {
    resources: view.fullTable("resources"),
    templates: view.fullTable("resourceTemplates"),
    skills: view.visibleTable("skills").skillFolders,
    appOf: (uri) => (isApp(uri) && view.fullTable("tools").apps.pages.get(uri)) || [],
    mentioning: (uri) =>
      [...view.instances].flatMap(([name, { info }]) =>
        info && offers(info, "skills") && namesSkillAround(info.instructions, uri) ? name : [],
      ),
    linkedBy: (uri) => links.get(uri) ?? [],
    offering: () =>
      [...view.instances]
        .filter(
          ([name, { lists }]) => (!lists.info || offers(lists.info, "resources")) && view.mayUse(name, "resources"),
        )
        .map(([name]) => name),
    allows: (server, uri) => view.allowsResource(server, uri),
  };
}
