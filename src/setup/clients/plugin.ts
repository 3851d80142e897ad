// A Claude Code plug-in's servers: in its `.mcp.json`, where they may stand at the top, or in its manifest.
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isMapping, mappingOf } from "../../util/mapping.ts";
import { type Entry, mapText } from "./dialects.ts";
import { readData } from "./formats.ts";
import { literal, NotPortable, REFERENCE } from "./references.ts";

const MANIFEST_FOLDER = ".claude-plugin";

export interface Plugin {
  name: string;
  root: string;
}

export function hasServersAtTop(data: unknown): boolean {
  const entries = Object.values(mappingOf(data));
  const isServer = (entry: unknown): boolean => isMapping(entry) && typeof (entry.command ?? entry.url) === "string";
  return entries.length > 0 && entries.every(isServer);
}

export function pluginOf(path: string, data: unknown): Plugin | undefined {
  const root = basename(dirname(path)) === MANIFEST_FOLDER ? dirname(dirname(path)) : dirname(path);
  const manifest = join(root, MANIFEST_FOLDER, "plugin.json");
  if (existsSync(manifest)) return { name: String(mappingOf(readData(manifest).data).name ?? basename(root)), root };
  return hasServersAtTop(data) ? { name: basename(root), root } : undefined;
}

/** Fills in the variables that Claude Code gives to plug-ins alone. */
export function withPluginVariables(entry: Entry, { root }: Plugin): Entry {
  const fill = (reference: string): string => {
    if (reference === "${CLAUDE_PLUGIN_ROOT}") return literal(root);
    if (reference === "${CLAUDE_PROJECT_DIR}") return "${project}";
    if (!/^\$\{(CLAUDE_PLUGIN_|user_config\.)/.test(reference)) return reference;
    throw new NotPortable(`It reads ${reference}, which only Claude Code knows.`);
  };
  return mapText(entry, (text) => text.replace(REFERENCE, fill));
}
