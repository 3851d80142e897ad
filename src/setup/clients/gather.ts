// Adds clients' servers to gateway.yaml. What is there already stays, so `init` can be run again.
import { existsSync } from "node:fs";
import { namesSchema } from "../../config/schema/file.ts";
import type { Config } from "../../config/types.ts";
import { mappingOf } from "../../util/mapping.ts";
import { uncarried } from "../permissions/carry.ts";
import { advice } from "./advice.ts";
import { missingRules } from "./approvals.ts";
import { type ClientFile, type Listed, otherProjectsIn, serversIn, startsManifold } from "./client-file.ts";
import type { Entry } from "./dialects.ts";
import { GatewayDraft } from "./gateway-draft.ts";
import { type GatewayFile, unpinned } from "./gateway-file.ts";
import { type Imported, limitsAsRules, readServer, settingsNeeded, validate } from "./import.ts";
import type { Moved } from "./moved.ts";
import { entryFor, nameFor, prefixOf } from "./placement.ts";
import { canBeProject, limitsOnEntry } from "./places.ts";
import { missingProjectRules } from "./project-rules.ts";
import { NotPortable, variablesIn } from "./references.ts";
import { Vault } from "./vault.ts";
import { bypassed, withheldFrom } from "./withheld.ts";

export interface Finding {
  server: string;
  file: string;
  outcome: "added" | "merged" | "left";
  notes: string[];
}

export interface Gathered {
  findings: Finding[];
  notes: string[];
  /** Absent if nothing changed. */
  yaml?: string | undefined;
  secrets: { file: string; lines: string[] };
}

export interface GatherOptions {
  /** Whether the user named the files, which is consent to their servers. */
  chosen: boolean;
  /** Asked at most once for each of a repository's own files, with all that could be taken from it. */
  consent(file: ClientFile, servers: Map<string, Entry>): Promise<boolean>;
  shorterPrefix(prefix: string, taken: string[], names: Config["names"]): string | undefined;
}

export async function gather(gateway: GatewayFile, files: ClientFile[], options: GatherOptions): Promise<Gathered> {
  const { source, settings, stored, servers } = gateway;
  const draft = new GatewayDraft(gateway);
  const listed = files.flatMap(serversIn).filter(({ name, written }) => !isOwn(name, written));
  // A server that is also in a user's file then merges into that one, and stays independent of any project.
  listed.sort((a, b) => Number(Boolean(a.project)) - Number(Boolean(b.project)));
  const taken = [...Object.keys(stored), ...variablesIn([settings, listed.map(({ written }) => written)])];
  const vault = new Vault(taken);
  const byClient = Map.groupBy(files, ({ client }) => client);
  const names = namesSchema.safeParse(settings.names).data ?? namesSchema.parse({});
  const deniesByDefault = mappingOf(settings.policy).default === "deny";
  const imports = new Map(listed.map((one) => [one, tryImport(one, byClient.get(one.file.client) ?? [])]));
  const answers = new Map<ClientFile, Promise<boolean>>();

  /** A stranger may have written a repository's file. */
  async function requireConsent({ file }: Listed, { unapproved }: Imported): Promise<void> {
    if (options.chosen || !file.project) return;
    const named = `\`manifold init ${file.path}\``;
    if (unapproved)
      throw new NotPortable(`Its folder is not approved in ${file.client.name}. Approve it there, or run ${named}.`);
    const offered = [...imports].flatMap(([one, imported]): [string, Entry][] =>
      one.file === file && !(imported instanceof NotPortable) ? [[one.name, imported.entry]] : [],
    );
    if (!(await answers.getOrInsertComputed(file, () => options.consent(file, new Map(offered)))))
      throw new NotPortable(`It comes with the project. To take it, run \`manifold init --yes\` or ${named}.`);
  }

  async function merge(one: Listed, imported: Imported, [name, existing]: [string, Entry]): Promise<string[]> {
    const { entry } = imported;
    const needed = settingsNeeded(existing, imported);
    const notes: string[] = [];
    // A server that the user turned off in gateway.yaml stays off.
    if (needed.disabled && draft.had(name)) {
      delete needed.disabled;
      notes.push("It is disabled in the gateway, so this client keeps its own.");
    }
    if (needed.disabled) validate(name, { ...existing, ...needed });
    const lacking = ["timeout", "startTimeout"].filter((key) => entry[key] && entry[key] !== existing[key]);
    for (const key of lacking) {
      if (existing[key]) notes.push(`Its ${key} here is ${entry[key]}; the gateway keeps ${existing[key]}.`);
      else needed[key] = entry[key];
    }
    if (Object.keys(needed).length > 0) await requireConsent(one, imported);
    for (const [key, value] of Object.entries(needed)) draft.set(name, key, value);
    if (needed.disabled || entry.disabled !== existing.disabled)
      notes.push("It is on in one place and off in another.");
    if (needed.projects) notes.push(`It is now offered in ${one.project} too.`);
    if (needed.cwd) notes.push(`It now has cwd: ${needed.cwd}, so that it runs where this client ran it.`);
    if (needed.roots) notes.push("It now has roots: client, so that it follows the folders that a client has open.");
    if (needed.allowTools || needed.denyTools) notes.push("Its tool restrictions now apply to every client.");
    return notes;
  }

  function addRules(rules: Entry[]): string[] {
    draft.addRules(rules);
    return rules.map(({ name }) => `New rule, for every client: ${name}.`);
  }

  const rulesFor = ([name, entry]: [string, Entry], imported: Imported): Entry[] => [
    ...missingRules(settings, name, imported.asking),
    ...missingProjectRules(entry, limitsAsRules(entry, imported)),
  ];

  /** Namesakes get the same short prefix. */
  function prefixFor(name: string): string {
    const namesake = servers.get(name);
    if (namesake && options.shorterPrefix(name, [], names)) return prefixOf([name, namesake]);
    const prefixes = [...[...servers].map(prefixOf), ...listed.map((one) => one.name)];
    return options.shorterPrefix(name, prefixes, names) ?? name;
  }

  async function take(one: Listed, imported: Imported): Promise<Omit<Finding, "file">> {
    const { entry } = imported;
    const wanted = String(entry.prefix ?? prefixFor(one.name));
    const match = entryFor(servers, wanted, imported);
    if (deniesByDefault && rulesFor(match ?? ["", entry], imported).some(({ effect }) => effect === "confirm"))
      throw new NotPortable("It asks before calls, and a confirm rule would allow what policy.default denies.");
    if (match) {
      const notes = await merge(one, imported, match);
      return { server: match[0], outcome: "merged", notes: [...notes, ...addRules(rulesFor(match, imported))] };
    }
    if (one.project && !existsSync(one.project)) throw new NotPortable(`Its project, ${one.project}, is gone.`);
    // Claude Code prefers the user's private server for a project to the repository's.
    const hides = ({ name, project, file }: Listed): boolean =>
      name === one.name && project === one.project && file.client === one.file.client && !file.project;
    if (one.file.project && listed.some(hides)) throw new NotPortable("Your own server of that name hides it here.");
    await requireConsent(one, imported);
    const notes = advice(one, imported);
    const { key, prefix = options.shorterPrefix(key, [...servers].map(prefixOf), names) ?? key } = nameFor(
      servers,
      one,
      wanted,
    );
    if (prefix !== key) entry.prefix = prefix;
    if (prefix !== wanted) notes.push(`A different server has the name ${one.name}.`);
    else if (prefix !== key) notes.push(`Its tools get the prefix ${prefix}.`);
    draft.addServer(key, entry, vault.hide(key, entry), `From ${one.file.client.name}`);
    return { server: key, outcome: "added", notes: [...notes, ...addRules(rulesFor([key, entry], imported))] };
  }

  const findings: Finding[] = [];
  const moving: Moved[] = [];
  for (const [one, imported] of imports) {
    const file = one.file.path;
    try {
      if (imported instanceof NotPortable) throw imported;
      const found = await take(one, imported);
      findings.push({ file, ...found });
      moving.push({ listed: one, imported, server: found.server });
    } catch (error) {
      if (!(error instanceof NotPortable)) throw error;
      findings.push({ server: one.name, file, outcome: "left", notes: [error.message] });
    }
  }
  // After `install`, a project may limit a server that only the gateway still lists.
  const added = [...byClient.values()].flatMap((siblings) =>
    [...servers].flatMap(([name, entry]) => {
      const rules = missingProjectRules(entry, limitsOnEntry(name, entry, siblings).limits);
      return addRules(rules.filter(({ effect }) => !deniesByDefault || effect === "deny"));
    }),
  );
  if (vault.lines.length) draft.nameEnvFile();
  return {
    findings,
    notes: [
      ...added,
      ...files.flatMap(otherProjectsIn).map((folder) => `${folder} has servers of its own. Run init there for them.`),
      ...[...byClient.values()].flatMap((siblings) => restrictionNotes(gateway, siblings, moving)),
      ...unpinned(gateway),
    ],
    yaml: draft.text,
    secrets: { file: source.resolve(draft.envFile), lines: vault.lines },
  };
}

/** Refuses the server rather than lose part of its meaning. */
function tryImport(listed: Listed, files: ClientFile[]): Imported | NotPortable {
  try {
    const imported = readServer(listed, files);
    // `install` gives ask rules the new names.
    const places = uncarried(imported.limitedIn, listed.name, files).join(", ");
    if (places) return new NotPortable(`It has limits of its own in ${places}, which the gateway cannot keep.`);
    if (listed.project && !canBeProject(listed.project))
      return new NotPortable(`It belongs to ${listed.project}, which the gateway does not take for a project.`);
    validate(listed.name, imported.entry);
    return imported;
  } catch (error) {
    if (error instanceof NotPortable) return error;
    throw error;
  }
}

function restrictionNotes(gateway: GatewayFile, files: ClientFile[], moving: Moved[]): string[] {
  const withheld = withheldFrom(gateway, files, moving);
  const client = files[0]?.client.name;
  const remedy = `\`manifold install ${client}\` leaves it out for that client. Run that again if it is installed.`;
  return [
    ...withheld.map((name) => `${client} restricts ${name} more than the gateway does. ${remedy}`),
    ...bypassed(gateway, files, withheld),
  ];
}

function isOwn(name: string, written: unknown): boolean {
  return startsManifold(written) || (name === "manifold" && !mappingOf(written).command);
}
