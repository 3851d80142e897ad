import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { constants, copyFile, link, mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { LockOptions } from "proper-lockfile";
import type * as z from "zod";
import { ConfigError } from "../config/error.ts";
import { log } from "../telemetry/log.ts";

/** How a rename fails while a reader, a virus scanner or an indexer has either file open: on Windows, and on its shares. */
const IN_USE = new Set(["EPERM", "EBUSY", "EACCES"]);
const IN_USE_MS = 10_000;
const LONGEST_PAUSE_MS = 100;
/** A lock whose holder was killed is taken over after this long. */
const STALE_LOCK_MS = 10_000;

/** Repeats a rename or a deletion that fails because another process has the file open. */
export async function retryWhileInUse<T>(action: () => Promise<T>, mostMs = IN_USE_MS): Promise<T> {
  const end = performance.now() + mostMs;
  for (let pause = 1; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    try {
      return await action();
    } catch (error) {
      if (!IN_USE.has((error as NodeJS.ErrnoException).code ?? "") || performance.now() >= end) throw error;
    }
    await sleep(pause);
  }
}

/**
 * Writes a file that only its owner can read. Other gateway processes may be reading it, so it appears whole or not
 * at all. `publish` puts the draft in its place, and is repeated while either is in use.
 */
export async function writeStateFile(
  path: string,
  content: string | Buffer | readonly Buffer[],
  publish: (draft: string, path: string) => Promise<void> = rename,
): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${randomUUID()}.tmp`;
  try {
    await writeFile(draft, content, { mode: 0o600 });
    await retryWhileInUse(() => publish(draft, path));
  } finally {
    // A draft that stays behind must not hide how the write went.
    await retryWhileInUse(() => rm(draft, { force: true }), LONGEST_PAUSE_MS).catch(() => {});
  }
}

/** Fails if another process got there first. FAT and many shared folders have no hard links, and get a copy. */
function publishOnce(draft: string, path: string): Promise<void> {
  return link(draft, path).catch(() => copyFile(draft, path, constants.COPYFILE_EXCL));
}

/** Reads a JSON file that is made at its first use. If two processes make it at once, both get the first one's. */
export async function sharedStateFile<T>(path: string, shape: z.ZodType<T>, make: () => T): Promise<T> {
  if (!existsSync(path)) {
    await writeStateFile(path, `${JSON.stringify(make(), null, 2)}\n`, publishOnce).catch((error) => {
      if (!existsSync(path)) throw error;
    });
  }
  const text = await readFile(path, "utf8");
  try {
    return shape.parse(JSON.parse(text));
  } catch {
    throw ConfigError.about(path, "is damaged, or was written by a later release. Delete it to have a new one made.");
  }
}

/** Runs `action` while no other process does for this path. It waits for about 45 seconds. */
export async function withFileLock<T>(path: string, action: () => Promise<T>): Promise<T> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  return holding(
    await lock(path, {
      realpath: existsSync(path),
      stale: STALE_LOCK_MS,
      retries: { retries: 450, minTimeout: 5, maxTimeout: LONGEST_PAUSE_MS },
      onCompromised: () => log.warn(`The lock on ${path} was lost while it was held.`),
    }),
    action,
  );
}

/** Runs `action` unless another process holds the lock. Its signal is aborted if the lock is lost meanwhile. */
export async function ifLockIsFree<T>(
  path: string,
  options: Pick<LockOptions, "retries" | "stale" | "update">,
  action: (lost: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  const lost = new AbortController();
  const release = await lock(path, { ...options, realpath: false, onCompromised: () => lost.abort() }).catch((error) =>
    error.code === "ELOCKED" ? undefined : Promise.reject(error),
  );
  return release && holding(release, () => action(lost.signal));
}

async function lock(path: string, options: LockOptions): Promise<() => Promise<void>> {
  return (await import("proper-lockfile")).default.lock(path, options);
}

async function holding<T>(release: () => Promise<void>, action: () => Promise<T>): Promise<T> {
  try {
    return await action();
  } finally {
    await release().catch(() => {});
  }
}
