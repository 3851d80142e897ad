// Bundles the command, the example servers and the page. Splitting keeps what a command does not need out of its start-up.
import { chmodSync, copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { type BuildOptions, build, type Metafile, type Plugin, transform } from "esbuild";
import { notices } from "./notices.ts";

const root = fileURLToPath(new URL("..", import.meta.url));
/** Packages that the bundle asks for and works without. `debug` uses this one for more colours. */
const OPTIONAL_IMPORTS = new Set(["supports-color"]);

/** The SDK keeps all of zod's exports alive, and so every start would compile its messages in some fifty languages. */
const withoutZodLocales: Plugin = {
  name: "without-zod-locales",
  setup: (bundler) =>
    bundler.onLoad({ filter: /zod[\\/]v4[\\/]locales[\\/]index\.js$/ }, () => ({ contents: "export {};" })),
};

/** proper-lockfile would have this package handle 18 signals in the program that embeds us. An exit hook is enough. */
export const withoutSignalHandlers: Plugin = {
  name: "without-signal-handlers",
  setup: (bundler) =>
    bundler.onLoad({ filter: /signal-exit[\\/]index\.js$/ }, () => ({
      contents: 'module.exports = (cleanUp) => process.once("exit", cleanUp);',
    })),
};

/** oidc-provider tells its models apart by their classes' names. To keep names everywhere would slow every closure. */
const withModelNames: Plugin = {
  name: "with-model-names",
  setup: (bundler) =>
    bundler.onLoad(
      { filter: /oidc-provider[\\/]lib[\\/](models[\\/]\w+|helpers[\\/]errors)\.js$/ },
      async ({ path }) => ({
        contents: (await transform(readFileSync(path), { keepNames: true, minifySyntax: true })).code,
      }),
    ),
};

/** The sandbox's proxy would load this at every start, for TLS interception, which is never turned on. */
const withoutForge: Plugin = {
  name: "without-forge",
  setup(bundler) {
    bundler.onResolve({ filter: /^node-forge$/ }, ({ path }) => ({ path, namespace: "unused" }));
    bundler.onLoad({ filter: /./, namespace: "unused" }, () => ({
      contents: "export default { pki: {}, asn1: { Class: {}, Type: {} } };",
    }));
  },
};

/** The library runs `which`, which not every system has. It is given full paths. */
const withoutWhich: Plugin = {
  name: "without-which",
  setup: (bundler) =>
    bundler.onLoad({ filter: /sandbox-runtime[\\/]dist[\\/]utils[\\/]which\.js$/ }, () => ({
      contents: "export const whichSync = (path) => path;",
    })),
};

/** What runs before the core does, or without it. */
const BEFORE_CORE = /cli[\\/](main|commands[\\/]key|manual[\\/]index)\.ts$/;

/**
 * esbuild makes a chunk for each set of lazy modules that share code, which would cut the core into a hundred files, and
 * Node is slow to load each. Once every lazy module of ours imports the whole core, that is one file.
 */
const withCoreInOneChunk: Plugin = {
  name: "with-core-in-one-chunk",
  setup(bundler) {
    bundler.onResolve({ filter: /^\..*\.ts$/ }, ({ kind, path, resolveDir }) =>
      kind === "dynamic-import" && !BEFORE_CORE.test(join(resolveDir, path))
        ? { path: relative(root, join(resolveDir, path)), namespace: "lazy" }
        : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "lazy" }, ({ path }) => ({
      contents: `import "./src/runtime/runtime.ts"; export * from ${JSON.stringify(`./${path}`)};`,
      resolveDir: root,
    }));
  },
};

const FOR_NODE = {
  absWorkingDir: root,
  metafile: true,
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node26",
  mainFields: ["module", "main"],
  plugins: [withoutZodLocales, withoutSignalHandlers, withModelNames],
  // V8 keeps all source text in memory. Names stay, so that a stack in the log can be read.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  // The CommonJS dependencies in the bundle call `require`, which an ES module lacks.
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  },
  logLevel: "warning",
} satisfies BuildOptions;

export async function bundle(outdir: string): Promise<void> {
  rmSync(outdir, { recursive: true, force: true });
  const { metafile } = await build({
    ...FOR_NODE,
    entryPoints: {
      manifold: "src/cli/bin.ts",
      index: "src/index.ts",
    },
    outdir,
    splitting: true,
    plugins: [...FOR_NODE.plugins, withCoreInOneChunk],
  });
  assertSelfContained(metafile);
  // Apart, since they share only small pieces of the core.
  const programs = await build({
    ...FOR_NODE,
    entryPoints: {
      "redaction-worker": "src/features/redaction/redaction-worker.ts",
      "script-worker": "src/features/search/scripts/script-worker.ts",
      "model-process": "src/features/search/embedders/model-process.ts",
      "windows-reaper": "src/platform/windows-reaper.ts",
      "examples/shop": "src/examples/shop.ts",
      "examples/users": "src/examples/users.ts",
      "examples/tutorial": "src/examples/tutorial.ts",
    },
    outdir,
    splitting: true,
    chunkNames: "program-[hash]",
  });
  assertSelfContained(programs.metafile);
  // QuickJS's loader looks for this name beside itself.
  const quickJs = fileURLToPath(import.meta.resolve("@jitl/quickjs-ng-wasmfile-release-sync/wasm"));
  copyFileSync(quickJs, `${outdir}/emscripten-module.wasm`);
  // In one file, since shared chunks would bring it code that it never runs. It uses no package that the rest does not.
  await build({ ...FOR_NODE, entryPoints: ["src/upstream/host/shared-host.ts"], outdir });
  const sandbox = await bundleSandbox(outdir);
  const page = await bundlePage(`${outdir}/page`);
  const inputs = Object.keys({
    ...metafile.inputs,
    ...programs.metafile.inputs,
    ...sandbox.inputs,
    ...page.metafile.inputs,
  });
  writeFileSync(`${outdir}/THIRD-PARTY-NOTICES.txt`, notices(root, inputs));
  writeFileSync(`${outdir}/index.d.ts`, declarations());
  chmodSync(`${outdir}/manifold.js`, 0o755);
}

/** In one file, for a quick start. The library's binaries stay in its package, which is an optional peer. */
async function bundleSandbox(outdir: string): Promise<Metafile> {
  const entryPoints = ["src/sandbox/sandbox-launcher.ts"];
  const { metafile } = await build({
    ...FOR_NODE,
    entryPoints,
    outdir,
    minifyIdentifiers: true,
    plugins: [withoutForge, withoutWhich],
  });
  assertSelfContained(metafile);
  return metafile;
}

/** `api.ts` holds only types, so it is a declaration file as it stands. */
function declarations(): string {
  const entry = readFileSync(`${root}src/index.ts`, "utf8").match(
    /\/\*\*.*\*\/(?=\nexport async function createGateway)/,
  );
  const signature = "export declare function createGateway(options: GatewayOptions): Promise<Gateway>;";
  return `/// <reference types="node" />\n${readFileSync(`${root}src/api.ts`, "utf8")}\n${entry}\n${signature}\n`;
}

/** esbuild passes over an import that it cannot resolve inside a `try`, and the package installs nothing to satisfy it. */
function assertSelfContained({ outputs }: Metafile): void {
  const missing = Object.values(outputs)
    .flatMap((output) => output.imports)
    .filter(({ external, path }) => external && !isBuiltin(path) && !OPTIONAL_IMPORTS.has(path))
    .map(({ path }) => path);
  if (missing.length > 0) throw new Error(`The bundle imports ${missing.join(", ")} without containing it.`);
}

function bundlePage(outdir: string) {
  const source = "src/dashboard";
  return build({
    absWorkingDir: root,
    metafile: true,
    entryPoints: [
      { in: `${source}/index.html`, out: "index" },
      { in: `${source}/main.tsx`, out: "app" },
      { in: `${source}/app.css`, out: "app" },
    ],
    loader: { ".html": "copy" },
    outdir,
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2023",
    logLevel: "warning",
  });
}

/** Makes `dist/` as it is published. */
export async function buildPackage(): Promise<void> {
  await bundle(`${root}dist`);
}

if (import.meta.main) await buildPackage();
