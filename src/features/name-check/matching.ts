import { glob } from "../../config/patterns.ts";
import type { ServerConfig } from "../../config/types.ts";
import { possiblyAmong, surelyAmong } from "../../policy/uris.ts";
import type { ListKind, Primitive } from "../../protocol/lists.ts";
import { rootOf } from "../../protocol/skills.ts";

/** What a server lists, by its own names. A list that is unknown is absent. */
export type Inventory = { [Kind in ListKind]?: readonly { name: string }[] | undefined };

export interface Listed {
  server: ServerConfig;
  inventory?: Inventory;
}

/** Whether a pattern names anything that the server offers. */
export function matchesAny(inventory: Inventory, primitive: Primitive, pattern: string, allows: boolean): boolean {
  const matches = primitive === "resources" ? (allows ? surelyAmong : possiblyAmong)([pattern]) : glob(pattern);
  if (namesIn(inventory, primitive).some(matches)) return true;
  const skillFiles = namesIn(inventory, "skills").map((uri) => `${rootOf(uri)}/{file}`);
  const templates = [...namesIn(inventory, "resourceTemplates"), ...skillFiles];
  return primitive === "resources" && templates.some((name) => mayOverlap(name, pattern));
}

/** A template stands for URIs that are not listed, so only the fixed starts can rule out a match. */
function mayOverlap(template: string, pattern: string): boolean {
  const [one = "", other = ""] = [template, pattern].map((text) => text.replace(/[{*].*/s, "").toLowerCase());
  return other.startsWith(one) || (/[{*]/.test(pattern) && one.startsWith(other));
}

/** What names tools names event types too. */
export function namesIn(inventory: Inventory | undefined, kind: ListKind): string[] {
  const own = inventory?.[kind]?.map(({ name }) => name) ?? [];
  return kind === "tools" ? [...own, ...namesIn(inventory, "events")] : own;
}
