// Installs the servers on demand, at the versions that the files in python/ and go/ pin. As a script, installs them all.
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { lock } from "proper-lockfile";

const RELEASES = ["old", "latest"] as const;
export type Release = (typeof RELEASES)[number];

const CACHE = join(import.meta.dirname, "../../../node_modules/.cache/manifold-interop");

async function run(cwd: string, command: string, ...args: string[]) {
  const { stdout } = await promisify(execFile)(command, args, { cwd }).catch((cause) => {
    throw cause.code === "ENOENT" ? new Error(`The interop tests need ${command} on PATH.`, { cause }) : cause;
  });
  return stdout.trim();
}

/** Test files run side by side, and two may need the same folder. */
async function exclusively(folder: string, work: () => Promise<unknown>) {
  mkdirSync(CACHE, { recursive: true });
  const retries = { retries: 2400, factor: 1, minTimeout: 250 };
  const unlock = await lock(folder, { realpath: false, stale: 60_000, retries });
  await work().finally(unlock);
}

/** The machine's own Python of the version in `.python-version`, or else conda-forge's. */
async function findPython(source: string, version: string) {
  try {
    return await run(source, `python${version}`, "-c", "import sys; print(sys.executable)");
  } catch {
    const prefix = join(CACHE, `cpython-${version}`);
    rmSync(prefix, { recursive: true, force: true });
    const channel = ["--override-channels", "--channel", "conda-forge"];
    await run(source, "micromamba", "create", "-qy", "--prefix", prefix, ...channel, `python=${version}`).catch(
      (cause) => {
        throw new Error(`The interop tests need python${version} on PATH, or micromamba to install it.`, { cause });
      },
    );
    return join(prefix, "bin/python");
  }
}

/** Returns the interpreter of a virtual environment that has the release's packages. */
export async function installPython(release: Release) {
  const source = join(import.meta.dirname, "python", release);
  const folder = join(CACHE, `python-${release}`);
  const [python, stamp] = [join(folder, "bin/python"), join(folder, "installed.txt")];
  const version = readFileSync(join(source, ".python-version"), "utf8").trim();
  const wanted = `${version}\n${readFileSync(join(source, "requirements.txt"), "utf8")}`;
  await exclusively(folder, async () => {
    if (existsSync(python) && existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return;
    await run(source, await findPython(source, version), "-m", "venv", "--clear", folder);
    const options = ["--quiet", "--no-deps", "--no-compile", "--only-binary=:all:"];
    await run(source, python, "-m", "pip", "install", ...options, "--requirement", "requirements.txt");
    writeFileSync(stamp, wanted);
  });
  return python;
}

/** Keeps bytecode out of the fixtures' folder. */
export const pythonEnvironment = (home: string) => ({ HOME: home, PYTHONPYCACHEPREFIX: join(CACHE, "bytecode") });

/** Returns the program. Go itself knows when there is nothing to build. */
export async function installGo(release: Release) {
  const program = join(CACHE, `go-${release}`);
  const options = release === "old" ? ["-modfile=old.mod", "-tags=old"] : [];
  const source = join(import.meta.dirname, "go");
  await exclusively(program, () => run(source, "go", "build", "-buildvcs=false", ...options, "-o", program));
  return program;
}

if (import.meta.main) {
  // One after the other, the Go builds share the compiled standard library.
  await Promise.all([...RELEASES.map(installPython), installGo("old").then(() => installGo("latest"))]);
}
