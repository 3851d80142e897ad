import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { readPipe } from "./pipes.ts";

const REASONS: Record<string, string> = {
  ENOENT: "does not exist",
  EISDIR: "is a folder, not a file",
  EACCES: "may not be read by this user",
  ERR_ENCODING_INVALID_ENCODED_DATA: "is not UTF-8 text. Save it as UTF-8",
};

/** Resolves a path against a folder, with a leading `~` as the home folder. */
export function absolutePath(path: string, folder = "."): string {
  return resolve(
    folder,
    path.replace(/^~(?=$|[\\/])/, () => homedir()),
  );
}

/** A file's exact text, or the end of a sentence that says why there is none. */
export function readText(path: string): { text: string; bytes: Uint8Array } | { failure: string } {
  try {
    const stats = statSync(path);
    const file = stats.isFile() || stats.isDirectory() ? { bytes: readFileSync(path) } : readPipe(resolve(path), stats);
    if ("failure" in file) return file;
    return { text: new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(file.bytes), ...file };
  } catch (error) {
    const { code = "" } = error as NodeJS.ErrnoException;
    return { failure: `${REASONS[code] ?? `cannot be read (${code})`}.` };
  }
}

export function withoutByteOrderMark(text: string): string {
  return text.replace(/^\uFEFF/, "");
}
