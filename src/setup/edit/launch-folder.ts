import { existsSync } from "node:fs";
import { resolve, win32 } from "node:path";
import { literal } from "../clients/references.ts";

/** `./x`, `data/x`, `x.db`, and `.` in a Docker mount; not `@scope/package` or `package@1.2`. */
const LOOKS_RELATIVE = /(?:^|[=,])\.\.?(?:$|[\\/:,])|^[\w.-]+(?:[\\/][^@:]*|\.[a-z][a-z\d]*)$/i;
/** These find their program in the working folder, with no path to show it. */
const RUNS_FROM_FOLDER =
  /^(?:(?:npm|pnpm|yarn|bun|deno|uv|poetry|pipenv|cargo|go|dotnet|docker compose) (?:.* )?(?:run|start|task)\b|python[\d.]* -m |make\b)/;

/** The `cwd` of a typed command: the working folder if the command may rely on it, and else each window's project. */
export function launchFolder(command: string[], values: string[]): string {
  const isRelative = (word: string): boolean =>
    LOOKS_RELATIVE.test(word) || (word !== "" && !win32.isAbsolute(word) && existsSync(resolve(word)));
  // The script of `sh -c` is a command too.
  const script =
    /(?:^|[\\/])(?:ba|z|da)?sh$/.test(command[0] ?? "") && command.findIndex((word) => /^-\w*c$/.test(word));
  if (script && script > 0)
    return launchFolder(
      command.slice(script + 1).flatMap((text) => text.match(/[^\s"';&|]+/g) ?? []),
      values,
    );
  const [program = "", ...args] = command;
  const words = [program.replace(/^[^\\/]*$/, ""), ...args.map((word) => word.replace(/^-[^=]*=/, "")), ...values];
  return words.some(isRelative) || RUNS_FROM_FOLDER.test(command.join(" ")) ? literal(resolve()) : "${project:-~}";
}
