// What an install puts on the disk, and what the lock file promises a build.
import assert from "node:assert/strict";
import { existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Installation } from "./npm.ts";

const MAX_MEGABYTES = 30;

interface LockFile {
  packages: Record<string, { resolved?: string; optionalDependencies?: Record<string, string> }>;
}

/** Returns the installed size in megabytes. */
export function checkContents({ modules, packageDir }: Installation, hasKeychain: boolean): number {
  const packages = readdirSync(modules);
  const inside = join(packageDir, "node_modules");
  // The keychain's library is native, and so the only one outside the bundle. A global install nests it.
  const all = [...packages, ...(existsSync(inside) ? readdirSync(inside) : [])];
  assert.deepEqual(all.filter((name) => !name.startsWith(".")).sort(), [
    ...(hasKeychain ? ["@napi-rs"] : []),
    "mcp-manifold",
  ]);
  assert.ok(existsSync(join(packageDir, "gateway.schema.json")), "The schema is not shipped.");

  const notices = readFileSync(join(packageDir, "dist/THIRD-PARTY-NOTICES.txt"), "utf8");
  for (const name of ["@modelcontextprotocol/sdk", "fastify", "zod", "yaml", "prom-client", "p-timeout"])
    assert.ok(notices.includes(`=\n${name} `), `${name} is not in the bundle's notices.`);

  const files = readdirSync(modules, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const megabytes = files.reduce((sum, file) => sum + lstatSync(join(file.parentPath, file.name)).size, 0) / 1e6;
  assert.ok(megabytes <= MAX_MEGABYTES, `The install takes ${megabytes} MB, and may take ${MAX_MEGABYTES}.`);
  return megabytes;
}

/** A lock file that is written from an existing `node_modules` can lose the native packages of other platforms. */
export function checkLockFile(checkout: string): void {
  const { packages }: LockFile = JSON.parse(readFileSync(join(checkout, "package-lock.json"), "utf8"));
  const names = new Set(Object.keys(packages).map((path) => path.split("node_modules/").at(-1)));
  for (const [path, { resolved, optionalDependencies = {} }] of Object.entries(packages)) {
    assert.equal(resolved, undefined, `package-lock.json names a registry for ${path}.`);
    for (const name of Object.keys(optionalDependencies))
      assert.ok(names.has(name), `package-lock.json lacks ${name}, which ${path} needs on some platform.`);
  }
}
