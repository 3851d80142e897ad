import { readFileSync } from "node:fs";
import { kindOf } from "../paths.ts";

/** How `npx` or `uvx` fetches a server's package, and then runs it offline. */
export interface PackageRunner {
  /** Installs the package without starting it. Absent if it is installed already. */
  fetchArgs: string[] | undefined;
  /** The addresses of the registries. */
  registries: string[];
  /** The user's settings for the tool. The server itself gets them without credentials. */
  settings: { fetch: string; run: string };
  /** What else the tool has to read. */
  program: string[];
  env(cache: string, settingsFile: string): Record<string, string>;
  offlineEnv: Record<string, string>;
}

export function textOf(file: string | undefined): string {
  return file && kindOf(file) === "file" ? readFileSync(file, "utf8") : "";
}

export function urlsIn(text: string): string[] {
  return text.match(/https?:\/\/[^\s"',]+/g) ?? [];
}

export function withoutLogins(text: string): string {
  return text.replace(/(https?:\/\/)[^\s/"']*@/g, "$1");
}

/** The tool's own options, and the word after them. `takesValue` matches the options that a value follows. */
export function splitOptions(args: string[], takesValue: RegExp): { options: string[]; target: string | undefined } {
  let at = 0;
  while (args[at]?.startsWith("-") && args[at] !== "--") at += takesValue.test(args[at] ?? "") ? 2 : 1;
  return { options: args.slice(0, at), target: args[args[at] === "--" ? at + 1 : at] };
}
