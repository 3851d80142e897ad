// Runs the fuzz targets under Jazzer.js, which is libFuzzer for Node: npm run fuzz -- [TARGET...] [--seconds N]

import { execSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { build } from "esbuild";
import { loadTarget, TARGETS } from "./target.ts";

const JAZZER_VERSION = "4.0.0";
const CACHE = join(import.meta.dirname, "../../node_modules/.cache/manifold-fuzz");
const MAX_INPUT_BYTES = 4096;
/** An input that takes longer counts as a hang. */
const TIMEOUT_MS = 30_000;

/** Returns the path of its command. It is not a dependency, since it brings a hundred packages and native code. */
function installJazzer(): string {
  const prefix = join(CACHE, `jazzer-${JAZZER_VERSION}`);
  const command = join(prefix, "node_modules/@jazzer.js/core/dist/cli.js");
  if (existsSync(command)) return command;
  mkdirSync(prefix, { recursive: true });
  execSync(`npm install --prefix . --ignore-scripts @jazzer.js/core@${JAZZER_VERSION}`, {
    cwd: prefix,
    stdio: "inherit",
  });
  return command;
}

/** Jazzer instruments neither TypeScript nor `using`. Libraries stay outside, so that only our code guides it. */
async function bundle(name: string, outfile: string): Promise<void> {
  const entryPoints = [join(import.meta.dirname, "targets", `${name}.ts`)];
  await build({
    entryPoints,
    outfile,
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    target: "es2024",
  });
}

function dictionaryLine(word: string): string {
  return `"${Buffer.from(word, "latin1").toString("hex").replace(/../g, "\\x$&")}"\n`;
}

/** Returns whether the target held. The corpus is kept, so a later run goes on from this one. */
async function fuzz(name: string, seconds: number): Promise<boolean> {
  const folder = join(CACHE, name);
  const { seeds, dictionary } = await loadTarget(name);
  mkdirSync(join(folder, "corpus"), { recursive: true });
  for (const [index, seed] of seeds.entries()) writeFileSync(join(folder, "corpus", `seed-${index}`), seed);
  writeFileSync(join(folder, "dictionary"), dictionary.map(dictionaryLine).join(""));
  await bundle(name, join(folder, "fuzz-target.mjs"));
  const jazzer = [
    ["fuzz-target.mjs", "corpus", `--timeout=${TIMEOUT_MS}`],
    ["--includes=fuzz-target.mjs", "--excludes=@jazzer.js", "--disableBugDetectors=.*"],
  ];
  const libFuzzer = [
    [`-max_total_time=${seconds}`, `-max_len=${MAX_INPUT_BYTES}`, "-dict=dictionary"],
    [`-artifact_prefix=${folder}/`, "-print_final_stats=1"],
  ];
  console.log(`Fuzzing ${name} for ${seconds} s`);
  const args = [installJazzer(), jazzer, "--", libFuzzer].flat(2);
  return spawnSync(process.execPath, args, { cwd: folder, stdio: "inherit" }).status === 0;
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { seconds: { type: "string", default: "60" } },
});
if (!/^[1-9]\d*$/.test(values.seconds) || positionals.some((name) => !TARGETS.includes(name))) {
  console.error(`Usage: npm run fuzz -- [${TARGETS.join(" | ")}] [--seconds N]`);
  process.exit(2);
}
for (const name of positionals.length > 0 ? positionals : TARGETS) {
  if (!(await fuzz(name, Number(values.seconds)))) process.exitCode = 1;
}
