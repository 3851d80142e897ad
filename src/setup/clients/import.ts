// Turns a client's entry into one for gateway.yaml with the same meaning.
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { stringify } from "yaml";
import { fromClientEntry } from "../../config/client-keys.ts";
import { ConfigError } from "../../config/error.ts";
import { anyGlob } from "../../config/patterns.ts";
import { isLoopback } from "../../config/schema/values.ts";
import { Source } from "../../config/source.ts";
import { parseConfig } from "../../runtime/config.ts";
import { isMapping, mappingOf } from "../../util/mapping.ts";
import { type Asking, askingIn } from "./approvals.ts";
import type { ClientFile, Listed } from "./client-file.ts";
import { splitCommand } from "./command-line.ts";
import { type Entry, listOf, mapText, without } from "./dialects.ts";
import { dataOf, settingOf } from "./formats.ts";
import { belongsTo } from "./gateway-file.ts";
import { handshakeOf } from "./handshakes.ts";
import { limitIn, projectLimits } from "./places.ts";
import { withPluginVariables } from "./plugin.ts";
import { missingProjectRules, type ProjectLimit } from "./project-rules.ts";
import { literal, NotPortable, REFERENCE, translate, variableOf } from "./references.ts";
import { convertSignIn } from "./sign-in.ts";
import { canShare, folderNeeded, resolvedPath, type WorkingFolder, workingFolder } from "./working-folder.ts";

export interface Imported {
  entry: Entry;
  /** Absent for a remote server. */
  folder?: WorkingFolder;
  /** Where its client restricts it in a way that the gateway cannot. */
  limitedIn: string[];
  /** Whether the user has told its client not to trust its folder. */
  unapproved: boolean;
  /** In every project. */
  asking: Asking[];
  /** The folder that it belongs to, unless it is the user's. */
  project?: string | undefined;
  projectLimits: ProjectLimit[];
}

/** The entry in the gateway's words, whether or not the gateway can take it over. `files` are all of its client's. */
export function readServer({ file, name, written, project }: Listed, files: ClientFile[]): Imported {
  const { client, path, plugin } = file;
  if (!isMapping(written)) throw new NotPortable("It is not a mapping of settings.");
  const base = project ?? dirname(path);
  const split = client.commandLines ? splitCommand(written, base) : written;
  const translated = mapText(split, (text) => translate(text, client.variables, base, project));
  const source = new Source("", path, {});
  const filled = plugin ? withPluginVariables(translated, plugin) : translated;
  const restated = convertSignIn(client.convert?.(filled, mappingOf(file.data)) ?? filled, client.redirectUri);
  const converted = fromClientEntry(source, settingOf(restated), [name]);
  if (source.hasProblems) throw notPortable(source.error());
  const entry = Object.fromEntries(Object.entries(mappingOf(dataOf(converted))).filter(isNonDefault));
  // `validate` would pass one that is disabled.
  if (!entry.command && !entry.url) throw new NotPortable("It has no command or url of its own.");

  // The name by which the client's rules know it.
  const server = plugin ? `plugin:${plugin.name}:${name}` : name;
  const subject = { server, entry, project, shared: Boolean(file.project) };
  const limit = limitIn(subject, files);
  // A project's limits become rules, so that its server can share an entry with another project's.
  const everywhere = project ? limitIn({ server, entry }, files) : limit;
  if (limit.disabled) entry.disabled = "true";
  const denied = [...new Set([...listOf(entry.denyTools), ...everywhere.denyTools])];
  if (denied.length) entry.denyTools = denied;
  const { limits, unportable } = projectLimits(subject, files);
  const general = limit.unportable.filter((place) => everywhere.unportable.includes(place));
  const limitedIn = [...new Set([...general, ...unportable])];
  for (const key of ["env", "headers"]) if (entry[key]) entry[key] = mapText(entry[key], optional);
  if (entry.envFile) entry.envFile = resolvedPath(String(entry.envFile), base);
  const folder = entry.command ? workingFolder(entry, client, project) : undefined;
  if (folder) entry.cwd = folder.cwd;
  if (project) entry.projects = [literal(project)];
  // A server on another machine has no use for the client's folders.
  const isLocal = entry.command || isLoopback(URL.parse(String(entry.url))?.hostname ?? "");
  if (isLocal && handshakeOf(client.name).declared.roots) entry.roots ??= "client";
  const asking = askingIn(written);
  if (project) limits.push({ project, disabled: false, denyTools: [], asking });
  const unapproved = Boolean(limit.unapproved) && entry.disabled !== "true";
  return { entry, folder, limitedIn, unapproved, asking: project ? [] : asking, project, projectLimits: limits };
}

function isNonDefault([key, value]: [string, unknown]): boolean {
  if (key === "allowTools") return true;
  if (value === null || (key === "type" && value === "stdio") || (key === "disabled" && value === "false"))
    return false;
  return typeof value !== "object" || Object.keys(value).length > 0;
}

/** One server's missing token must not stop the rest. Elsewhere a gap could widen a path, so it stays an error. */
function optional(text: string): string {
  return text.replace(REFERENCE, (found) =>
    found === `\${${variableOf(found)}}` ? `${found.slice(0, -1)}:-}` : found,
  );
}

/** Uses the config loader, so that one entry can never make the whole of gateway.yaml invalid. */
export function validate(name: string, entry: Entry): void {
  try {
    parseConfig(stringify({ servers: { [name]: entry } }), "gateway.yaml");
  } catch (error) {
    throw error instanceof ConfigError ? notPortable(error) : error;
  }
}

function notPortable({ problems }: ConfigError): NotPortable {
  return new NotPortable(problems.map(({ message, fault }) => fault ?? message).join(" "));
}

/** Whether `existing`, from gateway.yaml, is the same server, and is offered wherever the client offers this one. */
export function sameServer(existing: Entry, { entry, folder, project }: Imported): boolean {
  const isOffered = !existing.projects || (project !== undefined && belongsTo(existing, project));
  return isOffered && sameLaunch(existing, entry) && canShare(existing.cwd, folder);
}

/** Whether both reach the same server with the same credentials. */
export function sameLaunch(existing: Entry, entry: Entry): boolean {
  const launch = ({ command, args, env, envFile, url, headers, oauth }: Entry): unknown[] =>
    // Each client has a redirect URI of its own for the same OAuth client.
    [command, args, env, envFile, url, headers, without(mappingOf(oauth), ["redirectUri", "callbackPort"])].map(
      (one) => (one && isNonDefault(["", one]) ? mapText(one, optional) : undefined),
    );
  return isDeepStrictEqual(launch(existing), launch(entry));
}

/** What `existing` lacks to serve this client too. The tools of any project rules that it lacks count as `denyTools`. */
export function missingFrom(existing: Entry, imported: Imported): Entry {
  const denyTools = missingProjectRules(existing, limitsAsRules(existing, imported)).flatMap(({ tools }) => tools);
  // An entry that is written without roots still counts as the same server.
  return { ...(denyTools.length > 0 && { denyTools }), ...without(settingsNeeded(existing, imported), ["roots"]) };
}

/** Whether `existing` serves more than the one project that the imported server belongs to. */
function servesOthers(existing: Entry, { project }: Imported): boolean {
  return project !== undefined && !(listOf(existing.projects).length === 1 && belongsTo(existing, project));
}

/** The limits that cannot go into `existing` itself, where they would hold for other projects. */
export function limitsAsRules(existing: Entry, imported: Imported): ProjectLimit[] {
  const { entry, project, projectLimits } = imported;
  if (!project || !servesOthers(existing, imported)) return projectLimits;
  const { allowTools } = stricterTools(existing, entry);
  const denyTools = listOf(entry.denyTools).filter((tool) => !listOf(existing.denyTools).includes(tool));
  const disabled = entry.disabled === "true" && existing.disabled !== "true";
  return [
    ...projectLimits,
    { project, disabled, denyTools, allowTools: allowTools && listOf(entry.allowTools), asking: [] },
  ];
}

/** The settings that `existing` needs: the stricter of their tool lists, the project, its folder, roots, and to be on. */
export function settingsNeeded(existing: Entry, imported: Imported): Entry {
  const { entry, folder, project } = imported;
  const cwd = folderNeeded(existing.cwd, folder);
  const needed: Entry = cwd ? { cwd } : {};
  if (entry.roots && !existing.roots) needed.roots = entry.roots;
  if (project && existing.projects && !belongsTo(existing, project))
    needed.projects = [...listOf(existing.projects), literal(project)];
  if (existing.disabled === "true" && entry.disabled !== "true") needed.disabled = "false";
  return servesOthers(existing, imported) ? needed : { ...needed, ...stricterTools(existing, entry) };
}

function stricterTools(existing: Entry, entry: Entry): { allowTools?: string[]; denyTools?: string[] } {
  const needed: { allowTools?: string[]; denyTools?: string[] } = {};
  const denied = listOf(entry.denyTools).filter((tool) => !listOf(existing.denyTools).includes(tool));
  if (denied.length) needed.denyTools = [...listOf(existing.denyTools), ...denied];
  const allowed = inBoth(listOf(existing.allowTools ?? ["*"]), listOf(entry.allowTools));
  if (entry.allowTools && !isDeepStrictEqual(allowed, existing.allowTools)) needed.allowTools = allowed;
  return needed;
}

/** Either list may hold patterns: `read_*` and `read_file` have `read_file` in common. */
function inBoth(one: string[], other: string[]): string[] {
  const kept = one.filter(anyGlob(other));
  const covered = anyGlob(kept);
  return [...kept, ...other.filter(anyGlob(one)).filter((tool) => !covered(tool))];
}
