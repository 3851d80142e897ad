import { existsSync } from "node:fs";
import { basename, join, normalize, sep } from "node:path";
import { ConfigError } from "../../config/error.ts";
import { isMapping, mappingOf } from "../../util/mapping.ts";
import { type Entry, inUnknownUnits, listOf, valueAt } from "./dialects.ts";
import { sameFolder } from "./folders.ts";
import { isToml, readData } from "./formats.ts";
import { hasServersAtTop, type Plugin, pluginOf } from "./plugin.ts";
import { CLIENTS, type Client } from "./table.ts";

export interface ClientFile {
  client: Client;
  path: string;
  text: string;
  data: unknown;
  /** The keys above its servers. */
  list: string[];
  /** The folder that it applies to, unless it applies everywhere. */
  project?: string;
  plugin?: Plugin;
}

/** A server as its client has it. */
export interface Listed {
  file: ClientFile;
  name: string;
  keys: string[];
  written: unknown;
  project?: string;
}

/** The client's files that exist, for this user and for the working folder. */
export function pathsOf(client: Client): string[] {
  const paths = [...client.userFiles, ...client.projectFiles.map((file) => join(process.cwd(), file))];
  return [...new Set(paths)].filter((path) => existsSync(path));
}

export function readClientFile(path: string, known?: Client): ClientFile {
  const { text, data } = readData(path);
  const client = known ?? recognize(path, data);
  const inner = valueAt(data, ["mcp", "servers"]);
  // opencode 2 nests its list one level down, and so does VS Code's settings.json.
  const nests = client.name === "opencode" || (client.name === "vscode" && !valueAt(data, [client.list]));
  const isClaudeCode = client.name === "claude-code" && !client.userFiles.includes(path);
  const usual = isClaudeCode && hasServersAtTop(data) ? [] : [client.list];
  const list = nests && isMapping(inner) && !inner.type ? ["mcp", "servers"] : usual;
  const servers = valueAt(data, list);
  if ((data !== null && !isMapping(data)) || (servers !== undefined && !isMapping(servers)))
    throw ConfigError.about(path, `must hold a mapping of names to servers under "${list.join(".")}".`);
  const plugin = isClaudeCode && (!known || list.length === 0) ? pluginOf(path, data) : undefined;
  // A file that was found in the working folder, and not named, still needs the project's approval.
  return { client, path, text, data, list, plugin, project: plugin && !known ? undefined : projectOf(client, path) };
}

/** A gateway's config in JSON has `servers` too, so that key counts only in a file with one of VS Code's names. */
export function isClientFile(path: string): boolean {
  try {
    const file = readClientFile(path);
    return serversIn(file).length > 0 && (file.list[0] !== "servers" || basename(path) === "mcp.json");
  } catch (error) {
    if (error instanceof ConfigError) return false;
    throw error;
  }
}

function projectOf(client: Client, path: string): string | undefined {
  const file = client.projectFiles.find((name) => path.endsWith(sep + normalize(name)));
  return file && !client.userFiles.includes(path) ? path.slice(0, -file.length - 1) || sep : undefined;
}

/** By its place, else by a name that only one client uses, else by what it holds. */
function recognize(path: string, data: unknown): Client {
  const name = basename(path);
  const servers = Object.values(mappingOf(valueAt(data, ["mcpServers"])));
  const fromCline = servers
    .map(mappingOf)
    .some(({ autoApprove, alwaysAllow, transport }) => autoApprove ?? alwaysAllow ?? isMapping(transport));
  // opencode has the same keys, but its command is a list and its URL has the type "remote".
  const nested = Object.values(mappingOf(valueAt(data, ["mcp", "servers"]))).filter(isMapping);
  const fromVsCode = nested.some(({ type, command, url }) => typeof command === "string" || (url && type !== "remote"));
  const tests: ((client: Client) => unknown)[] = [
    (client) => client.userFiles.includes(path) || projectOf(client, path),
    (client) => !/^(mcp|settings)\.json$/.test(name) && client.userFiles.some((file) => basename(file) === name),
    (client) => client.name === (isToml(path) ? "codex" : fromVsCode ? "vscode" : fromCline && "cline"),
    (client) => client.name === "claude-code" && hasServersAtTop(data),
  ];
  const [client] = tests.flatMap((test) => CLIENTS.filter(test));
  if (client) return client;
  const likely = CLIENTS.find(({ list }) => valueAt(data, [list]));
  if (likely) return likely.list === "mcpServers" ? { ...likely, convert: inUnknownUnits } : likely;
  throw ConfigError.about(path, `lists no servers under ${[...new Set(CLIENTS.map(({ list }) => list))].join(", ")}.`);
}

export function serversIn(file: ClientFile): Listed[] {
  const under = (list: string[], project?: string): Listed[] =>
    Object.entries(mappingOf(valueAt(file.data, list))).map(([name, written]) => {
      return { file, name, keys: [...list, name], written, project };
    });
  // Claude Code keeps each project's private servers in the user's file.
  return [
    ...under(file.list, file.project),
    ...recordedIn(file).flatMap((key) => under(["projects", key, "mcpServers"], folderOf(key))),
  ];
}

/** Only the user's own file speaks for other folders. */
function recordedIn({ data, project }: ClientFile): string[] {
  return project ? [] : Object.keys(mappingOf(valueAt(data, ["projects"])));
}

const folderOf = (key: string): string => (sameFolder(key, process.cwd()) ? process.cwd() : normalize(key));

/** The project that the file belongs to, or those that it has a record of. */
export function projectsIn(file: ClientFile): string[] {
  return file.project ? [file.project] : recordedIn(file).map(folderOf);
}

/** The recorded projects, other than the working folder, whose repository has a file of this client's. */
export function otherProjectsIn(file: ClientFile): string[] {
  const hasFile = (folder: string): boolean =>
    file.client.projectFiles.some((name) => existsSync(join(folder, name)) && join(folder, name) !== file.path);
  return recordedIn(file).filter((key) => !sameFolder(key, process.cwd()) && hasFile(key));
}

export function startsManifold(written: unknown): boolean {
  const { command, args }: Entry = mappingOf(written);
  const words = [command, args, valueAt(command, ["path"]), valueAt(command, ["args"])].flatMap((one) =>
    listOf([one].flat()),
  );
  return words.includes("stdio") && words.some((word) => /(^|[\\/]|^mcp-)manifold(\.js|\.cmd|@.*)?$/.test(word));
}
