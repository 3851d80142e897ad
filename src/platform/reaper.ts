import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { extname, join } from "node:path";
import pTimeout from "p-timeout";
import { nodeEnvironment } from "./programs.ts";
import type { Tree } from "./windows-processes.ts";

const EXIT_MS = 1000;

/** Keeps the latest list of process groups that it is sent. */
const SCRIPT = `while read -r line; do trees=$line; done
[ -n "$trees" ] || exit 0
for tree in $trees; do kill -s TERM -- "-$tree"; done
sleep 2
for tree in $trees; do kill -s KILL -- "-$tree"; done`;

/**
 * A process that is told of the servers' process trees, and ends them when its input closes. The kernel closes that
 * pipe however the gateway dies, so even `kill -9` leaves no orphans. Windows needs one too: libuv's job object ends
 * only the gateway's own children, such as `cmd.exe`, and lets theirs break away.
 */
export class Reaper implements AsyncDisposable {
  private readonly trees = new Map<number, Tree>();
  private helper: ChildProcess | undefined;
  private readonly windows: boolean;

  constructor(platform = process.platform) {
    this.windows = platform === "win32";
  }

  add(pid: number, startedAt = Date.now()): void {
    const tree = { pid, from: startedAt };
    this.trees.set(pid, tree);
    this.tell(tree);
  }

  /** On Windows, where nothing else can find them, this also ends the processes that have outlived the first. */
  delete(pid: number, exitedAt = Date.now()): void {
    const tree = this.trees.get(pid);
    this.trees.delete(pid);
    if (tree) this.tell({ ...tree, until: exitedAt });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const { helper } = this;
    if (!helper?.pid || !helper.stdin?.writable) return;
    helper.stdin.end();
    await pTimeout(once(helper, "exit"), { milliseconds: EXIT_MS, message: false });
  }

  private tell(change: Tree): void {
    // A helper that could not start for lack of descriptors, or was killed, is replaced.
    const isNew = !this.helper?.stdin?.writable;
    if (isNew) this.helper = startHelper(this.windows);
    const lines = this.windows
      ? [...(isNew ? this.trees.values() : []), change].map((tree) => JSON.stringify(tree))
      : [[...this.trees.keys()].join(" ")];
    this.helper?.stdin?.write(`${lines.join("\n")}\n`);
  }
}

function startHelper(windows: boolean): ChildProcess | undefined {
  // `.js` in the bundle, `.ts` when Node runs the source.
  const program = join(import.meta.dirname, `windows-reaper${extname(import.meta.filename)}`);
  const { command, args, env } = windows
    ? { command: process.execPath, args: [program], env: nodeEnvironment("win32") }
    : { command: "/bin/sh", args: ["-c", SCRIPT], env: {} };
  try {
    const helper = spawn(command, args, {
      detached: true,
      windowsHide: true,
      env,
      stdio: ["pipe", "ignore", "ignore"],
    });
    // An image without a shell needs no reaper: its processes end with the container.
    helper.on("error", () => {}).unref();
    helper.stdin?.on("error", () => {});
    return helper;
  } catch {
    // Node emits only five of the system's errors, and throws the rest, such as ENOMEM.
    return undefined;
  }
}
