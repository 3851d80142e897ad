import { foldCase } from "../../json/strings.ts";
import { ignoresCase, isSameEntry } from "../../platform/file-names.ts";

/** Characters that macOS's older file system leaves out of a name. */
const IGNORABLE = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g;
/** Such as `SECRET~1`. Only the disk knows which folder has it. */
const SHORT_NAME = /^[^~]{1,6}~\d{1,6}(?:\.[^.]{0,3})?$/;

/** Whether a normalized path is a folder or lies in it, on any file system. */
export function surelyUnder(path: string, folder: string, windows: boolean): boolean {
  if (!windows) return path.startsWith(folder);
  // Windows drops a name's last dots and spaces, so `.. ` may lead out. It folds ASCII letters everywhere.
  const lower = (text: string): string => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
  return lower(path).startsWith(lower(folder)) && !/\/[. ]+\//.test(path);
}

/** Whether some file system may take a normalized path for a folder or for something in it. */
export function possiblyUnder(path: string, folder: string, windows: boolean, local: boolean): boolean {
  if (path.startsWith(folder)) return true;
  if (!windows && differsPlainly(path, folder)) return false;
  const wanted = folder.split("/").slice(0, -1);
  const given = path.split("/", wanted.length + 1);
  // A share may be a drive of the same machine, as `\\localhost\c$` is.
  if (windows && (/\/[. ]+\//.test(path) || (path.startsWith("//") && !folder.startsWith("//")))) return true;
  if (given.length <= wanted.length) return false;
  let needsCaseFolding = false;
  for (const [at, name] of wanted.entries()) {
    const other = given[at] as string;
    if (other === name || other.normalize() === name.normalize()) continue;
    if (windows && (SHORT_NAME.test(other) || SHORT_NAME.test(name))) continue;
    if (loosely(other, windows) !== loosely(name, windows)) return false;
    needsCaseFolding = true;
  }
  // On Linux, only a few mounts ignore case, and the disk tells which.
  return !needsCaseFolding || !local || ignoresCase() || isSameEntry(given.slice(0, -1).join("/"), folder);
}

/** Whether the first difference is between two ASCII characters that no file system takes for the same. */
function differsPlainly(path: string, folder: string): boolean {
  let at = 0;
  while (path.charCodeAt(at) === folder.charCodeAt(at)) at++;
  const [one, other] = [path.charCodeAt(at), folder.charCodeAt(at)];
  return one < 0x80 && other < 0x80 && (one | 0x20) !== (other | 0x20);
}

/** A name as the most lenient file system compares it. */
export function loosely(name: string, windows: boolean): string {
  // After a colon comes the name of a stream, as in `vault::$INDEX_ALLOCATION`.
  const bare = windows ? name.replace(/(?<=..):.*/s, "").replace(/(?<![. ])[. ]+$/, "") : name;
  return foldCase(bare.replace(IGNORABLE, "").normalize("NFD")).normalize();
}
