// Adds clients' servers to gateway.yaml. What is there already stays, so `init` can be run again.

import { basename, extname } from "node:path";
import { type Document, isScalar, isSeq, parseDocument, type Scalar, type Tags, type YAMLMap } from "yaml";
import { namesSchema } from "../../config/schema/file.ts";
import type { Config } from "../../config/types.ts";
import { advice } from "./advice.ts";
import { missingRules } from "./approvals.ts";
import { type ClientFile, type Listed, otherProjectsIn, serversIn, startsManifold } from "./client-file.ts";
import { type Entry, mappingOf } from "./dialects.ts";
import { type GatewayFile, PROJECTS, unpinned } from "./gateway-file.ts";
import { type Imported, importServer, missingFrom, sameServer, validate } from "./import.ts";
import { NotPortable, variablesIn } from "./references.ts";
import { Vault } from "./vault.ts";
import { bypassed, withheldFrom } from "./withheld.ts";

const OPENING = "# Manifold's servers. `manifold check` validates this file; `manifold doctor` starts each server.\n\n";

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
  yaml?: string;
  secrets: { file: string; lines: string[] };
}

/** `chosen` files are those that the user named, which is consent to their servers. */
export async function gather(
  gateway: GatewayFile,
  files: ClientFile[],
  chosen: boolean,
  shorterPrefix: (prefix: string, taken: string[], names: Config["names"]) => string | undefined,
): Promise<Gathered> {
  const { source, settings, stored, servers } = gateway;
  const document: Document = parseDocument(source.text.trim() ? source.text : `${OPENING}servers:\n`, {
    customTags: numbersAsTyped,
  });
  const before = document.toString();
  const listed = files.flatMap(serversIn).filter(({ name, written }) => !isOwn(name, written));
  // A server that is also in a user's file then merges into that one, and stays independent of any project.
  listed.sort((a, b) => Number(Boolean(a.project)) - Number(Boolean(b.project)));
  const taken = [...Object.keys(stored), ...variablesIn([settings, listed.map(({ written }) => written)])];
  const vault = new Vault(taken);
  const byClient = new Map(files.map(({ client }) => [client, files.filter((file) => file.client === client)]));
  const names = namesSchema.safeParse(settings.names).data ?? namesSchema.parse({});
  const listFor = (name: string): string => (name in mappingOf(settings.mcpServers) ? "mcpServers" : "servers");

  function merge(name: string, existing: Entry, imported: Imported): string[] {
    const { entry } = imported;
    const needed = missingFrom(existing, imported);
    const notes: string[] = [];
    // A server that the user turned off in gateway.yaml stays off.
    if (needed.disabled && name in mappingOf(settings[listFor(name)])) {
      delete needed.disabled;
      notes.push("It is disabled in the gateway, so this client keeps its own.");
    }
    if (needed.disabled) validate(name, { ...existing, ...needed });
    const lacking = ["timeout", "startTimeout"].filter((key) => entry[key] && entry[key] !== existing[key]);
    for (const key of lacking) {
      if (existing[key]) notes.push(`Its ${key} here is ${entry[key]}; the gateway keeps ${existing[key]}.`);
      else needed[key] = entry[key];
    }
    for (const [key, value] of Object.entries(needed)) {
      existing[key] = value;
      document.setIn([listFor(name), name, key], key === "disabled" ? false : value);
    }
    if (needed.disabled || entry.disabled !== existing.disabled)
      notes.push("It is on in one place and off in another.");
    if (needed.cwd) notes.push(`It now has cwd: ${needed.cwd}, so that it runs where this client ran it.`);
    if (needed.allowTools || needed.denyTools) notes.push("Its tool restrictions now apply to every client.");
    return notes;
  }

  function add(name: string, { file, project }: Listed, { entry }: Imported): void {
    const hidden = vault.hide(name, entry);
    const node = document.createNode(entry.disabled === "true" ? { ...hidden, disabled: true } : hidden) as YAMLMap;
    for (const { value } of node.items) if (isSeq(value)) value.flow = true;
    const key = document.createNode(name);
    key.commentBefore = ` From ${file.client.name}`;
    if (!document.get("servers")) document.set("servers", document.createNode({}));
    document.addIn(["servers"], document.createPair(key, node));
    if (project) document.setIn([PROJECTS, name], project);
    servers.set(name, entry);
  }

  function addRules(server: string, { asking }: Imported): string[] {
    const rules = missingRules(settings, server, asking);
    if (rules.length === 0) return [];
    const policy = mappingOf(settings.policy);
    if (!settings.policy) document.set("policy", document.createNode({}));
    if (!policy.rules) document.setIn(["policy", "rules"], document.createNode([]));
    for (const rule of rules) document.addIn(["policy", "rules"], document.createNode(rule));
    settings.policy = { ...policy, rules: [policy.rules ?? [], rules].flat() };
    return [
      `Its approval modes are now confirm rules, for every client: ${rules.flatMap(({ tools }) => tools).join(", ")}.`,
    ];
  }

  const findings = listed.map((one): Finding => {
    const file = one.file.path;
    try {
      const siblings = byClient.get(one.file.client) ?? [];
      const imported = importServer(one, siblings);
      const notes = advice(one, imported);
      const [match, existing] = [...servers].find(([, entry]) => sameServer(entry, imported)) ?? [];
      if (imported.unapproved && !chosen && (!existing || existing.disabled === "true")) {
        const remedy = `Approve it there, or import it with \`manifold init ${file}\`.`;
        throw new NotPortable(`It comes with the project, and is not approved in ${one.file.client.name}. ${remedy}`);
      }
      if (mappingOf(settings.policy).default === "deny" && missingRules(settings, match ?? "", imported.asking).length)
        throw new NotPortable("It asks before calls, and a confirm rule would allow what policy.default denies.");
      if (match && existing) {
        const changes = [...merge(match, existing, imported), ...addRules(match, imported)];
        return { server: match, file, outcome: "merged", notes: changes };
      }
      let server = one.name;
      for (let copy = 2; servers.has(server); copy++) server = `${one.name}-${copy}`;
      if (server !== one.name) notes.push(`A different server has the name ${one.name}.`);
      const prefixes = [...servers].map(([name, { prefix }]) => String(prefix ?? name));
      const prefix = shorterPrefix(server, [...prefixes, ...listed.map(({ name }) => name)], names);
      if (prefix && imported.entry.prefix === undefined) {
        imported.entry.prefix = prefix;
        notes.push(`Its name is long, so its tools get the prefix ${prefix}.`);
      }
      add(server, one, imported);
      return { server, file, outcome: "added", notes: [...notes, ...addRules(server, imported)] };
    } catch (error) {
      if (!(error instanceof NotPortable)) throw error;
      return { server: one.name, file, outcome: "left", notes: [error.message] };
    }
  });

  const envFile = String(settings.envFile ?? `${basename(source.path, extname(source.path))}.env`);
  if (vault.lines.length && !settings.envFile) {
    const key = document.createNode("envFile");
    if (isScalar(key))
      Object.assign(key, { spaceBefore: true, commentBefore: " The secrets. Keep that file private." });
    document.add(document.createPair(key, envFile));
  }
  const changed = document.toString() !== before;
  return {
    findings,
    notes: [
      ...files.flatMap(otherProjectsIn).map((folder) => `${folder} has servers of its own. Run init there for them.`),
      ...[...byClient.values()].flatMap((siblings) => restrictionNotes(gateway, siblings)),
      ...unpinned(gateway),
    ],
    yaml: changed ? document.toString({ lineWidth: 0, flowCollectionPadding: false }) : undefined,
    secrets: { file: source.resolve(envFile), lines: vault.lines },
  };
}

function restrictionNotes(gateway: GatewayFile, files: ClientFile[]): string[] {
  const withheld = withheldFrom(gateway, files);
  const client = files[0]?.client.name;
  const remedy = `\`manifold install ${client}\` leaves it out for that client. Run that again if it is installed.`;
  return [
    ...withheld.map((name) => `${client} restricts ${name} more than the gateway does. ${remedy}`),
    ...bypassed(gateway, files, withheld),
  ];
}

/** `007` is an argument, and must not be written back as `7`. */
function numbersAsTyped(tags: Tags): Tags {
  const stringify = ({ source }: Scalar): string => String(source);
  return tags.map((tag) =>
    typeof tag === "object" && !tag.collection && /int|float/.test(tag.tag) ? { ...tag, stringify } : tag,
  );
}

function isOwn(name: string, written: unknown): boolean {
  return startsManifold(written) || (name === "manifold" && !mappingOf(written).command);
}
