// Turns a client's entry into one for gateway.yaml with the same meaning.
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { stringify } from "yaml";
import { fromClientEntry } from "../../config/client-keys.ts";
import { ConfigError } from "../../config/error.ts";
import { anyGlob } from "../../config/patterns.ts";
import { Source } from "../../config/source.ts";
import { parseConfig } from "../../runtime/config.ts";
import { type Asking, askingIn } from "./approvals.ts";
import type { ClientFile, Listed } from "./client-file.ts";
import { splitCommand } from "./command-line.ts";
import { type Entry, isMapping, listOf, mappingOf, mapText, without } from "./dialects.ts";
import { dataOf, settingOf } from "./formats.ts";
import { limitIn, stricterProjects } from "./places.ts";
import { withPluginVariables } from "./plugin.ts";
import { NotPortable, REFERENCE, translate, variableOf } from "./references.ts";
import { convertSignIn } from "./sign-in.ts";
import { canShare, folderNeeded, resolvedPath, type WorkingFolder, workingFolder } from "./working-folder.ts";

export interface Imported {
  entry: Entry;
  /** Absent for a remote server. */
  folder?: WorkingFolder;
  /** Where its client restricts it in a way that the gateway cannot. */
  limitedIn: string[];
  /** Whether it would run here, while its client waits for the user's consent. */
  unapproved: boolean;
  asking: Asking[];
}

/** Throws `NotPortable` rather than lose part of the entry's meaning. `files` are all of its client's. */
export function importServer(listed: Listed, files: ClientFile[]): Imported {
  const imported = readServer(listed, files);
  if (imported.limitedIn.length) {
    const why = "and the gateway is the same everywhere";
    throw new NotPortable(`It has limits of its own in ${imported.limitedIn.join(", ")}, ${why}.`);
  }
  validate(listed.name, imported.entry);
  return imported;
}

/** The entry in the gateway's words, whether or not the gateway can take it over. */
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
  const limit = limitIn({ server, entry, project, shared: Boolean(file.project) }, files);
  if (limit.disabled) entry.disabled = "true";
  if (limit.denyTools.length) entry.denyTools = [...new Set([...listOf(entry.denyTools), ...limit.denyTools])];
  const limitedIn = [...new Set([...limit.unportable, ...(project ? [] : stricterProjects(server, entry, files))])];
  for (const key of ["env", "headers"]) if (entry[key]) entry[key] = mapText(entry[key], optional);
  if (entry.envFile) entry.envFile = resolvedPath(String(entry.envFile), base);
  const folder = entry.command ? workingFolder(entry, client, project) : undefined;
  if (folder) entry.cwd = folder.cwd;
  const unapproved = Boolean(limit.unapproved) && entry.disabled !== "true";
  return { entry, folder, limitedIn, unapproved, asking: askingIn(written) };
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

/** Whether `existing`, from gateway.yaml, reaches the same server with the same credentials. */
export function sameServer(existing: Entry, { entry, folder }: Imported): boolean {
  const launch = ({ command, args, env, envFile, url, headers, oauth }: Entry): unknown[] =>
    // Each client has a redirect URI of its own for the same OAuth client.
    [command, args, env, envFile, url, headers, without(mappingOf(oauth), ["redirectUri", "callbackPort"])].map(
      (one) => (one && isNonDefault(["", one]) ? mapText(one, optional) : undefined),
    );
  return isDeepStrictEqual(launch(existing), launch(entry)) && canShare(existing.cwd, folder);
}

/** What `existing` needs to serve this client too: the stricter of their tool lists, its folder, and to be on. */
export function missingFrom(existing: Entry, { entry, folder }: Imported): Entry {
  const cwd = folderNeeded(existing.cwd, folder);
  const needed: Entry = cwd ? { cwd } : {};
  const denied = listOf(entry.denyTools).filter((tool) => !listOf(existing.denyTools).includes(tool));
  if (denied.length) needed.denyTools = [...listOf(existing.denyTools), ...denied];
  const allowed = inBoth(listOf(existing.allowTools ?? ["*"]), listOf(entry.allowTools));
  if (entry.allowTools && !isDeepStrictEqual(allowed, existing.allowTools)) needed.allowTools = allowed;
  if (existing.disabled === "true" && entry.disabled !== "true") needed.disabled = "false";
  return needed;
}

/** Either list may hold patterns: `read_*` and `read_file` have `read_file` in common. */
function inBoth(one: string[], other: string[]): string[] {
  const kept = one.filter(anyGlob(other));
  const covered = anyGlob(kept);
  return [...kept, ...other.filter(anyGlob(one)).filter((tool) => !covered(tool))];
}
