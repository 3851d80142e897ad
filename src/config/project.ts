// What `${project}` stands for.
import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, relative, sep } from "node:path";
import { platformFolders } from "../platform/folders.ts";
import { stateDir } from "../state/folder.ts";

/** The folder, or why there is none and what to do about it. */
export type Project = { folder: string } | { missing: string };

const OPEN_ONE = "Start the client in a project's folder, or name a folder in the config in its place.";

/** A remote caller never chooses a folder, and the one that the gateway was started in is not theirs. */
export const NO_PROJECT_WHEN_SERVING: Project = {
  missing: "`manifold serve` has no project. Name a folder in the config in its place.",
};

/** The folder that the gateway was started in, unless it is one that clients use when no project is open. */
export function launchProject(): Project {
  const missing = (where: string): Project => ({ missing: `the gateway was started in ${where}. ${OPEN_ONE}` });
  let folder: string;
  try {
    folder = process.cwd();
  } catch {
    return missing("a folder that is gone");
  }
  const { SystemRoot } = process.env;
  if (dirname(folder) === folder) return missing("the root folder");
  if (SystemRoot && holds(SystemRoot, folder)) return missing("the system's folder");
  if (holds(folder, homedir())) return missing("the home folder, or one above it");
  if ([platformFolders().config, stateDir()].some((own) => holds(own, folder))) return missing("its own folder");
  return { folder };
}

/** Whether `inner` is `outer` or lies in it, once links are followed. */
function holds(outer: string, inner: string): boolean {
  try {
    const path = relative(realpathSync.native(outer), realpathSync.native(inner));
    return path.split(sep)[0] !== ".." && !isAbsolute(path);
  } catch {
    return false;
  }
}
