// What the gateway's entry takes from the shell that runs `install`. A client may start it with almost no environment.
import { existsSync } from "node:fs";
import { basename, delimiter, isAbsolute, resolve } from "node:path";
import type { Client } from "./table.ts";

const PROXY = /^(HTTPS?|ALL|NO)_PROXY$/i;
const CA_PATH = /^(NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE)$/;
const NODE_SWITCH = /^NODE_USE_(SYSTEM_CA|ENV_PROXY)$/;
/** The rest of NODE_OPTIONS may load code or open a debugger, so it is left behind. */
const NETWORK_OPTIONS = /--use-(?:system-ca|openssl-ca|env-proxy)(?!\S)/g;

/** The entry's PATH: its `earlier` one, or else the shell's, and either way the folders where the shell finds `commands`. */
export function searchPath(commands: string[], earlier?: string): string {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  const usual = earlier?.split(delimiter) ?? lasting(folders);
  const searched = earlier ? commands.filter((command) => !folderOf(command, usual)) : commands;
  const needed = searched.flatMap((command) => folderOf(command, folders) ?? []);
  const chosen = earlier ? [...usual, ...needed] : folders.filter((one) => usual.includes(one) || needed.includes(one));
  return [...new Set(chosen.map((one) => (needed.includes(one) ? resolve(one) : one)))].join(delimiter);
}

/** For one run, npm and npx put `node_modules/.bin` of every folder above in front, with `node-gyp-bin` last. */
function lasting(folders: string[]): string[] {
  const addedUpTo = folders.findLastIndex((one) => basename(one) === "node-gyp-bin");
  return folders.filter((one, at) => isAbsolute(one) && !(at <= addedUpTo && one.includes("node_modules")));
}

function folderOf(command: string, folders: string[]): string | undefined {
  if (basename(command) !== command) return undefined;
  const names = ["", ...(process.env.PATHEXT?.split(";") ?? [])].map((extension) => command + extension);
  return folders.find((folder) => names.some((name) => existsSync(resolve(folder, name))));
}

/** Where the state folder is, so that the gateway finds the logins that were made in this shell. */
export function stateVariables(): Record<string, string> {
  const { MANIFOLD_STATE_DIR, XDG_STATE_HOME } = process.env;
  return { ...(MANIFOLD_STATE_DIR && { MANIFOLD_STATE_DIR }), ...(XDG_STATE_HOME && { XDG_STATE_HOME }) };
}

export interface NetworkVariables {
  /** To be written into the entry. */
  values: Record<string, string>;
  /** To be passed on by name, as the client has them when it starts. */
  names: string[];
}

/** The shell's proxy and CA settings. In a terminal they follow the shell, which may be on another network tomorrow. */
export function networkVariables({ inTerminal, passes }: Client): NetworkVariables {
  const found: NetworkVariables = { values: {}, names: [] };
  if (passes === "all") return found;
  for (const [name, given = ""] of Object.entries(process.env)) {
    const value = networkValue(name, given);
    if (!value) continue;
    const hasPassword = PROXY.test(name) && value.includes("@");
    if (hasPassword || (inTerminal && name !== "NODE_OPTIONS")) found.names.push(name);
    else found.values[name] = value;
  }
  return found;
}

function networkValue(name: string, value: string): string | undefined {
  if (name === "NODE_OPTIONS") return value.match(NETWORK_OPTIONS)?.join(" ");
  if (PROXY.test(name) || NODE_SWITCH.test(name)) return value;
  if (!value || !CA_PATH.test(name)) return undefined;
  return value
    .split(delimiter)
    .map((path) => resolve(path))
    .join(delimiter);
}
