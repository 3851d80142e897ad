// Where clients keep their files, and how they spell a project's folder.
import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";

export const home = (...path: string[]): string => join(homedir(), ...path);
export const xdg = (...path: string[]): string => join(process.env.XDG_CONFIG_HOME || home(".config"), ...path);
export const gemini = (...path: string[]): string => join(process.env.GEMINI_CLI_HOME || homedir(), ".gemini", ...path);

export function application(...path: string[]): string {
  if (process.platform === "darwin") return home("Library/Application Support", ...path);
  return process.platform === "win32" ? join(process.env.APPDATA || home("AppData/Roaming"), ...path) : xdg(...path);
}

/** Windows gives an app from the Microsoft Store a private %APPDATA%, in the folder of its package. */
export function inStorePackages(app: string, path: string): string[] {
  const { LOCALAPPDATA } = process.env;
  const packages = LOCALAPPDATA ? pathsIn(join(LOCALAPPDATA, "Packages")) : [];
  return packages
    .filter((one) => basename(one).startsWith(`${app}_`))
    .map((one) => join(one, "LocalCache/Roaming", path));
}

export function clineSettings(): string {
  const { CLINE_MCP_SETTINGS_PATH, CLINE_DATA_DIR, CLINE_DIR } = process.env;
  const data = CLINE_DATA_DIR || join(CLINE_DIR || home(".cline"), "data");
  return resolve(CLINE_MCP_SETTINGS_PATH || join(data, "settings/cline_mcp_settings.json"));
}

/** The folder of an administrator's settings. `names` has its name on each platform, and on Windows its parent too. */
export function system(names: { linux: string; mac: string; windows: [variable: string, name: string] }): string {
  const { MANIFOLD_SYSTEM_DIR, [names.windows[0]]: windowsFolder = "C:\\" } = process.env;
  if (MANIFOLD_SYSTEM_DIR) return join(MANIFOLD_SYSTEM_DIR, names.linux);
  if (process.platform === "darwin") return join("/Library/Application Support", names.mac);
  return process.platform === "win32" ? join(windowsFolder, names.windows[1]) : join("/etc", names.linux);
}

/** On Windows, clients write one folder with either slash and in either case. */
export function sameFolder(one: string, other: string): boolean {
  const plain = (path: string): string => {
    const slashed = path.replace(/^\\\\\?\\/, "").replace(/[\\/]+/g, "/");
    const ignoresCase = process.platform !== "linux" || /^[a-z]:/i.test(slashed);
    return (ignoresCase ? slashed.toLowerCase() : slashed).replace(/\/$/, "").normalize();
  };
  return plain(one) === plain(other);
}

/** A folder and those above it, the nearest first. */
export function upFrom(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...upFrom(dirname(folder))];
}

/** A folder, and the root of the repository that it lies in. */
export function withRepository(folder: string): string[] {
  return [...new Set([folder, upFrom(folder).find((each) => existsSync(join(each, ".git"))) ?? folder])];
}

/** The paths in a folder that end so, in order of name. A folder that cannot be listed has none. */
export function pathsIn(folder: string, ending = ""): string[] {
  try {
    return readdirSync(folder)
      .filter((name) => name.endsWith(ending))
      .sort()
      .map((name) => join(folder, name));
  } catch {
    return [];
  }
}
