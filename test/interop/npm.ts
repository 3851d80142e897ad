import { execFile } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";

const CACHE = join(import.meta.dirname, "../../node_modules/.cache/manifold-interop/npm");

/** Installs a package at first use, apart from the project's dependencies. Returns the `node_modules` that has it. */
export async function installFromNpm(name: string, version: string) {
  const folder = join(CACHE, `${name.replace("/", "+")}-${version}`);
  const complete = join(folder, "installed");
  if (!existsSync(complete)) {
    mkdirSync(folder, { recursive: true });
    const options = ["--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", "--save-exact"];
    await promisify(execFile)("npm", ["install", ...options, `${name}@${version}`]);
    writeFileSync(complete, "");
  }
  return join(folder, "node_modules");
}
