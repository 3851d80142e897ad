// The `cwd` of an imported server. Without one it would run in the config's folder, beside the secrets.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, win32 } from "node:path";
import { launchProject } from "../../config/project.ts";
import { mappingOf } from "../../util/mapping.ts";
import { type Entry, listOf } from "./dialects.ts";
import { literal, NotPortable } from "./references.ts";
import type { Client } from "./table.ts";

const HOME = "~";
const PROJECT = "${project}";
const PROJECT_OR_HOME = "${project:-~}";

/** `.` or `..` as a path's first step: alone, as an option's value, as a variable's default, or in a Docker mount. */
const RELATIVE = /(?:^|[=,]|:-)(\.\.?(?:[\\/][^,:}]*|(?=$|[,:}])))/;

export interface WorkingFolder {
  /** What a new entry gets. */
  cwd: string;
  /** Other values that do as well, in an entry that is there already. */
  suitable?: unknown[];
  /** The values that such an entry may have if they are replaced. `undefined` stands for the config's folder. */
  replacing?: { from: unknown[]; to: string };
}

const IN_PROJECT = [PROJECT, PROJECT_OR_HOME];
/** For a server that names no relative path, but may still work on the folder that it is started in. */
const PREFERS_PROJECT = { suitable: IN_PROJECT, replacing: { from: [undefined, HOME], to: PROJECT_OR_HOME } };

const withDefault = (cwd: string): WorkingFolder => ({ cwd, replacing: { from: [undefined], to: cwd } });

export function workingFolder(entry: Entry, client: Client, project: string | undefined): WorkingFolder {
  const own = String(entry.cwd ?? "");
  if (isPlaced(own)) return { cwd: own };
  const words = [String(entry.command).replace(/^[^\\/]*$/, ""), ...listOf(entry.args)];
  const values = Object.values(mappingOf(entry.env)).map(String);
  const paths = [...words, ...values].flatMap((word) => RELATIVE.exec(word)?.[1] ?? []);
  if (words[0] && !isPlaced(words[0])) paths.push(words[0]);
  if (project) {
    if (own) return { cwd: resolvedPath(own, project) };
    const relative = [...paths, ...pathsIn(project, words)];
    // A window may be in a folder below the project, where `./run` is missing or is a stranger's program.
    const cwd = relative.every((path) => /^\.[\\/]?$/.test(path)) ? PROJECT : literal(project);
    const suitable = [...IN_PROJECT, literal(project)];
    return { cwd, ...(relative.length === 0 && PREFERS_PROJECT), suitable };
  }
  if (!own) paths.push(...pathsInLaunchProject(words, client));
  if (!own && paths.length === 0) {
    if (client.startsIn === "elsewhere") return { ...withDefault(HOME), suitable: [PROJECT_OR_HOME] };
    return { cwd: PROJECT_OR_HOME, ...PREFERS_PROJECT };
  }
  if (client.startsIn === "elsewhere") {
    const why = `${client.name} does not start servers in a project`;
    throw new NotPortable(`It names a relative path, and ${why}. Write the path in full, and run init again.`);
  }
  const base = client.startsIn === "project or home" && (own ? [own] : paths).every(isInHome) ? HOME : PROJECT;
  const below = own.replace(/^\.([\\/]|$)/, "");
  return below ? { cwd: `${base}/${below}` } : { ...withDefault(base), suitable: base === PROJECT ? IN_PROJECT : [] };
}

/** A bare word, such as `src` or the one in `--root=src`, shows that it is a path only by being there. */
function pathsIn(folder: string, words: string[]): string[] {
  return words
    .map((word) => word.replace(/^-[^=]*=/, ""))
    .filter((word) => word && !isPlaced(word) && existsSync(join(folder, word)));
}

function pathsInLaunchProject(words: string[], { startsIn }: Client): string[] {
  const here = launchProject();
  if (startsIn === "elsewhere" || !("folder" in here)) return [];
  // One that is in the home folder too works wherever such a client starts it.
  return pathsIn(here.folder, words).filter((path) => startsIn === "project" || !isInHome(path));
}

function isInHome(path: string): boolean {
  return /\w/.test(path) && existsSync(join(homedir(), path));
}

/** Whether an entry of gateway.yaml with this `cwd` can serve the client, perhaps after `folderNeeded`. */
export function canShare(cwd: unknown, folder: WorkingFolder | undefined): boolean {
  return cwd === folder?.cwd || [...(folder?.suitable ?? []), ...(folder?.replacing?.from ?? [])].includes(cwd);
}

export function folderNeeded(cwd: unknown, folder: WorkingFolder | undefined): string | undefined {
  return folder?.replacing?.from.includes(cwd) ? folder.replacing.to : undefined;
}

export const needsProject = ({ cwd, projects }: Entry): boolean => !projects && String(cwd).startsWith(PROJECT);

export function resolvedPath(path: string, folder: string): string {
  return isPlaced(path) ? path : join(literal(folder), path);
}

function isPlaced(path: string): boolean {
  return win32.isAbsolute(path) || /^(~|\$\{)/.test(path);
}
