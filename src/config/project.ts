// What `${project}` stands for, and which servers belong to a project.
import { realpathSync, statSync } from "node:fs";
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

export function folderOf(project: Project | undefined): string | undefined {
  return project && "folder" in project ? project.folder : undefined;
}

/** The folder that the gateway was started in. */
export function launchProject(): Project {
  return projectIn(".", "the gateway was started in");
}

/** The folder, unless it is one that clients use when no project is open. `subject` begins the reason why not. */
export function projectIn(path: string, subject: string): Project {
  const missing = (where: string): Project => ({ missing: `${subject} ${where}. ${OPEN_ONE}` });
  const folder = realFolder(path);
  if (!folder) return missing("a folder that does not exist");
  const { SystemRoot } = process.env;
  if (dirname(folder) === folder) return missing("the root folder");
  if (SystemRoot && holds(SystemRoot, folder)) return missing("the system's folder");
  if (holds(folder, homedir())) return missing("the home folder, or one above it");
  if ([platformFolders().config, stateDir()].some((own) => holds(own, folder))) return missing("its own folder");
  return { folder };
}

interface Placed {
  readonly config: { readonly prefix: string; readonly projects?: readonly string[] | undefined };
}

/** The servers that a window is offered. Of those with one prefix, the ones with the nearest folder hide the others. */
export function offeredIn<S extends Placed>(servers: readonly S[], project: string | undefined): readonly S[] {
  if (!servers.some(({ config }) => config.projects)) return servers;
  const ranked = servers.flatMap((server) => {
    const rank = nearness(server.config.projects, project);
    return rank < 0 ? [] : { server, rank, prefix: server.config.prefix };
  });
  return ranked
    .filter(({ rank, prefix }) => prefix === "" || !ranked.some((each) => each.prefix === prefix && each.rank > rank))
    .map(({ server }) => server);
}

/** 0 for a server of all projects, and less for one of other projects. More, the nearer its folder is. */
export function nearness(folders: readonly string[] | undefined, project: string | undefined): number {
  if (!folders) return 0;
  const around = folders.filter((folder) => project && holds(folder, project));
  return Math.max(-1, ...around.map((folder) => realFolder(folder)?.length ?? -1));
}

function realFolder(path: string): string | undefined {
  try {
    return statSync(path).isDirectory() ? realpathSync.native(path === "." ? process.cwd() : path) : undefined;
  } catch {
    return undefined;
  }
}

/** Whether `inner` is `outer` or lies in it, once links are followed. */
function holds(outer: string, inner: string): boolean {
  const [from, to] = [realFolder(outer), realFolder(inner)];
  const path = from && to && relative(from, to);
  return path !== undefined && path.split(sep)[0] !== ".." && !isAbsolute(path);
}
