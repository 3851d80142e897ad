import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import lockfile from "proper-lockfile";

/** Runs `action` while no other command changes the file, which need not exist yet. */
export async function withFileLock<T>(path: string, action: () => Promise<T>): Promise<T> {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const release = await lockfile.lock(existsSync(path) ? realpathSync(path) : path, {
    realpath: false,
    // Longer than the ten seconds after which a killed holder's lock is taken over.
    retries: { retries: 600, factor: 1, minTimeout: 50 },
  });
  try {
    return await action();
  } finally {
    await release();
  }
}
