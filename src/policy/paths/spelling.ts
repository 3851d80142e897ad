// Paths as text. Here a path has forward slashes, and a normalized one ends with a slash, so `startsWith` tests a folder.
import { unescape as percentDecode } from "node:querystring";
import { hasWindowsPaths } from "../../platform/file-names.ts";

/** A path that no rule can be sure about. The message goes to the model and the audit log, so it quotes nothing. */
export class PathError extends Error {}

export const notAbsolute = (): PathError =>
  new PathError("a path is not absolute, so there is no telling where it leads. Give it in full");

export const IS_WINDOWS = hasWindowsPaths();

/** `/`, a drive or a network share. No `..` leads out of one. */
const WINDOWS_ROOT = /^(?:[a-z]:\/|\/\/[^/]+\/[^/]+\/?|\/)/i;
const POSIX_ROOT = /^\//;
/** No system opens a longer path, or a path with a longer name in it. */
export const MAX_PATH = 4096;
export const MAX_NAME = 255;
/** Each costs an object when a text is read as a path. */
const MAX_SEPARATORS = 300_000;
const QUOTES = "\"'`";

/** What some servers do to a path before they open it. */
const LENIENCIES: readonly ((text: string) => string)[] = [
  trimmed,
  (text) => text.replace(/^file:(?:\/\/[^/]*)?(?:\/(?=[a-z]:))?([^?#]*).*/is, "$1"),
  (text) => (text.includes("%") ? percentDecode(text) : text),
  (text) => text.replaceAll("\\", "/"),
];

export interface SplitPath {
  /** Empty for a relative path. */
  root: string;
  names: string[];
}

/** Whether a folder is written as on Windows, which decides how paths are compared with it. */
export function isWindowsPath(folder: string): boolean {
  return /^(?:[a-z]:[\\/]|\\\\)/i.test(folder);
}

/** Throws if reading a text as a path would hold up other calls. */
export function checkLength(text: string): void {
  if (text.length <= MAX_SEPARATORS) return;
  let count = 0;
  for (const mark of "/\\%") {
    for (let at = text.indexOf(mark); at >= 0; at = text.indexOf(mark, at + 1)) {
      if (++count <= MAX_SEPARATORS) continue;
      throw new PathError(`a string that may be a path has over ${MAX_SEPARATORS} slashes or escapes. Split it up`);
    }
  }
}

/** The text itself, and every way in which a lenient server might read it. */
export function spellingsOf(text: string): Set<string> {
  // Every combination of a long text would take too long. It gets none of the changes, and all of them.
  if (text.length > MAX_PATH) return new Set([text, LENIENCIES.reduce((rest, change) => change(rest), text)]);
  const spellings = new Set([text]);
  for (const change of LENIENCIES) for (const each of [...spellings]) spellings.add(change(each));
  return spellings;
}

function trimmed(text: string): string {
  const bare = text.trim();
  let [start, end] = [0, bare.length];
  while (start < end && QUOTES.includes(bare.charAt(start))) start++;
  while (end > start && QUOTES.includes(bare.charAt(end - 1))) end--;
  return bare.slice(start, end).trim();
}

export function split(text: string, windows: boolean): SplitPath {
  // `\\?\C:\x` and `\\?\UNC\host\share` are the long forms of `C:\x` and `\\host\share`.
  const path = windows
    ? text.replaceAll("\\", "/").replace(/^\/[/?][?.]\/(unc\/)?/i, (_, unc) => (unc ? "//" : ""))
    : text;
  const root = (windows ? WINDOWS_ROOT : POSIX_ROOT).exec(path)?.[0] ?? "";
  const names = path
    .slice(root.length)
    .split("/")
    .filter((name) => name !== "" && name !== ".");
  return { root: root.replace(/(?<=[^/])$/, "/"), names };
}

/** Resolves `..` by the text alone. A relative path keeps those that lead above its start. */
export function withoutParents({ root, names }: SplitPath): SplitPath {
  const kept: string[] = [];
  for (const name of names) {
    if (name !== "..") kept.push(name);
    else if (kept.length > 0 && kept.at(-1) !== "..") kept.pop();
    else if (!root) kept.push(name);
  }
  return { root, names: kept };
}

/** As much of a long path as a system could open or create. It may be a short one that is padded with `x/..`. */
export function shortened(path: SplitPath): SplitPath {
  const { root, names } = withoutParents(path);
  let length = 0;
  const end = names.findIndex((name) => {
    length += name.length + 1;
    return name.length > MAX_NAME || length > MAX_PATH;
  });
  return { root, names: end < 0 ? names : names.slice(0, end + 1).map((name) => name.slice(0, MAX_NAME + 1)) };
}

export function isAbsolute(path: string, windows: boolean): boolean {
  const { root } = split(path.slice(0, MAX_PATH), windows);
  return root !== "" && !(windows && root === "/");
}

export function joined({ root, names }: SplitPath): string {
  return names.length > 0 ? `${root}${names.join("/")}/` : root;
}

export function normalized(text: string, windows: boolean): string {
  return joined(withoutParents(split(text, windows)));
}

/** A normalized path's parent, that one's, and so on to the root. */
export function foldersAbove(path: string, windows: boolean): string[] {
  const { root, names } = split(path, windows);
  return names.map((_, depth) => joined({ root, names: names.slice(0, depth) }));
}
