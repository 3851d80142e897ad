import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { link, mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import type * as z from "zod";
import { ConfigError } from "../config/error.ts";

/**
 * Writes a file that only its owner can read. Other gateway processes may be reading it, so it appears whole or not
 * at all. `publish` can be `link`, which fails if another process got there first.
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
    await publish(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}

/** Reads a JSON file that is made at its first use. If two processes make it at once, both get the first one's. */
export async function sharedStateFile<T>(path: string, shape: z.ZodType<T>, make: () => T): Promise<T> {
  if (!existsSync(path)) {
    await writeStateFile(path, `${JSON.stringify(make(), null, 2)}\n`, link).catch((error) => {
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
