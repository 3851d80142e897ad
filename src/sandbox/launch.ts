import { hash } from "node:crypto";
import { extname, join } from "node:path";
import type { StdioLaunch } from "../config/types.ts";
import { nodeEnvironment } from "../platform/programs.ts";
import type { OwnPaths } from "../upstream/own-paths.ts";
import { type SandboxSpec, SPEC_VARIABLE } from "./spec.ts";

interface Owner {
  readonly config: { readonly name: string };
  readonly stateDir: string;
  readonly ownPaths: OwnPaths;
}

/** The launcher's own, for finding bubblewrap and reaching the hosts. */
const INHERITED = /^(PATH|HOME|(HTTPS?|NO)_PROXY|NODE_(USE_SYSTEM_CA|EXTRA_CA_CERTS))$/i;

/**
 * What to run for a server whose `env` is complete. A sandboxed one runs under a launcher process of its own, which
 * holds its proxy. The launcher is outside the sandbox, so nothing of the server's, such as NODE_OPTIONS, applies to it.
 */
export function withSandbox(launch: StdioLaunch, server: Owner): StdioLaunch {
  const { command, args, cwd, env, sandbox } = launch;
  if (!sandbox) return { kind: "stdio", command, args, cwd, env };
  const { files, configFolder, folders } = server.ownPaths;
  const packageKey = hash("sha256", JSON.stringify([server.config.name, files[0], command])).slice(0, 16);
  const spec: SandboxSpec = {
    ...{ command, args, cwd, env, ...sandbox },
    hidden: [...files, configFolder],
    sealed: folders.filter((folder) => folder !== configFolder),
    packageDir: join(server.stateDir, "packages", packageKey),
  };
  const inherited = Object.entries(process.env as Record<string, string>).filter(([name]) => INHERITED.test(name));
  return {
    kind: "stdio",
    command: process.execPath,
    // `.js` in the bundle, `.ts` when Node runs the source.
    args: [join(import.meta.dirname, `sandbox-launcher${extname(import.meta.filename)}`)],
    cwd: "/",
    env: { ...Object.fromEntries(inherited), ...nodeEnvironment(), [SPEC_VARIABLE]: JSON.stringify(spec) },
  };
}
