import { accessSync, constants, existsSync } from "node:fs";
import { basename, delimiter, dirname, resolve } from "node:path";
import type { StdioLaunch } from "../../../config/types.ts";
import { variableIn } from "../../../platform/variables.ts";

/** The system gives the same two codes whether the command, its interpreter or its working folder is at fault. */
export function whyNotStarted(error: NodeJS.ErrnoException, launch: StdioLaunch, env: Record<string, string>): string {
  const { command, cwd } = launch;
  if (error.code === "EACCES") {
    return canEnter(cwd) ? `"${command}" is not executable.` : `its working folder ${cwd} may not be entered.`;
  }
  if (error.code === "EMFILE") return "the gateway has too many open files. Raise its limit (ulimit -n).";
  if (error.code !== "ENOENT") return `${error.message}.`;
  if (!existsSync(cwd)) return `its working folder ${cwd} does not exist.`;
  const name = basename(command);
  const searched = name === command ? (variableIn(env, "PATH") ?? "") : dirname(resolve(cwd, command));
  const file = searched
    .split(delimiter)
    .map((folder) => resolve(cwd, folder, name))
    .find(existsSync);
  if (file) return `${file} exists, but its interpreter does not. Check its #! line, and its line endings.`;
  const hint = /\s/.test(command) ? ' If that is a whole command line, move its arguments to "args".' : "";
  return `"${command}" was not found in ${searched}.${hint}`;
}

function canEnter(folder: string): boolean {
  try {
    accessSync(folder, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
