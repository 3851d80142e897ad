import type { Config, ServerConfig } from "../config/types.ts";
import type { Json } from "../json/json.ts";
import { filterInSlices, mapInSlices, type Sliced } from "../json/pieces.ts";
import { LISTS, type ListKind } from "../protocol/lists.ts";
import { rootOf } from "../protocol/skills.ts";
import { RecentMap } from "../util/recent-map.ts";
import { Apps } from "./apps.ts";
import type { CatalogHooks } from "./hooks.ts";
import { foldName } from "./names.ts";
import type { Entry, Route } from "./route.ts";
import { withoutRivalSchemas } from "./schema-ids.ts";
import { CatalogSection } from "./section.ts";
import { SkillFolders } from "./skill-folders.ts";
import { Table } from "./table.ts";
import { qualify } from "./uris.ts";

/** Most callers see the same lists, so a few recent tables serve them all. */
const TABLES_KEPT = 32;

/** One server's list. Equal ids mean equal items. */
export interface Source {
  id: string;
  items: readonly Json[];
}

/** Merges servers' lists under one config. */
export class Catalog {
  /** By server name, in the config's order. */
  readonly sections: ReadonlyMap<string, CatalogSection>;
  private readonly recent = new RecentMap<Table>(TABLES_KEPT);
  /** The names of the built-in tools. */
  readonly reserved: readonly string[];
  private readonly hooks: readonly CatalogHooks[];

  constructor(config: Config, hooks: readonly CatalogHooks[] = []) {
    this.hooks = hooks;
    this.reserved = hooks.flatMap(({ reservedNames = [] }) => reservedNames);
    this.sections = new Map(config.servers.map((server) => [server.name, new CatalogSection(server, config, hooks)]));
  }

  /** `sources` has one list for each server, in the config's order. */
  *table(kind: ListKind, sources: readonly Source[]): Sliced<Table> {
    const key = `${kind} ${sources.map(({ id }) => id).join(" ")}`;
    const table = this.recent.get(key) ?? (yield* this.merge(kind, sources));
    this.recent.set(key, table);
    return table;
  }

  /** The part of a table that one caller is shown. What is hidden from it no longer competes for a URI or an app's name. */
  *narrow(table: Table, isShown: (route: Route) => boolean): Sliced<Table> {
    const { kind, routes } = table;
    const entries = yield* filterInSlices(table.entries, ({ route }) => isShown(route));
    if (LISTS[kind].primitive !== "resources") return new Table(kind, entries, routes, new Apps(entries));
    const bare = entries.map((entry) => {
      const { route } = entry;
      return route.exposed === route.name
        ? entry
        : this.sectionOf(route).entry(kind, route.definition as Json, route.name);
    });
    return new Table(kind, yield* this.qualifyShared(kind, bare), routes, table.apps);
  }

  shownInstructions(text: string): string {
    return this.hooks.reduce((rest, each) => each.shownInstructions?.(rest) ?? rest, text);
  }

  hidesInstructions(server: ServerConfig, text: string): boolean {
    return this.hooks.some((each) => each.hidesInstructions?.(server, text));
  }

  sectionOf({ server }: Route): CatalogSection {
    return this.sections.get(server.name) as CatalogSection;
  }

  private *merge(kind: ListKind, sources: readonly Source[]): Sliced<Table> {
    const parts: Entry[][] = [];
    for (const section of this.sections.values())
      parts.push(yield* section.entries(kind, sources[parts.length]?.items ?? []));
    const all = parts.flat();
    const visible = all.filter(({ route }) => !route.hiddenBy);
    const entries =
      LISTS[kind].primitive === "resources"
        ? yield* this.qualifyShared(kind, visible)
        : withoutRivalSchemas(yield* this.resolveCollisions(kind, visible));
    const routes = new Map<string, Route>();
    const hidden = all.filter(({ route }) => route.hiddenBy);
    yield* mapInSlices([...hidden, ...entries], ({ route }) => routes.set(route.exposed, route));
    const apps = new Apps(kind === "tools" ? entries : []);
    return new Table(
      kind,
      apps.pages.size > 0 ? entries.map((entry) => apps.disambiguate(entry)) : entries,
      routes,
      apps,
    );
  }

  /** Only servers without a prefix can clash. The gateway's own tools keep their names, then the first server's. */
  private *resolveCollisions(kind: ListKind, entries: Entry[]): Sliced<Entry[]> {
    const taken = new Set(kind === "tools" ? this.reserved : []);
    const take = ({ route }: Entry): boolean => taken.size < taken.add(foldName(route.exposed)).size;
    const resolved = yield* mapInSlices(entries, (entry) => {
      if (take(entry)) return entry;
      const { route } = entry;
      const section = this.sectionOf(route);
      const hashed = section.namespace.hashed(section.named(route.primitive, route.name));
      return [section.entry(kind, route.definition as Json, hashed)].filter(take);
    });
    return resolved.flat();
  }

  /** A URI that two servers claim is listed for each in a form that names the server. */
  private *qualifyShared(kind: ListKind, entries: Entry[]): Sliced<Entry[]> {
    const claims = new Map<string, number>();
    yield* mapInSlices(entries, ({ route }) => claims.set(route.name, (claims.get(route.name) ?? 0) + 1));
    const contested = kind === "skills" ? new SkillFolders(entries).contested : undefined;
    return yield* mapInSlices(entries, (entry) => {
      const { route } = entry;
      if (claims.get(route.name) === 1 && !contested?.has(rootOf(route.name))) return entry;
      return this.sectionOf(route).entry(kind, route.definition as Json, qualify(route.server.name, route.name));
    });
  }
}
