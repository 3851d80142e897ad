import { spawn } from "node:child_process";
import { parse } from "node:path";
import { text } from "node:stream/consumers";
import { nodeEnvironment } from "./programs.ts";

/** Starts its arguments in a session of their own and exits, so that they are no descendant of ours. */
const FORK = `require("node:child_process")
  .spawn(process.execPath, process.argv.slice(1), { detached: true, windowsHide: true, stdio: "inherit" })
  .unref()`;

/**
 * Runs Node so that it outlives this process, its process group, and a client that ends all our descendants. It gets
 * `input` on stdin and none of our variables. Resolves to the first thing that it prints.
 */
export function startDaemon(args: readonly string[], input: string): Promise<string> {
  const { promise, resolve, reject } = Promise.withResolvers<string>();
  const child = spawn(process.execPath, ["-e", FORK, "--", ...args], {
    // Any other folder could not be removed or unmounted while it runs.
    cwd: parse(process.execPath).root,
    env: nodeEnvironment(),
    detached: true,
    windowsHide: true,
  });
  child.on("error", reject);
  if (!child.pid) return promise;
  child.stdin.on("error", () => {}).end(input);
  child.stdout.once("data", (printed) => resolve(String(printed)));
  text(child.stderr).then((said) => reject(new Error(/^\w*Error\b.*/m.exec(said)?.[0] ?? said.trim())), reject);
  return promise.finally(() => {
    child.stdout.destroy();
    child.stderr.destroy();
  });
}
