import { existsSync } from "node:fs";
import { join } from "node:path";
import { platformFolders } from "../platform/folders.ts";
import { ConfigError } from "./error.ts";
import { absolutePath } from "./files.ts";

const FILE_NAME = "gateway.yaml";

/** The config's absolute path. A file that was asked for by name is never replaced by another. */
export function locateConfig(flag: string | undefined, options: { workingFolder: boolean }): string {
  const named = flag ?? (process.env.MANIFOLD_CONFIG || undefined);
  if (named !== undefined) {
    const path = absolutePath(named);
    if (existsSync(path)) return path;
    throw ConfigError.about(path, `does not exist. Check ${flag === undefined ? "MANIFOLD_CONFIG" : "the -c option"}.`);
  }
  const places = [userConfig()];
  if (options.workingFolder) places.unshift(absolutePath(FILE_NAME));
  const found = places.find((place) => existsSync(place));
  if (found) return found;
  const skipped = options.workingFolder ? "" : " (this command never looks in the working folder)";
  throw ConfigError.about(
    FILE_NAME,
    `was not found. Looked for ${places.join(" and ")}${skipped}. Run \`manifold init\` to make one, pass -c FILE or set MANIFOLD_CONFIG.`,
  );
}

export function userConfig(): string {
  return join(platformFolders().config, FILE_NAME);
}
