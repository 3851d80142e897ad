// The process that runs one server in a sandbox. The server inherits its pipes, so no message passes through it.
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { sandboxKind } from "../platform/sandbox.ts";
import { withPackage } from "./packages/fetch.ts";
import { programPaths } from "./program.ts";
import { runConfined, stop } from "./run.ts";
import { type Confined, type SandboxSpec, SETUP_FAILED, SPEC_VARIABLE } from "./spec.ts";

// Exit handlers remove the temp folder.
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"] as const) {
  process.on(signal, () => stop(128 + constants.signals[signal]));
}

try {
  if (!sandboxKind()) throw new Error("sandbox needs Linux or macOS. On Windows, run the gateway in WSL 2.");
  const { instanceDir, packageDir, ...spec }: SandboxSpec = JSON.parse(process.env[SPEC_VARIABLE] ?? "");
  if (!existsSync(spec.cwd)) throw new Error(`Its working folder ${spec.cwd} does not exist.`);
  const own = { read: [], write: instanceDir ? [instanceDir] : [] };
  const server: Confined = { ...spec, program: programPaths(spec), own };
  process.exit(await runConfined(await withPackage(server, packageDir), "inherit"));
} catch (error) {
  process.stderr.write(`SandboxError: ${(error as Error).message}\n`, () => process.exit(SETUP_FAILED));
}
