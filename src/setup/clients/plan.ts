import { existsSync, realpathSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { checkProfile } from "../../catalog/profile.ts";
import { ConfigError } from "../../config/error.ts";
import type { Config } from "../../config/types.ts";
import { mappingOf } from "../../util/mapping.ts";
import { carriedRules, carriesAllowed, type Renamed, withAllowed } from "../permissions/carry.ts";
import { NewNames } from "../permissions/new-names.ts";
import { type Change, changeOf, entryAt, withRules } from "./change.ts";
import { type ClientFile, pathsOf, readClientFile, serversIn, startsManifold } from "./client-file.ts";
import type { Entry } from "./dialects.ts";
import { editorFor, textAt } from "./formats.ts";
import { type GatewayFile, unpinned } from "./gateway-file.ts";
import { OWN_NAME } from "./limits/limit.ts";
import { isSearching, type Moved } from "./moved.ts";
import { checkStarts, neededVariables, ownCommand, ownEntry, profileOf } from "./own-entry.ts";
import { limitIn } from "./places.ts";
import { replacementOf } from "./replacement.ts";
import { networkVariables } from "./shell-variables.ts";
import type { Client } from "./table.ts";
import { bypassed, withheldFrom } from "./withheld.ts";

export interface Plan {
  changes: Change[];
  warnings: string[];
  entry?: Entry;
}

export interface InstallPlan extends Plan {
  entry: Entry;
  moved: Moved[];
  config: Config;
  profile: string | undefined;
  /** The folder that the client is taken to have open. */
  project: string;
}

export interface InstallChoices {
  /** The one file to change. */
  only?: string | undefined;
  profile?: string | undefined;
  /** By server, the exposed name of each tool, once the servers have been listed. */
  names?: ReadonlyMap<string, ReadonlyMap<string, string>>;
}

/** The client's files, and the paths of those that get the entry: the user's, or the `only` file. */
export function filesOf(client: Client, only?: string): { read: ClientFile[]; targets: string[] } {
  const existing = client.userFiles.filter((path) => existsSync(path));
  const targets = only ? [only] : existing.length ? existing : client.userFiles.slice(0, 1);
  return { targets, read: distinct([...targets, ...pathsOf(client)]).map((path) => readClientFile(path, client)) };
}

export function checkAllowed(client: Client, server: string, entry: Entry, read: ClientFile[]): void {
  const { project, path = client.name } = read[0] ?? {};
  if (!limitIn({ server, entry, project: project ?? process.cwd(), shared: Boolean(project) }, read).disabled) return;
  const message = `is left as it is: ${client.name}'s list of allowed or disabled servers shuts out "${server}". Allow it first.`;
  throw ConfigError.about(path, message);
}

/** Servers that the gateway has are removed from every file read. */
export function planInstall(client: Client, gateway: GatewayFile, choices: InstallChoices = {}): InstallPlan {
  const { only } = choices;
  const config = checkStarts(client, gateway.source.path);
  const { read, targets } = filesOf(client, only);
  if (distinct([gateway.source.path, ...read.map(({ path }) => path)]).length === read.length)
    throw ConfigError.about(gateway.source.path, "is the client's own file, which would lose its servers. Run init.");
  checkAllowed(client, OWN_NAME, ownCommand(gateway), read);
  const files = read.filter(({ path }) => !only || path === only);
  const [first] = files as [ClientFile];
  const earlierIn = ({ text, path, list }: ClientFile): unknown => entryAt(text, path, [...list, OWN_NAME]);
  const profile = choices.profile ?? profileOf(mappingOf(earlierIn(first)));
  checkProfile(profile, config);
  const project = first.project ?? process.cwd();
  const plan: InstallPlan = { changes: [], warnings: [], entry: {}, moved: [], config, profile, project };

  // Under search, the client sees one tool's name for every call, so its rules cannot follow the tools.
  const carries = !isSearching(config, profile);
  const theirs = files.flatMap(serversIn).filter(({ written }) => !startsManifold(written));
  const verdicts = theirs.map((listed) => replacementOf(listed, { files: read, gateway, config, carries, only }));
  const candidates = verdicts.filter((verdict) => typeof verdict !== "string");
  const withheld = withheldFrom(gateway, read, candidates);
  for (const [at, verdict] of verdicts.entries()) {
    const reason = typeof verdict === "string" ? verdict : "The gateway's copy is left out for this client.";
    if (typeof verdict !== "string" && !withheld.includes(verdict.server)) plan.moved.push(verdict);
    else plan.warnings.push(`${theirs[at]?.name} stays in ${theirs[at]?.file.path}. ${reason}`);
  }

  const { moved } = plan;
  const replaced = moved.map(({ listed }) => listed.written);
  const renamed = moved.flatMap(({ listed, imported: { limitedIn }, server: name }): Renamed[] => {
    const server = config.servers.find((each) => each.name === name);
    if (!server) return [];
    const confined = !listed.project || server.projects !== undefined || first.project !== undefined;
    if (!confined) plan.warnings.push(`${name} belongs to ${listed.project}, and will be offered in every project.`);
    const names = new NewNames(server, config, choices.names?.get(name));
    return carries ? [{ listed, limitedIn, names, confined, prefix: server.prefix }] : [];
  });
  const changes = files.map((file) => {
    const { path, text, list } = file;
    const removed = moved.filter(({ listed }) => listed.file === file).map(({ listed }) => listed.keys);
    if (!targets.includes(path)) return changeOf(path, text, removed, []);
    const keys = [...list, OWN_NAME];
    const earlier = removed.some((one) => isDeepStrictEqual(one, keys)) ? undefined : earlierIn(file);
    if (earlier && !startsManifold(earlier))
      throw ConfigError.about(path, 'has an entry named "manifold" that is not `manifold stdio`. Rename it.');
    const entry = withAllowed(ownEntry(client, gateway, mappingOf(earlier), replaced, { withheld, profile }), renamed);
    if (file === first) plan.entry = entry;
    const piece = editorFor(path).render(keys, entry, text);
    return changeOf(path, text, removed, isDeepStrictEqual(entry, earlier) ? [] : [{ keys, piece }]);
  });
  // Rules are written first, so that no tool is ever offered without them.
  const rules = carriedRules(renamed, read, only);
  const ruleFiles = distinct([...files.map(({ path }) => path), ...rules.keys()]).slice(files.length);
  plan.changes = [
    ...ruleFiles.filter((path) => rules.get(path)?.length).map((path) => changeOf(path, textAt(path), [], [])),
    ...changes,
  ]
    .map((change) => withRules(change, rules.get(change.path) ?? []))
    .filter(({ before, after }) => before !== after);

  for (const { path } of files.filter((file) => file.project && plan.changes.some(({ path }) => path === file.path)))
    plan.warnings.push(`${path} belongs to a project. If it is shared, others get this change too.`);
  if (moved.length && !(carries && carriesAllowed(client.name)))
    plan.warnings.push("Tools get new names, so the client may ask again about ones that you allowed.");
  for (const name of withheld)
    plan.warnings.push(`${client.name} restricts ${name} more than the gateway does, so its entry leaves ${name} out.`);
  plan.warnings.push(...bypassed(gateway, read, withheld, carries), ...unpinned(gateway));
  plan.warnings.push(...unpassedVariables(client, gateway, plan.entry));
  return plan;
}

function unpassedVariables(client: Client, gateway: GatewayFile, entry: Entry): string[] {
  const warnings: string[] = [];
  const unreachable = client.passes ? [] : neededVariables(gateway);
  if (unreachable.length) {
    const advice = "Put them in the file that the top-level envFile names, or servers start without them.";
    warnings.push(`${client.name} may not pass on these variables: ${unreachable.join(", ")}. ${advice}`);
  }
  const given = mappingOf(entry.env);
  for (const name of client.passes ? [] : networkVariables(client).names.filter((one) => !given[one])) {
    const advice = `If the gateway needs that proxy, add ${name} to the entry's env yourself.`;
    warnings.push(`${name} holds a password, so it is not written to ${client.name}'s file. ${advice}`);
  }
  return warnings;
}

/** People link one file into several places. */
function distinct(paths: string[]): string[] {
  const real = paths.map((path) => (existsSync(path) ? realpathSync(path) : path));
  return paths.filter((_path, at) => real.indexOf(real[at] ?? "") === at);
}
