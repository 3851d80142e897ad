import type { Config, ServerConfig } from "../config/types.ts";
import type { Json } from "../json/json.ts";
import { mapInSlices, type Sliced } from "../json/pieces.ts";
import { quote, withMembers } from "../json/splice.ts";
import { type Allowlist, allowlist } from "../policy/allowlists.ts";
import { mirroredArguments } from "../protocol/headers.ts";
import { LISTS, type ListKind, type Primitive } from "../protocol/lists.ts";
import type { CatalogHooks } from "./hooks.ts";
import { type Named, Namespace } from "./names.ts";
import type { Entry, Route } from "./route.ts";

/** One server's part of the catalog: its lists under their exposed names, before other servers are considered. */
export class CatalogSection {
  readonly namespace: Namespace;
  private readonly allowlists: Record<Primitive, Allowlist>;
  private readonly built = new WeakMap<readonly Json[], Entry[]>();
  readonly server: ServerConfig;
  private readonly hooks: readonly CatalogHooks[];

  constructor(server: ServerConfig, config: Config, hooks: readonly CatalogHooks[] = []) {
    this.server = server;
    this.hooks = hooks;
    this.namespace = new Namespace(server, config);
    this.allowlists = {
      tools: allowlist(server, "tools"),
      prompts: allowlist(server, "prompts"),
      resources: allowlist(server, "resources"),
    };
  }

  allows(primitive: Primitive, name: string, definition?: Json): boolean {
    return this.allowlists[primitive](name, definition) === undefined;
  }

  *entries(kind: ListKind, items: readonly Json[]): Sliced<Entry[]> {
    const entries = this.built.get(items) ?? (yield* this.build(kind, items));
    this.built.set(items, entries);
    return entries;
  }

  entry(kind: ListKind, definition: Json, exposed: string): Entry {
    const { primitive, key } = LISTS[kind];
    const route = this.route(primitive, definition.get(key)?.string ?? "", exposed, definition, kind);
    const description = kind === "tools" ? this.server.tools.get(route.name)?.description : undefined;
    const shown = this.shown(kind, definition);
    if (shown === definition && exposed === route.name && description === undefined) return { route, listed: shown };
    const described = description === undefined ? undefined : { description: quote(description) };
    return { route, listed: withMembers(shown, { [key]: quote(exposed), ...described }) };
  }

  shown(kind: ListKind, definition: Json, forScripts = false): Json {
    return this.hooks.reduce(
      (rest, each) => each.shownDefinition?.(rest, this.server, kind, forScripts) ?? rest,
      definition,
    );
  }

  route(primitive: Primitive, name: string, exposed: string, definition?: Json, kind: ListKind = primitive): Route {
    const { server } = this;
    const tool = primitive === "tools" ? server.tools.get(name) : undefined;
    return {
      server,
      primitive,
      kind,
      name,
      exposed,
      definition,
      hiddenBy: this.hiddenBy(kind, name, definition),
      changes: { [LISTS[primitive].key]: quote(name) },
      timeout: tool?.timeout ?? server.timeout,
      stallTimeout: tool?.stallTimeout ?? server.stallTimeout,
      mirrored: primitive === "tools" ? mirroredArguments(definition?.get("inputSchema")) : [],
    };
  }

  named(primitive: Primitive, own: string): Named {
    return { own, renamed: primitive === "tools" ? this.server.tools.get(own)?.name : undefined };
  }

  private hiddenBy(kind: ListKind, name: string, definition: Json | undefined): string | undefined {
    const unlisted = this.allowlists[LISTS[kind].primitive](name, definition);
    if (unlisted || !definition) return unlisted;
    return this.hooks.map((each) => each.hidesItem?.(this.server, kind, definition)).find(Boolean);
  }

  private *build(kind: ListKind, items: readonly Json[]): Sliced<Entry[]> {
    const { primitive, key } = LISTS[kind];
    const ownName = (item: Json): string => item.get(key)?.string ?? "";
    if (primitive === "resources") return yield* mapInSlices(items, (item) => this.entry(kind, item, ownName(item)));
    // Hidden items are named separately, so that a collision with one never adds a hash to a visible item's name.
    const hidden = yield* mapInSlices(items, (item) => this.hiddenBy(kind, ownName(item), item) !== undefined);
    const entries: Entry[][] = [];
    for (const group of [false, true].map((isHidden) => items.filter((_, index) => hidden[index] === isHidden))) {
      const names = yield* this.namespace.assign(
        yield* mapInSlices(group, (item) => this.named(primitive, ownName(item))),
      );
      entries.push(yield* mapInSlices(group, (item, index) => this.entry(kind, item, names[index] as string)));
    }
    return entries.flat();
  }
}
