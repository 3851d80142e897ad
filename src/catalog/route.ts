import type { ServerConfig } from "../config/types.ts";
import type { Json } from "../json/json.ts";
import type { Changes, Fragment } from "../json/splice.ts";
import type { MirroredArgument } from "../protocol/headers.ts";
import type { ListKind, Primitive } from "../protocol/lists.ts";

/** Where an exposed name or URI leads. */
export interface Route {
  readonly server: ServerConfig;
  readonly primitive: Primitive;
  /** The list that its definition is from. */
  readonly kind: ListKind;
  /** The server's own name, URI or URI template. */
  readonly name: string;
  readonly exposed: string;
  /** As the server lists it. A resource need not be listed. */
  readonly definition: Json | undefined;
  /** The setting that keeps this from every caller, if one does. */
  readonly hiddenBy: string | undefined;
  /** What the server must be sent in place of the exposed name. */
  readonly changes: Changes;
  readonly timeout: number;
  readonly stallTimeout: number;
  readonly mirrored: readonly MirroredArgument[];
}

/** A route and its definition as clients see it. */
export interface Entry {
  readonly route: Route;
  readonly listed: Fragment;
}
