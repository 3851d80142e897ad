import { type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, statSync, watch } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { quote } from "@anthropic-ai/sandbox-runtime/dist/utils/shell-quote.js";
import { sandboxKind } from "../platform/sandbox.ts";
import { Access } from "./access.ts";
import type { Backend } from "./backend.ts";
import { ancestors, kindOf } from "./paths.ts";
import { findProgram } from "./program.ts";
import type { Confined } from "./spec.ts";
import { terminateInside } from "./terminate.ts";

/** Carries the command and its environment past the programs that build the sandbox, which they must not affect. */
const SCRIPT = "MANIFOLD_SANDBOX_SCRIPT";
/** Less than the gateway allows after SIGTERM, so that the temp folder is still removed. */
const TERM_GRACE_MS = 1800;

let terminateCommand: (() => boolean) | undefined;
let stopCode: number | undefined;

/** Exits once the running command has ended on SIGTERM, or has had its time to. */
export function stop(code: number): void {
  if (stopCode !== undefined) return;
  stopCode = code;
  if (!terminateCommand?.()) process.exit(code);
  setTimeout(() => process.exit(code), TERM_GRACE_MS);
}

/** Runs a command in a sandbox, and returns its exit code. It throws if the sandbox cannot be set up. */
export async function runConfined(confined: Confined, stdio: StdioOptions): Promise<number> {
  const isLinux = sandboxKind() === "bubblewrap";
  const backend: Backend = isLinux
    ? (await import("./bubblewrap.ts")).bubblewrap
    : (await import("./seatbelt.ts")).seatbelt;
  const access = new Access(backend.system, confined);
  // Not TMPDIR, which may be too long for a socket's path.
  const folder = realpathSync(mkdtempSync("/tmp/manifold-sandbox-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  const temp = join(folder, "tmp");
  mkdirSync(temp);
  const ending = new AbortController();
  const ended = ending.signal;
  if (isLinux) exitIfReplaced(access.exposedFiles, ended);
  const command = `eval "$${SCRIPT}"`;
  const [program, ...args] = await backend.wrap({ confined, access, command, folder, temp, ended });
  // Below level 2, bash takes a socket on stdin for a remote login, and reads ~/.bashrc.
  const env = { PATH: "/usr/bin:/bin", SHLVL: "2", [SCRIPT]: scriptFor(confined, temp) };
  // Out of our process group, whose SIGTERM would end bubblewrap at once. It still dies with this process.
  const child = spawn(program, args, { stdio, env, cwd: "/", detached: isLinux });
  // On macOS the command is in our group, and has had the signal.
  terminateCommand = () => !isLinux || terminateInside(temp);
  process.once("exit", () => child.kill("SIGKILL"));
  const [code, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
  if (stopCode !== undefined) process.exit(stopCode);
  terminateCommand = undefined;
  ending.abort();
  if (code) backend.diagnose?.();
  return code ?? 128 + constants.signals[signal];
}

function scriptFor(confined: Confined, temp: string): string {
  const { command, args, cwd, network } = confined;
  // The library has set the proxy variables. It exempts loopback and private addresses, which have no other way out.
  const given = Object.entries(confined.env).filter(([name]) => !/^(https?|all|no)_proxy$/i.test(name));
  const proxy = network.length > 0 ? { NODE_USE_ENV_PROXY: "1" } : {};
  const variables = Object.entries({ ...proxy, ...Object.fromEntries(given), TMPDIR: temp, TMP: temp, TEMP: temp });
  const { plain = [], odd } = Object.groupBy(
    variables.map(([name, value]) => `${name}=${value}`),
    (text) => (/^[a-z_]\w*=/i.test(text) ? "plain" : "odd"),
  );
  const program = findProgram(command, confined) ?? command;
  return [
    `unset ${SCRIPT} NO_PROXY no_proxy`,
    `${quote(["cd", cwd])} || exit`,
    quote(["export", ...plain]),
    quote(["exec", ...(odd ? ["/usr/bin/env", "--", ...odd] : []), program, ...args]),
  ].join("\n");
}

/** A mount covers one file, not its name: it is gone once an editor renames a new file into place. */
function exitIfReplaced(files: string[], signal: AbortSignal): void {
  const inode = (file: string): number | undefined => (kindOf(file) ? statSync(file).ino : undefined);
  for (const file of files) {
    const covered = inode(file);
    watch(ancestors(file).find(kindOf) ?? "/", { signal }, () => {
      if (inode(file) === covered) return;
      console.error(`SandboxError: ${file} was replaced, so the server needs a new sandbox that hides it.`);
      process.exit(1);
    });
  }
}
