// Windows looks for a bare name in the working folder before PATH, and that folder may be a stranger's repository.
import { realpathSync, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { variableIn } from "./variables.ts";

const DEFAULT_PATHEXT = ".COM;.EXE;.BAT;.CMD";

/** The full path of one of Windows's own programs. */
export function windowsProgram(...path: string[]): string {
  return join(process.env.SystemRoot ?? "C:\\Windows", ...path);
}

/** The program that opens an address in the user's browser. */
export function browserOpener(platform = process.platform): string {
  if (platform === "win32") return windowsProgram("explorer.exe");
  return platform === "darwin" ? "/usr/bin/open" : "xdg-open";
}

/** What to start for a command, so that a program on PATH comes first on every system. */
export function programFor(command: string, env: Record<string, string>, platform = process.platform): string {
  if (platform !== "win32" || /[\\/]/.test(command)) return command;
  const extensions = (variableIn(env, "PATHEXT", platform) || DEFAULT_PATHEXT).split(";").filter(Boolean);
  // Beside `npx.cmd` lies `npx`, a shell script that Windows cannot run.
  const hasExtension = extensions.some((extension) => command.toLowerCase().endsWith(extension.toLowerCase()));
  const names = hasExtension ? [command] : extensions.map((extension) => command + extension);
  const folders = (variableIn(env, "PATH", platform) ?? "").split(";").map((folder) => folder.replaceAll('"', ""));
  const files = folders.filter(isAbsolute).flatMap((folder) => names.map((name) => join(folder, name)));
  return files.find(isFile) ?? command;
}

/** The file that a bare name leads to on PATH, with links followed. */
export function realProgram(name: string, env: Record<string, string>): string | undefined {
  if (/[\\/]/.test(name)) return undefined;
  const folders = (variableIn(env, "PATH") ?? "").split(delimiter);
  const file = [programFor(name, env), ...folders.map((folder) => join(folder, name))].filter(isAbsolute).find(isFile);
  return file && realpathSync(file);
}

/** All that Node needs to run a script of ours. An embedding program may be Electron, which does so only if told to. */
export function nodeEnvironment(platform = process.platform): Record<string, string> {
  return { ...(platform === "win32" && { SystemRoot: windowsProgram() }), ELECTRON_RUN_AS_NODE: "1" };
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
