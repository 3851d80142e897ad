import { arrayInSlices } from "../json/items.ts";
import type { Json } from "../json/json.ts";
import type { Sliced } from "../json/pieces.ts";
import { amend, type Fragment } from "../json/splice.ts";
import type { ListKind } from "../protocol/lists.ts";
import type { Apps } from "./apps.ts";
import type { Entry, Route } from "./route.ts";
import { SkillFolders } from "./skill-folders.ts";

/** One merged list, and the routes to what is in it. */
export class Table {
  private serialized: Json | undefined;
  private folders: SkillFolders | undefined;
  readonly kind: ListKind;
  /** What is listed, in order. */
  readonly entries: readonly Entry[];
  /** By exposed name. Hidden routes are here too, so that a refusal can be audited with its reason. */
  readonly routes: ReadonlyMap<string, Route>;
  readonly apps: Apps;

  constructor(kind: ListKind, entries: readonly Entry[], routes: ReadonlyMap<string, Route>, apps: Apps) {
    this.kind = kind;
    this.entries = entries;
    this.routes = routes;
    this.apps = apps;
  }

  /** For a table of skills. */
  get skillFolders(): SkillFolders {
    this.folders ??= new SkillFolders(this.entries);
    return this.folders;
  }

  /** The result of the list request, serialized once. */
  *result(): Sliced<Json> {
    this.serialized ??= yield* listOf(
      this.kind,
      this.entries.map(({ listed }) => listed),
    );
    return this.serialized;
  }
}

export function* listOf(kind: ListKind, items: readonly Fragment[]): Sliced<Json> {
  return amend(undefined, { [kind]: yield* arrayInSlices(items) });
}
