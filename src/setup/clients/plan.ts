import { existsSync, realpathSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { ConfigError } from "../../config/error.ts";
import { missingRules } from "./approvals.ts";
import { type Change, changeOf, entryAt } from "./change.ts";
import { type ClientFile, type Listed, pathsOf, readClientFile, serversIn, startsManifold } from "./client-file.ts";
import { type Entry, mappingOf } from "./dialects.ts";
import { editorFor } from "./formats.ts";
import { type GatewayFile, PROJECTS, unpinned } from "./gateway-file.ts";
import { importServer, missingFrom, sameServer } from "./import.ts";
import { OWN_NAME } from "./limits/limit.ts";
import { checkStarts, neededVariables, ownCommand, ownEntry } from "./own-entry.ts";
import { limitIn } from "./places.ts";
import { NotPortable } from "./references.ts";
import { networkVariables } from "./shell-variables.ts";
import type { Client } from "./table.ts";
import { bypassed, withheldFrom } from "./withheld.ts";

export interface Plan {
  changes: Change[];
  warnings: string[];
  entry?: Entry;
}

/** The entry goes into the user's files, or into the `only` file. Servers that the gateway has are removed from every file read. */
export function planInstall(client: Client, gateway: GatewayFile, only?: string): Plan {
  checkStarts(client, gateway.source.path);
  const existing = client.userFiles.filter((path) => existsSync(path));
  const targets = only ? [only] : existing.length ? existing : client.userFiles.slice(0, 1);
  const read = distinct([...targets, ...pathsOf(client)]).map((path) => readClientFile(path, client));
  if (distinct([gateway.source.path, ...read.map(({ path }) => path)]).length === read.length)
    throw ConfigError.about(gateway.source.path, "is the client's own file, which would lose its servers. Run init.");
  const own = { server: OWN_NAME, entry: ownCommand(gateway), project: read[0]?.project ?? process.cwd() };
  if (limitIn({ ...own, shared: Boolean(read[0]?.project) }, read).disabled) {
    const message = `is left as it is: ${client.name}'s list of allowed or disabled servers shuts out "manifold". Allow it first.`;
    throw ConfigError.about(targets[0] ?? client.name, message);
  }
  const plan: Plan = { changes: [], warnings: [] };
  const withheld = withheldFrom(gateway, read);

  function isInGateway(listed: Listed): boolean {
    if (startsManifold(listed.written)) return false;
    const reason = whyItStays(listed, read, gateway, withheld);
    if (reason) plan.warnings.push(`${listed.name} stays in ${listed.file.path}. ${reason}`);
    return !reason;
  }

  const files = read.filter(({ path }) => !only || path === only);
  const moved = files.flatMap(serversIn).filter(isInGateway);
  const replaced = moved.map(({ written }) => written);
  for (const { path, text, list, project } of files) {
    const removed = moved.filter(({ file }) => file.path === path).map(({ keys }) => keys);
    const additions = [];
    if (targets.includes(path)) {
      const keys = [...list, OWN_NAME];
      const earlier = entryAt(text, path, keys);
      if (earlier && !startsManifold(earlier))
        throw ConfigError.about(path, 'has an entry named "manifold" that is not `manifold stdio`. Rename it.');
      plan.entry = ownEntry(client, gateway, mappingOf(earlier), replaced, withheld);
      if (!isDeepStrictEqual(plan.entry, earlier))
        additions.push({ keys, piece: editorFor(path).render(keys, plan.entry, text) });
    }
    if (!removed.length && !additions.length) continue;
    if (project) plan.warnings.push(`${path} belongs to a project. If it is shared, others get this change too.`);
    plan.changes.push(changeOf(path, text, removed, additions));
  }
  if (plan.changes.length && !files[0]?.project) plan.warnings.push(...madeGlobal(gateway, moved, read));
  if (moved.length) plan.warnings.push("Tools get new names, so the client may ask again about ones that you allowed.");
  for (const name of withheld)
    plan.warnings.push(`${client.name} restricts ${name} more than the gateway does, so its entry leaves ${name} out.`);
  plan.warnings.push(...bypassed(gateway, read, withheld), ...unpinned(gateway));
  const unreachable = client.passes ? [] : neededVariables(gateway);
  if (unreachable.length) {
    const advice = "Put them in the file that the top-level envFile names, or servers start without them.";
    plan.warnings.push(`${client.name} may not pass on these variables: ${unreachable.join(", ")}. ${advice}`);
  }
  const given = mappingOf(plan.entry?.env);
  for (const name of client.passes ? [] : networkVariables(client).names.filter((one) => !given[one])) {
    const advice = `If the gateway needs that proxy, add ${name} to the entry's env yourself.`;
    plan.warnings.push(`${name} holds a password, so it is not written to ${client.name}'s file. ${advice}`);
  }
  return plan;
}

/** People link one file into several places. */
function distinct(paths: string[]): string[] {
  const real = paths.map((path) => (existsSync(path) ? realpathSync(path) : path));
  return paths.filter((_path, at) => real.indexOf(real[at] ?? "") === at);
}

function whyItStays(
  listed: Listed,
  files: ClientFile[],
  { servers, settings }: GatewayFile,
  withheld: string[],
): string | undefined {
  if (listed.file.list.length === 0) return "The file is a plug-in's. Switch the plug-in off instead.";
  try {
    const imported = importServer(listed, files);
    const hidesAnother = files.flatMap(serversIn).some(({ name, project }) => name === listed.name && !project);
    if (listed.project && imported.entry.disabled === "true" && hidesAnother)
      return "It switches your own server of that name off in this project.";
    const matches = [...servers].filter(([, entry]) => sameServer(entry, imported));
    const differences = ([name, entry]: [string, Entry]): string[] => [
      ...Object.keys(missingFrom(entry, imported)),
      ...(missingRules(settings, name, imported.asking).length ? ["its confirm rules"] : []),
    ];
    const [missing] = matches.map(differences).sort();
    if (!missing) return "The gateway has no server that is started the same way.";
    if (missing.length) return `The gateway's copy differs in ${missing.join(" and ")}. \`manifold init\` updates it.`;
    return matches.some(([name]) => withheld.includes(name))
      ? "The gateway's copy is left out for this client."
      : undefined;
  } catch (error) {
    if (error instanceof NotPortable) return error.message;
    throw error;
  }
}

function madeGlobal({ settings, servers }: GatewayFile, moved: Listed[], files: ClientFile[]): string[] {
  const projects = new Map(Object.entries(mappingOf(settings[PROJECTS])).filter(([name]) => servers.has(name)));
  for (const one of moved.filter(({ project }) => project)) {
    // The gateway may have it under another name, and give this one to another project's server.
    const imported = importServer(one, files);
    const [name] = [...servers].find(([, entry]) => sameServer(entry, imported)) ?? [];
    if (name && !projects.has(name) && servers.get(name)?.cwd === imported.entry.cwd) projects.set(name, one.project);
  }
  return [...projects].map(([name, folder]) => `${name} belongs to ${folder}, and will be offered in every project.`);
}
