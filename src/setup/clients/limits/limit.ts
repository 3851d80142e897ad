// Restrictions that clients keep outside a server's entry. Tools get new names behind the gateway, so these would lapse.
import { existsSync } from "node:fs";
import { readText } from "../../../config/files.ts";
import { mappingOf } from "../../../util/mapping.ts";
import { type Entry, listOf, valueAt } from "../dialects.ts";
import { pathsIn, sameFolder } from "../folders.ts";
import { readData } from "../formats.ts";

/** The name of the gateway's entry in a client. */
export const OWN_NAME = "manifold";

export interface Limit {
  disabled: boolean;
  denyTools: string[];
  /** The tools that it always asks about. The places of those rules are in `unportable`, and end with `ASKS`. */
  askTools?: string[];
  /** Folders with settings of their own, which the client's files have no record of. */
  projects?: string[];
  /** What the gateway cannot do for one client, each worded to follow "It has limits of its own in". */
  unportable: string[];
  /** A deny list names it, so it must not reach this client from another one either. */
  forbidden?: boolean;
  /** The user has told the client not to trust the project. */
  unapproved?: boolean;
}

export const ASKS = "(it asks before a call)";

export const NO_LIMIT: Limit = { disabled: false, denyTools: [], unportable: [] };

export interface LimitQuery {
  server: string;
  /** Its settings, in the gateway's words. */
  entry: Entry;
  /** The client's files that list servers. */
  files: Settings[];
  /** The folder that the client runs in. Absent: only what holds everywhere is wanted. */
  project?: string;
  /** Whether the server is from that project's own file. */
  shared?: boolean;
}

export type Limits = (query: LimitQuery) => Limit;

export interface Settings {
  path: string;
  data: unknown;
}

/** Those of the files that exist. Throws a `ConfigError` for a damaged one. */
export function readSettings(paths: string[]): Settings[] {
  return [...new Set(paths)].filter((path) => existsSync(path)).map((path) => ({ path, data: readData(path).data }));
}

export function textsAt(files: Settings[], ...path: string[]): string[] {
  return files.flatMap(({ data }) => listOf(valueAt(data, path)));
}

export function itemsAt(data: unknown, ...path: string[]): Entry[] {
  const items = valueAt(data, path);
  return Array.isArray(items) ? items.map(mappingOf) : [];
}

/** What a user's file records under `projects` for any of the folders. */
export function recordsOf(files: Settings[], folders: string[]): Settings[] {
  return files.flatMap(({ path, data }) =>
    Object.entries(mappingOf(valueAt(data, ["projects"])))
      .filter(([key]) => folders.some((folder) => sameFolder(key, folder)))
      .map(([, record]) => ({ path, data: record })),
  );
}

/** How a server may be spelled in its tools' names, which hold no dots or spaces. */
export const spellings = (server: string): string[] => [...new Set([server, server.replace(/[^\w-]/g, "_")])];

/** The agents' Markdown files whose front matter has a name that starts with one of the prefixes. */
export function agentsNaming(folders: string[], prefixes: string[]): string[] {
  const named = new RegExp(`(?<![\\w-])(${prefixes.map(RegExp.escape).join("|")})`);
  return folders
    .flatMap((folder) => pathsIn(folder, ".md"))
    .filter((path) => {
      const file = readText(path);
      return "text" in file && named.test(/^\uFEFF?---(.*?)^---/ms.exec(file.text)?.[1] ?? "");
    });
}
