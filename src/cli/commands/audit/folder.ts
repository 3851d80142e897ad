import { existsSync, statSync } from "node:fs";
import { UsageError } from "../../../config/error.ts";
import { absolutePath } from "../../../config/files.ts";
import { loadAuditConfig } from "../../../config/load.ts";
import { locateConfig } from "../../../config/locate.ts";
import { auditDir, stateDir } from "../../../state/folder.ts";
import type { Options } from "../../output.ts";

export interface AuditOptions extends Options {
  dir?: string;
}

const ELSEWHERE = "The first call starts one. If it is elsewhere, name its folder with --dir, or its config with -c.";

/** Where the log is, and what checks it. Reading needs no key, and with `--dir` no config either. */
export function auditSettings(
  options: AuditOptions,
  { withKey = false, mayBeGone = false } = {},
): { dir: string; hmacKey?: string[]; retain?: number } {
  const path = withKey || options.dir === undefined ? configIfAny(options) : undefined;
  const audit = path ? loadAuditConfig(path, withKey ? [] : ["hmacKey"]) : undefined;
  const dir = options.dir === undefined ? auditDir(audit ?? {}, stateDir()) : absolutePath(options.dir);
  if (existsSync(dir) ? !statSync(dir).isDirectory() : !mayBeGone)
    throw new UsageError(`There is no audit log at ${dir}. ${options.dir === undefined ? ELSEWHERE : "Check --dir."}`);
  return { dir, hmacKey: audit?.hmacKey, retain: audit?.retain };
}

export function configIfAny({ config }: Options): string | undefined {
  try {
    return locateConfig(config, { workingFolder: true });
  } catch (error) {
    if (config !== undefined || process.env.MANIFOLD_CONFIG) throw error;
    return undefined;
  }
}
