import type { Claims } from "../catalog/resources.ts";
import type { Table } from "../catalog/table.ts";
import { isApp } from "../catalog/uris.ts";
import type { ListKind, Primitive } from "../protocol/lists.ts";
import { namesSkillAround } from "../protocol/skills.ts";
import { offers } from "../upstream/lists/listing.ts";
import type { Instance } from "../upstream/pool/instance.ts";

/** As much of a view as says who claims a URI. */
interface View {
  readonly instances: ReadonlyMap<string, Instance>;
  fullTable(kind: ListKind): Table;
  visibleTable(kind: ListKind): Table;
  mayUse(server: string, primitive: Primitive): boolean;
  allowsResource(server: string, uri: string): boolean;
}

/** What the servers of a view claim. `links` has the servers that have linked to each URI in a result. */
export function claimsOf(view: View, links: ReadonlyMap<string, readonly string[]>): Claims {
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
