// A local socket is a file, with a short limit on its path. On Windows it is a named pipe, which leaves no file.
import { rmSync } from "node:fs";
import { chmod, mkdir, mkdtemp, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";

/** macOS allows 103 bytes and Linux 107. */
const LONGEST_PATH = 103;

/** Makes a folder that only this user can enter. Its owner could replace what is in it, so that must be this user. */
export async function makePrivateFolder(folder: string, user = process.geteuid?.()): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  if (user !== undefined && (await stat(folder)).uid !== user) {
    throw new Error(`${folder} belongs to another user. Remove it, or set MANIFOLD_STATE_DIR to a folder of your own.`);
  }
  await chmod(folder, 0o700);
}

/** Where to listen: in `folder`, if the system allows. */
export async function socketPath(folder: string, id: string, platform = process.platform): Promise<string> {
  if (platform === "win32") return `\\\\.\\pipe\\manifold-${id}`;
  const beside = join(folder, `${id}.sock`);
  if (Buffer.byteLength(beside) <= LONGEST_PATH) return beside;
  // TMPDIR may be as long. `mkdtemp` makes a folder that only its owner can enter.
  return join(await mkdtemp(`/tmp/manifold-${id}-`), "control.sock");
}

export function removeSocket(path: string, id: string, platform = process.platform): void {
  if (platform === "win32") return;
  const hasOwnFolder = basename(dirname(path)).startsWith(`manifold-${id}-`);
  rmSync(hasOwnFolder ? dirname(path) : path, { force: true, recursive: true });
}
