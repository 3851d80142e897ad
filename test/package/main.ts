// Installs the package outside the checkout in each way that a user might, and uses it. It takes the last commit.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { checkCommand } from "./command.ts";
import { checkContents, checkLockFile } from "./contents.ts";
import { checkLibrary } from "./library.ts";
import { install, npm } from "./npm.ts";

using scratch = mkdtempDisposableSync(join(tmpdir(), "manifold-package-"));
const home = scratch.path;
const clone = join(home, "clone");
execFileSync("git", ["clone", "--quiet", join(import.meta.dirname, "../.."), clone]);
checkLockFile(clone);

// The clone has no `node_modules` yet. Scripts take the tarball's name from stdout, so nothing else may be there.
const packed = npm(home, clone, "pack", "--foreground-scripts=false").trim();
assert.match(packed, /^\S+\.tgz$/);
assert.equal(execFileSync("git", ["diff"], { cwd: clone, encoding: "utf8" }), "", "Packing changed the checkout.");
console.log("ok  npm pack in a fresh clone");

const sources = { "the tarball": join(clone, packed), "a git URL": `git+${pathToFileURL(clone)}` };
for (const [name, source] of Object.entries(sources)) {
  for (const scope of ["local", "global"] as const) {
    const installation = install(home, source, scope);
    // npm replaces the folder of a global install from git with a link while it builds, and loses what it had put there.
    const megabytes = checkContents(installation, scope === "local" || !source.startsWith("git+"));
    await checkCommand(installation);
    if (scope === "local") checkLibrary(installation);
    console.log(`ok  ${scope} install from ${name}: ${megabytes.toFixed(1)} MB`);
  }
}
