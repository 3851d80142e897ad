import type * as z from "zod";
import { fromClientEntry, workspaceFolder } from "./client-keys.ts";
import { launchOf, secretsOf } from "./launch.ts";
import { isLeftOut } from "./left-out.ts";
import type { ServerDefaults, ServerEntry } from "./schema/server.ts";
import { duration, flag } from "./schema/values.ts";
import { Section } from "./section.ts";
import { addEntry, type Mapping, type Path, SERVER_LISTS, type Setting } from "./setting.ts";
import type { Source } from "./source.ts";
import type { ServerConfig, StdioLaunch } from "./types.ts";

const TIMEOUT = duration.parse("1h");
const STALL_TIMEOUT = duration.parse("5m");
const START_TIMEOUT = duration.parse("60s");

const RESTRICTIONS = [
  "readOnly",
  ...["Tools", "Prompts", "Resources"].flatMap((kind) => [`allow${kind}`, `deny${kind}`]),
];

/**
 * The enabled servers, in file order. Each is checked alone, so that one's mistake hides none of another's. Unless
 * `strict`, a value that cannot be resolved only keeps its server down.
 */
export function readServers(
  source: Source,
  file: Mapping,
  defaults: ServerDefaults,
  schema: z.ZodType<ServerEntry>,
  inheritedKeys: string[],
  strict: boolean,
): ServerConfig[] {
  const servers: ServerConfig[] = [];
  const seen: Mapping = new Map();
  for (const [list, { value }] of file) {
    if (!SERVER_LISTS.has(list) || !(value instanceof Map)) continue;
    // VS Code's mcp.json lists its servers under `servers`.
    const fromClient = list === "mcpServers" || source.isJson;
    for (const [name, written] of value) {
      addEntry(source, seen, name, written);
      source.serverNames.push(name);
      const path: [string, string] = [list, name];
      const setting = fromClient ? fromClientEntry(source, written, path) : written;
      if (isLeftOut(name, source.env)) continue;
      const unresolved = new Map<string, number>();
      source.unresolved = unresolved;
      const found = readEntry(source, setting, path, schema, fromClient ? workspaceFolder(source) : source.folder);
      // The gateway is no use without a required server, so at a reload it keeps the settings that worked.
      const isFatal = unresolved.size > 0 && (strict || !found || flagOf(source, setting, path, "required") !== false);
      source.unresolved = undefined;
      if (isFatal) for (const [message, offset] of unresolved) source.report(offset, message);
      if (!found) continue;
      const { entry, launch, secrets } = found;
      const inherited = Object.entries({ ...defaults, ...entry }).filter(([key]) => inheritedKeys.includes(key));
      servers.push({
        ...Object.fromEntries(inherited),
        name,
        launch,
        secrets,
        ...settingsOf(source, name, entry, defaults),
        // An attempt to start is what gets it logged, and shown as down.
        ...(unresolved.size > 0 && { launch: unresolvedLaunch(source, [...unresolved.keys()]), start: "eager" }),
      });
    }
  }
  return servers;
}

/** Nothing for a server that is disabled or faulty. If some values cannot be resolved, it has the others. */
function readEntry(
  source: Source,
  setting: Setting,
  path: [list: string, name: string],
  schema: z.ZodType<ServerEntry>,
  folder: string,
): (Pick<ServerConfig, "launch" | "secrets"> & { entry: ServerEntry }) | undefined {
  // Read ahead of the rest, whose variables and files need not exist if the server is disabled.
  if (flagOf(source, setting, path, "disabled")) return undefined;
  const section = new Section(source, setting, path);
  if (!/^\P{Cc}+$/u.test(path[1])) section.report([], "needs a name that is not empty and has no control characters.");
  const entry = section.parse(schema) ?? (source.unresolved?.size ? resolvedPart(section, setting, schema) : undefined);
  const launch = entry && launchOf(section, entry, folder);
  return launch && { entry, launch, secrets: secretsOf(section, launch) };
}

/** The stand-ins are never used to connect. They let the rest be checked, and its secrets be found. */
function resolvedPart(section: Section, { value }: Setting, schema: z.ZodType<ServerEntry>): ServerEntry | undefined {
  const entry = section.parseResolved(schema);
  if (!entry || !(value instanceof Map)) return undefined;
  const standIns = {
    ...(value.has("command") && { command: "" }),
    ...((value.has("url") || value.has("openapi")) && { url: "http://invalid" }),
  };
  // A server that goes down at a reload keeps its lists, and half a restriction would show more of them.
  const inDoubt = RESTRICTIONS.some((key) => section.unresolvedKeys.has(key));
  return { ...standIns, ...entry, ...(inDoubt && { allowTools: [], allowPrompts: [], allowResources: [] }) };
}

/** It holds none of the settings, so nothing can start or reach the server with only a part of them. */
function unresolvedLaunch({ folder }: Source, reasons: string[]): StdioLaunch {
  return { kind: "stdio", command: "", args: [], cwd: folder, env: {}, unresolved: reasons.join(" ") };
}

/** Undefined if the flag is written but cannot be read. */
function flagOf(source: Source, { value }: Setting, path: Path, key: string): boolean | undefined {
  const setting = value instanceof Map && value.get(key);
  return setting ? new Section(source, setting, [...path, key]).parse(flag) : false;
}

function settingsOf(
  source: Source,
  name: string,
  entry: ServerEntry,
  defaults: ServerDefaults,
): Omit<ServerConfig, "name" | "launch" | "secrets"> {
  const inherited = { ...defaults, ...entry };
  return {
    prefix: entry.prefix ?? name,
    description: entry.description,
    allowTools: entry.allowTools,
    denyTools: [...(defaults.denyTools ?? []), ...(entry.denyTools ?? [])],
    readOnly: entry.readOnly,
    allowResources: entry.allowResources,
    denyResources: entry.denyResources ?? [],
    allowPrompts: entry.allowPrompts,
    denyPrompts: entry.denyPrompts ?? [],
    tools: new Map(Object.entries(entry.tools)),
    timeout: inherited.timeout ?? TIMEOUT,
    stallTimeout: inherited.stallTimeout ?? STALL_TIMEOUT,
    startTimeout: inherited.startTimeout ?? START_TIMEOUT,
    protocol: inherited.protocol ?? "auto",
    start: inherited.start ?? "auto",
    isolation: inherited.isolation ?? "caller",
    roots: Array.isArray(entry.roots) ? entry.roots.map((root) => source.resolve(root)) : entry.roots,
    projects: entry.projects?.map((folder) => source.resolve(folder)),
    required: entry.required,
  };
}
