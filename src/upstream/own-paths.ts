import { dirname } from "node:path";
import { userConfig } from "../config/locate.ts";
import type { Config } from "../config/types.ts";
import { foldersAbove, IS_WINDOWS, normalized } from "../policy/paths/spelling.ts";

/** Absolute paths. A file need not exist: creating it would do as much harm. */
export interface OwnPaths {
  /** The config and all that it draws on: env files, keys, plug-ins and the lock. */
  files: readonly string[];
  folders: readonly string[];
  /** The user's config folder, which is among `folders`. */
  configFolder: string;
}

export function ownPathsOf({ files, path, audit }: Config, stateDir: string): OwnPaths {
  // An audit folder that also holds the config is the user's working folder, not the gateway's.
  const logs =
    audit.dir && !foldersAbove(normalized(path, IS_WINDOWS), IS_WINDOWS).includes(normalized(audit.dir, IS_WINDOWS))
      ? [audit.dir]
      : [];
  const configFolder = dirname(userConfig());
  return { files, folders: [stateDir, configFolder, ...logs], configFolder };
}
