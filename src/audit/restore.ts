import { closeSync, fstatSync, mkdirSync, openSync, readSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { log } from "../telemetry/log.ts";

const CHUNK_BYTES = 1024 * 1024;
/** The file may have been deleted to make room, which holding on to it would prevent. Or another has its name. */
const HOPELESS = ["ENOSPC", "EDQUOT", "EEXIST"];

/**
 * Puts a deleted file back at its path, from the descriptor that still holds its bytes, and swaps `fd` for the copy's.
 * Returns false if it was not deleted, or cannot ever be put back. Throws if a later attempt may work.
 */
export function restoreDeleted(file: { path: string; fd: number; bytes: number }): boolean {
  const { nlink, size } = fstatSync(file.fd);
  if (nlink > 0 || size !== file.bytes) return false;
  let copy: number | undefined;
  try {
    mkdirSync(dirname(file.path), { recursive: true, mode: 0o700 });
    copy = openSync(file.path, "wx+", 0o600);
    copyBytes(file.fd, copy);
  } catch (error) {
    const { code = "", syscall } = error as NodeJS.ErrnoException;
    if (copy === undefined) {
      if (HOPELESS.includes(code) && !(code === "EEXIST" && syscall === "mkdir")) return false;
      throw error;
    }
    closeSync(copy);
    rmSync(file.path, { force: true });
    return false;
  }
  closeSync(file.fd);
  file.fd = copy;
  log.warn("The current audit file was deleted, and has been put back.", { file: file.path });
  return true;
}

function copyBytes(from: number, to: number): void {
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  for (let at = 0, read = -1; read !== 0; at += read) {
    read = readSync(from, chunk, 0, CHUNK_BYTES, at);
    writeFileSync(to, chunk.subarray(0, read));
  }
}
