import type { AuthConfig, Limits } from "../../config/types.ts";
import type { Json } from "../../json/json.ts";
import type { Lifetime } from "../lifetime.ts";
import type { Accounts } from "../oauth/links/accounts.ts";
import type { OwnPaths } from "../own-paths.ts";
import type { Closable } from "../transport.ts";
import type { EarlyStarts } from "./early-starts.ts";
import type { Instance } from "./instance.ts";
import type { ProjectSource } from "./instance-launch.ts";
import type { Mode } from "./mode.ts";

/** What all servers share. */
export interface PoolContext {
  limits: Limits;
  auth: AuthConfig;
  redactor?: {
    message(params: Json): Json;
    prepare(params: Json): Promise<unknown> | undefined;
    scrub(text: string): string;
  };
  readonly onListFetched?: (() => void) | undefined;
  readonly mode: Mode;
  readonly window: ProjectSource;
  readonly stateDir: string;
  readonly accounts: Accounts;
  readonly ancestors: string;
  ownPaths: OwnPaths;
  readonly cacheDir: string;
  /** The instances that have a child process. */
  readonly processes: Set<Instance>;
  readonly links: Set<Closable>;
  readonly earlyStarts: EarlyStarts;
  readonly lifetime: Lifetime;
}
