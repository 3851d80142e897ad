// A client can limit a server in one place and not in another.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { ConfigError } from "../../config/error.ts";
import { mappingOf } from "../../util/mapping.ts";
import { type ClientFile, projectsIn, readClientFile, serversIn } from "./client-file.ts";
import { type Entry, listOf } from "./dialects.ts";
import { sameFolder } from "./folders.ts";
import { ASKS, type Limit, type LimitQuery, NO_LIMIT } from "./limits/limit.ts";
import { missingProjectRules, type ProjectLimit } from "./project-rules.ts";

type Subject = Omit<LimitQuery, "files">;

/** What projects withhold beyond the user's own settings. */
export interface ProjectLimits {
  limits: ProjectLimit[];
  /** Those that no rule can state, worded as in `Limit`. */
  unportable: string[];
}

/** What holds in the subject's project, or without one, everywhere. `files` are all of one client's. */
export function limitIn(subject: Subject, files: ClientFile[]): Limit {
  try {
    return files[0]?.client.limits?.({ ...subject, files: filesIn(subject.project, files) }) ?? NO_LIMIT;
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return { ...NO_LIMIT, unportable: [`${error.file} (perhaps: it cannot be read)`] };
  }
}

/** The client's files that apply in a project, also those that have not been read yet. */
function filesIn(folder: string | undefined, files: ClientFile[]): ClientFile[] {
  const client = files[0]?.client;
  const unread = (folder ? (client?.projectFiles ?? []).map((name) => join(folder, name)) : []).filter(
    (path) => existsSync(path) && !files.some((file) => file.path === path),
  );
  // These two keep no limits in a project's list of servers.
  const matters = client?.name !== "claude-code" && client?.name !== "cursor";
  return [
    ...files.filter(({ project }) => !project || project === folder),
    ...(matters ? unread.map((path) => readClientFile(path, client)) : []),
  ];
}

/** Every project lies below the home folder or the root, and a window in either has none. */
export function canBeProject(folder: string): boolean {
  return isAbsolute(folder) && dirname(folder) !== folder && !sameFolder(folder, homedir());
}

/** For a project's server, in its project. For one of the user's, in every project that the client knows. */
export function projectLimits(subject: Subject, files: ClientFile[]): ProjectLimits {
  const { server, entry } = subject;
  const found: ProjectLimits = { limits: [], unportable: [] };
  if (entry.disabled === "true") return found;
  const everywhere = limitIn({ server, entry }, files);
  const denied = [...everywhere.denyTools, ...listOf(entry.denyTools)];
  const known = [process.cwd(), ...files.flatMap(projectsIn), ...(everywhere.projects ?? [])];
  for (const project of subject.project ? [subject.project] : new Set(known)) {
    const here = limitIn({ ...subject, project }, files);
    const amended = subject.project ? undefined : amendment(server, project, files);
    const denyTools = here.denyTools.filter((tool) => !denied.includes(tool));
    const asked = (here.askTools ?? []).filter((tool) => !everywhere.askTools?.includes(tool));
    const disabled = (here.disabled && !everywhere.disabled) || amended === true;
    found.unportable.push(
      ...here.unportable.filter((place) => !everywhere.unportable.includes(place) && !place.endsWith(ASKS)),
      ...(typeof amended === "string" ? [amended] : []),
    );
    if (!disabled && denyTools.length + asked.length === 0) continue;
    if (!canBeProject(project)) found.unportable.push(project);
    else found.limits.push({ project, disabled, denyTools, asking: asked.map((tool) => ({ mode: "prompt", tool })) });
  }
  return found;
}

/** The places that withhold more of the gateway's `entry` than it and its rules do. */
export function stricterProjects(server: string, entry: Entry, files: ClientFile[]): string[] {
  const { limits, unportable } = limitsOnEntry(server, entry, files);
  const lacking = limits.filter((limit) => missingProjectRules(entry, [limit]).length > 0);
  return [...new Set([...lacking.map(({ project }) => project), ...unportable])];
}

/** What a client's projects say of an entry of gateway.yaml, which the client itself may no longer list. */
export function limitsOnEntry(name: string, entry: Entry, files: ClientFile[]): ProjectLimits {
  const server = String(entry.prefix || name);
  const scopes = entry.projects ? listOf(entry.projects).filter(canBeProject) : [undefined];
  const found = scopes.map((project) => projectLimits({ server, entry, project }, files));
  // An allow list that has only the gateway on it shuts out every other name, and means none of them.
  const isAimed = ({ project, disabled }: ProjectLimit): boolean =>
    !disabled || !limitIn({ server: "\0", entry: {}, project }, files).disabled;
  return {
    limits: found.flatMap(({ limits }) => limits).filter(isAimed),
    unportable: found.flatMap(({ unportable }) => unportable),
  };
}

/**
 * True if a project's entry switches the user's entry of that name off. Its file, if it is merged into that entry in
 * another way, as in Codex and opencode.
 */
function amendment(server: string, project: string, files: ClientFile[]): true | string | undefined {
  try {
    for (const { file, name, written } of filesIn(project, files).flatMap((one) =>
      one.project ? serversIn(one) : [],
    )) {
      if (name !== server) continue;
      const entry = mappingOf(written);
      const isOff = entry.disabled === "true" || entry.enabled === "false";
      const starts = Object.keys(entry).some((key) => /^command$|url$/i.test(key));
      // Codex refuses an entry with nothing to start once the user's is gone, so the user's has to stay.
      if (!starts && (!isOff || file.client.name === "codex")) return file.path;
      if (isOff) return true;
    }
    return undefined;
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return `${error.file} (perhaps: it cannot be read)`;
  }
}
