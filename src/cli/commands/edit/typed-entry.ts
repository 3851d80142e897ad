// The part of a new server's entry that its user typed.
import { resolve } from "node:path";
import { UsageError } from "../../../config/error.ts";
import { absolutePath } from "../../../config/files.ts";
import { launchProject } from "../../../config/project.ts";
import { variableIn } from "../../../platform/variables.ts";
import type { Entry } from "../../../setup/clients/dialects.ts";
import { literal } from "../../../setup/clients/references.ts";
import { launchFolder } from "../../../setup/edit/launch-folder.ts";

export interface TypedOptions {
  env?: string[];
  header?: string[];
  cwd?: string;
  project?: boolean;
  expand?: boolean;
  from?: string;
  openapi?: string;
  set?: string[];
}

const WEB = /^https?:\/\//i;

/** With `from`, the target is further arguments. With `openapi`, it is the API's address, if it is given. */
export function typedEntry(target: string[], options: TypedOptions): Entry {
  const text = options.expand ? (word: string) => word : literal;
  const env = (options.env ?? []).map((word): [string, string] => {
    if (word.includes("=")) return pairOf(word, "=", "--env takes NAME=VALUE or NAME.", text);
    const value = variableIn(process.env, word);
    if (value === undefined) throw new UsageError("--env names a variable that is not set here. Give NAME=VALUE.");
    return [word, literal(value)];
  });
  const headers = (options.header ?? []).map((word) =>
    pairOf(word, ":", '--header takes "Name: value".', (value) => text(value.trim())),
  );
  const { cwd, openapi } = options;
  const path = (word: string): string => (options.expand && word.startsWith("${") ? word : text(absolutePath(word)));
  const rest = {
    ...(cwd !== undefined && { cwd: path(cwd) }),
    env: Object.fromEntries(env),
    headers: Object.fromEntries(headers),
    ...(options.project && { projects: [projectHere()] }),
  };
  const words = target.map(text);
  if (options.from !== undefined) return { args: words, ...rest };
  const [first, ...args] = words;
  if (openapi !== undefined) {
    if (args.length > 0) throw new UsageError("With --openapi, the only target is the API's address.");
    return { openapi: WEB.test(openapi) ? text(openapi) : path(openapi), ...(first && { url: first }), ...rest };
  }
  if (first === undefined) throw new UsageError("Give a URL, or -- and a command, or --openapi, or --from.");
  if (WEB.test(first)) {
    if (args.length > 0) throw new UsageError("A URL takes no arguments. For a header, use --header.");
    return { url: first, ...rest };
  }
  // Without it, the command's own options, such as the -y of npx, would have been taken for ours.
  if (!process.argv.includes("--"))
    throw new UsageError(`Put -- before a command, or http:// or https:// in a URL.${documentHint(target)}`);
  return { command: first, args, ...rest };
}

/** For a target that has failed, and is named like a document. */
export function documentHint([target = ""]: string[]): string {
  return /\.(json|ya?ml)(\?|$)|openapi|swagger|api-docs/i.test(target)
    ? "\nFor an OpenAPI document, use --openapi."
    : "";
}

/** For a local server that was given no `--cwd`. Without one it would run in the config's folder. */
export function defaultCwd(target: string[], { env = [], set = [], from }: TypedOptions): string {
  const values = [...env, ...set].flatMap((word) => /=(.*)/s.exec(word)?.[1] ?? []);
  return launchFolder(from === undefined ? target : ["", ...target], values);
}

/** The word is left out of the message, since it may be a secret. */
export function pairOf(word: string, mark: string, usage: string, text = (value: string) => value): [string, string] {
  const at = word.indexOf(mark);
  if (at < 1) throw new UsageError(usage);
  return [word.slice(0, at).trim(), text(word.slice(at + 1))];
}

function projectHere(): string {
  const here = launchProject();
  if ("folder" in here) return literal(here.folder);
  throw new UsageError(`${resolve()} is not a project's folder. Run this in one, or leave out --project.`);
}
