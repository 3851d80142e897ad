// Each process appends the same calls at three resolutions, to files of its own. The finer, the sooner it is deleted.
import { hash } from "node:crypto";
import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { readExpiry } from "../../state/expiry.ts";
import { DAY_MS } from "../../util/duration.ts";
import { unlessMissing } from "../../util/line-files.ts";

export const HOUR_MS = 3_600_000;
const MAX_FILES = 5000;
const NAME = /^(\d+)-(\d+)-([\da-f]+)-([\w-]+)\.jsonl$/;

/** In milliseconds: the time that one line covers, that one file covers, and for which a file is kept after that. */
export interface Tier {
  step: number;
  span: number;
  keep: number;
}

export const FINEST: Tier = { step: 5000, span: HOUR_MS, keep: HOUR_MS };
export const COARSEST: Tier = { step: HOUR_MS, span: DAY_MS, keep: 30 * DAY_MS };
export const TIERS: readonly Tier[] = [FINEST, { step: 300_000, span: DAY_MS, keep: 2 * DAY_MS }, COARSEST];

export interface HistoryFile {
  path: string;
  tier: Tier;
  /** No line in it starts at or after this time. */
  end: number;
  configId: string;
  process: string;
}

export function historyDir(stateDir: string): string {
  return join(stateDir, "history");
}

export function configId(path: string): string {
  return hash("sha256", path).slice(0, 12);
}

export function floorTo(step: number, time: number): number {
  return time - (time % step);
}

export function fileName({ step, span }: Tier, at: number, config: string, process: string): string {
  return `${floorTo(span, at) + span}-${step}-${configId(config)}-${process}.jsonl`;
}

/** Oldest first. */
export async function listHistory(dir: string): Promise<HistoryFile[]> {
  return ((await readdir(dir).catch(unlessMissing)) ?? []).sort().flatMap((name) => {
    const [, end, step, configId = "", process = ""] = NAME.exec(name) ?? [];
    const tier = TIERS.find((each) => each.step === Number(step));
    return tier ? { path: join(dir, name), tier, end: Number(end), configId, process } : [];
  });
}

export async function pruneHistory(dir: string, clockFile: string): Promise<void> {
  const files = await listHistory(dir);
  const expiry = await readExpiry(clockFile, () => files.map(({ end }) => end).filter((end) => end < Date.now()));
  for (const [at, { path, tier, end }] of files.entries()) {
    if (end < expiry(tier.keep) || at < files.length - MAX_FILES) await rm(path, { force: true });
  }
}
