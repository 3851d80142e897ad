import { hash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { writeStateFile } from "../../state/files.ts";
import { log } from "../../telemetry/log.ts";
import { unlessMissing } from "../../util/line-files.ts";

const VERSION = 1;
const shape = z.object({ version: z.literal(VERSION), offsets: z.record(z.string(), z.int().min(0)) });

/** By file name, how many of its bytes the collector has accepted. */
export type Offsets = Record<string, number>;

/** The config whose records are shipped. Config objects all have one path, so they are told apart by their hash. */
export interface Owner {
  path: string;
  hash?: string;
}

/** Each config has its own. It lies with the log, which may outlive the state folder. */
export function cursorPath(dir: string, owner: Owner): string {
  return join(dir, `otlp-${hash("sha256", owner.path + (owner.hash ?? ""), "hex").slice(0, 16)}.json`);
}

export async function readCursor(path: string): Promise<Offsets> {
  const text = await readFile(path, "utf8").catch(unlessMissing);
  if (text === undefined) return {};
  let stored: { version?: number } | undefined;
  try {
    stored = JSON.parse(text);
    return shape.parse(stored).offsets;
  } catch {
    if (Number(stored?.version) > VERSION) throw new Error(`${path} was written by a later release of Manifold.`);
    log.warn(`${path} is damaged, so all audit records will be shipped again.`);
    await writeCursor(path, {});
    return {};
  }
}

export function writeCursor(path: string, offsets: Offsets): Promise<void> {
  return writeStateFile(path, JSON.stringify({ version: VERSION, offsets }));
}
