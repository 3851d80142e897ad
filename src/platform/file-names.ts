// Which paths name the same file.
import { realpathSync, statSync } from "node:fs";

/** macOS has `/Users` and others here too. Such a firmlink is not a symlink, so `realpath` need not follow it. */
const DATA_VOLUME = "/System/Volumes/Data";

export function hasWindowsPaths(platform = process.platform): boolean {
  return platform === "win32";
}

/** Whether a name has several spellings as a rule. On Linux, only a few mounts ignore case. */
export function ignoresCase(platform = process.platform): boolean {
  return platform !== "linux";
}

/** An existing path with its links followed, in the one spelling that the disk has for it. */
export function pathOnDisk(path: string): string {
  return withoutFirmlink(realpathSync.native(path));
}

export function withoutFirmlink(path: string, platform = process.platform, volume = DATA_VOLUME): string {
  if (platform !== "darwin" || !path.startsWith(`${volume}/`)) return path;
  const usual = path.slice(volume.length);
  return isSameEntry(path, usual) ? usual : path;
}

export function isSameEntry(...paths: string[]): boolean {
  try {
    const [one, other] = paths.map((path) => statSync(path.replace(/\/$/, ""), { bigint: true }));
    return one?.ino === other?.ino && one?.dev === other?.dev;
  } catch {
    return false;
  }
}
