// Finds the files that make up a server's program, wherever it is installed.
import { closeSync, openSync, readdirSync, readFileSync, readSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { ancestors, follow, isWithin, kindOf } from "./paths.ts";
import type { Command } from "./spec.ts";

const CODE = /\.([cm]?[jt]s|py|sh|rb|php|pl|jar)$/;
const INTERPRETER = /^(node|bun|deno|tsx|python|pypy|ruby|perl|php|java|(ba|da|z)?sh)[\d.]*t?$/;
const MANIFESTS = ["package.json", "pyproject.toml", "deno.json"];
/** Not the whole prefix: ~/.local and ~/.cargo also hold data and credentials. */
const PREFIX_PARTS = ["bin", "lib", "lib64", "libexec", "conf/security", "ssl/cacert.pem", "pyvenv.cfg"];
const CERTIFICATES = /^(NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE)$/;
const MOST_NEIGHBOURS = 300;

/** As a shell would find it. */
export function findProgram(name: string, { cwd, env }: Pick<Command, "cwd" | "env">): string | undefined {
  const folders = name.includes("/") ? [cwd] : (env.PATH ?? "").split(delimiter);
  return folders.map((folder) => resolve(cwd, folder, name)).find((path) => kindOf(path) === "file");
}

export function programPaths(launch: Command): string[] {
  const { command, args, cwd, env } = launch;
  const file = findProgram(command, launch);
  if (!file) throw new Error(`"${command}" was not found. Install it, or give its full path.`);
  const paths = new Set(Object.entries(env).flatMap(([name, path]) => (CERTIFICATES.test(name) && path) || []));

  const add = (path: string | undefined): void => {
    if (!path || paths.has(path)) return;
    const { real, links } = follow(path);
    // A virtual environment's interpreter is a link, and both ends have a prefix.
    const places = [path, ...links.map((link) => link.path), real];
    for (const each of [path, ...places.flatMap(installation), ...packageOf(real)]) paths.add(each);
    // The server may be able to edit its script, so a link must not pass some other file off as an interpreter.
    const interpreters = interpretersOf(real).flatMap((name) => findProgram(name, launch) ?? []);
    for (const each of interpreters) if (INTERPRETER.test(basename(follow(each).real))) add(each);
    // An environment that was made with copies names its base only here.
    const config = join(path, "../../pyvenv.cfg");
    const base = kindOf(config) && /^home *= *(.+)$/m.exec(readFileSync(config, "utf8"))?.[1];
    if (base) for (const each of installation(join(base, "python"))) paths.add(each);
  };
  add(file);
  // Any other argument that names a file is data, which has to be given.
  if (INTERPRETER.test(basename(file))) add(moduleIn(args, cwd) ?? scriptIn(args, cwd));
  return [...paths];
}

/** The code that `python -m NAME` finds in the working folder. */
function moduleIn(args: string[], cwd: string): string | undefined {
  const name = /^(?:-\S+ )*-m ?(\w+)/.exec(args.join(" "))?.[1];
  const files = name ? [`${name}/__init__.py`, `${name}/__main__.py`, `${name}.py`] : [];
  // The server may be able to make links there.
  return files.map((file) => join(follow(cwd).real, file)).find((path) => kindOf(path) && follow(path).real === path);
}

function scriptIn(args: string[], cwd: string): string | undefined {
  const files = args.filter((arg) => arg.length < 1024).map((arg) => resolve(cwd, arg));
  const isScript = (real: string): boolean =>
    kindOf(real) === "file"
      ? CODE.test(real) || interpretersOf(real).length > 0
      : real === follow(files[0] ?? "").real && kindOf(join(real, "package.json")) === "file";
  return files.find((path) => isScript(follow(path).real));
}

/** The libraries beside a program's `bin` folder, or all that a version manager's shim chooses from. */
function installation(program: string): string[] {
  const folder = dirname(program);
  const prefix = dirname(folder);
  if (holdsHome(prefix) || !kindOf(folder)) return [];
  if (basename(folder) === "shims") return [prefix];
  if (basename(folder) !== "bin") return [];
  const parts = PREFIX_PARTS.map((part) => join(prefix, part));
  // A link counts only if it leads to such a part, as `lib64` does to `lib`.
  return parts.filter((part) => PREFIX_PARTS.some((name) => follow(part).real.endsWith(`/${name}`)));
}

/** A script's package without its dot files, or else the code beside it; and the packages that it can import. */
function packageOf(script: string): string[] {
  const folders = ancestors(kindOf(script) === "folder" ? join(script, "index.js") : script);
  const modules = folders.map((folder) => join(folder, "node_modules"));
  const imports = modules.filter((path) => basename(follow(path).real) === "node_modules");
  if (script.includes("/node_modules/")) return imports;
  if (!CODE.test(script) && kindOf(script) === "file") return [];
  const root = folders.find((folder) => !holdsHome(folder) && MANIFESTS.some((name) => kindOf(join(folder, name))));
  const entries = readdirSync(root ?? dirname(script), { withFileTypes: true })
    .filter((entry) => !entry.name.startsWith(".") && !entry.isSymbolicLink())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => root || CODE.test(path) || path.endsWith("/package.json") || kindOf(join(path, "__init__.py")));
  return [...entries.slice(0, MOST_NEIGHBOURS), ...imports];
}

/** The programs on a script's `#!` line. pip and uv name a long or spaced path on the line after `#!/bin/sh`. */
function interpretersOf(file: string): string[] {
  if (kindOf(file) !== "file") return [];
  const head = Buffer.alloc(1024);
  const descriptor = openSync(file, "r");
  const text = head.toString("utf8", 0, readSync(descriptor, head));
  closeSync(descriptor);
  const line = /^#!(.*)/.exec(text)?.[1]?.trim().split(/\s+/) ?? [];
  const wrapped = /^#!.*\n'''exec' ["']?(\/.*?)["']? "\$0"/.exec(text)?.[1] ?? "";
  return [...line, wrapped].filter((word) => INTERPRETER.test(basename(word)));
}

function holdsHome(folder: string): boolean {
  return isWithin(homedir(), folder) || isWithin(follow(homedir()).real, folder);
}
