import { absolutePath } from "../../config/files.ts";
import { readRoot } from "../../config/load.ts";
import { SERVER_LISTS } from "../../config/setting.ts";
import { Source } from "../../config/source.ts";
import { lockCommand } from "../../features/lock/command.ts";
import { lockPath, readLock } from "../../features/lock/lock-file.ts";
import { mappingOf } from "../../util/mapping.ts";
import { type Entry, listOf, mapText } from "./dialects.ts";
import { sameFolder } from "./folders.ts";
import { dataOf, textAt } from "./formats.ts";
import { literal, REFERENCE, variableOf } from "./references.ts";

/** gateway.yaml as it is written: only the variables from its env file are filled in. */
export interface GatewayFile {
  source: Source;
  settings: Entry;
  stored: Record<string, string>;
  servers: Map<string, Entry>;
}

export function readGatewayFile(path: string): GatewayFile {
  const source = new Source(textAt(path), path, process.env);
  const root = readRoot(source);
  const { stored } = root;
  if (source.hasProblems) throw source.error();
  // Only what `init` moved there, as SERVER__NAME: a client that reads a variable still reads the same one.
  const fill = (reference: string): string => {
    const value = stored[variableOf(reference) ?? ""];
    return typeof value === "string" && /__/.test(reference) ? literal(value) : reference;
  };
  const settings = mappingOf(dataOf(root));
  const written = [...SERVER_LISTS].flatMap((list) => Object.entries(mappingOf(settings[list])));
  const servers = new Map(
    written.map(([name, entry]) => {
      const filled = mapText(mappingOf(entry), (text) => text.replace(REFERENCE, fill));
      if (filled.projects) filled.projects = listOf(filled.projects).map((one) => absolutePath(one, source.folder));
      return [name, withPolicy(filled, name, settings)];
    }),
  );
  return { source, settings, stored, servers };
}

/** Where each entry of a `GatewayFile` is from, so that whoever compares an entry can take its rules into account. */
const origins = new WeakMap<Entry, { server: string; settings: Entry }>();

export function withPolicy(entry: Entry, server: string, settings: Entry): Entry {
  origins.set(entry, { server, settings });
  return entry;
}

/** The name by which rules know an entry, and the rules of its file. */
export function policyOf(entry: Entry): { server: string; rules: Entry[] } {
  const { server = "", settings } = origins.get(entry) ?? {};
  return { server, rules: [mappingOf(settings?.policy).rules ?? []].flat().map(mappingOf) };
}

export function belongsTo({ projects }: Entry, project: string): boolean {
  return listOf(projects).some((folder) => sameFolder(folder, literal(project)));
}

/** A warning, if there is a lock and it has no pins for some of the servers. */
export function unpinned({ source, servers }: GatewayFile): string[] {
  const path = lockPath(source.path);
  const lock = readLock(path);
  const names = [...servers].flatMap(([name, { disabled }]) =>
    disabled === "true" || lock?.servers.has(name) ? [] : name,
  );
  if (!lock || names.length === 0) return [];
  return [
    `${path} does not pin ${names.join(", ")}. Their tools stay hidden until you run \`${lockCommand(source.path)}\`.`,
  ];
}
