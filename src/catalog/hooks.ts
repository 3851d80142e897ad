import type { ServerConfig } from "../config/types.ts";
import type { Json } from "../json/json.ts";
import type { ListKind } from "../protocol/lists.ts";

/** How a feature shapes the catalog. It is the same for every caller. */
export interface CatalogHooks {
  /** The names of its built-in tools. No server's tool gets one of them, at any address. */
  reservedNames?: readonly string[];
  /** The reason, for the audit log, to keep an item of a list from every caller. */
  hidesItem?(server: ServerConfig, kind: ListKind, definition: Json): string | undefined;
  /** A tool, prompt, resource or template as clients, or scripts, see it. The member that names it is set afterwards. */
  shownDefinition?(definition: Json, server: ServerConfig, kind: ListKind, forScripts?: boolean): Json;
  shownInstructions?(text: string): string;
  hidesInstructions?(server: ServerConfig, text: string): boolean;
}
