import type { Config } from "../../config/types.ts";
import { lockCommand } from "../../features/lock/command.ts";
import { mistakesByLock } from "../../features/name-check/index.ts";
import { unmatchedPatterns } from "../../features/name-check/unmatched.ts";
import type { Examination } from "./examination.ts";
import type { Finding } from "./finding.ts";

const CLIENT_LIMITS = { Windsurf: 100, "VS Code": 128 };

export function* listFindings(config: Config, examinations: readonly Examination[]): Generator<Finding> {
  for (const { mistake, denies, ...found } of unmatchedPatterns(config, examinations))
    yield { level: denies || mistake === "certain" ? "error" : "warning", ...found };
  const tools = examinations.reduce((sum, { vitals }) => sum + (vitals?.tools ?? 0), 0);
  const exceeded = Object.entries(CLIENT_LIMITS).filter(([, most]) => tools > most);
  if (exceeded.length === 0 || config.discovery !== "list") return;
  const limits = exceeded.map(([client, most]) => `${client} takes ${most}`).join(" and ");
  yield {
    level: "warning",
    message: `The servers offer ${tools} tools, but ${limits}.`,
    fix: "List fewer, with allowTools or a profile, or set discovery: search.",
  };
}

/** For `check`, which starts no server, and so goes by the tools that the lock pins. */
export function lockFindings(config: Config): Finding[] {
  return mistakesByLock(config).map(({ mistake, message, fix }) => ({
    level: mistake === "certain" ? "error" : "warning",
    message,
    fix: `${fix} If the tool is newer than gateway.lock, run \`${lockCommand(config.path)}\`.`,
  }));
}
