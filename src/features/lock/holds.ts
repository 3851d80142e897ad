import { hash } from "node:crypto";
import type { AuditLog } from "../../audit/log.ts";
import type { Config } from "../../config/types.ts";
import { log } from "../../telemetry/log.ts";
import { lockCommand } from "./command.ts";
import { type Change, type Lock, subjectOf } from "./lock.ts";
import { damageAdvice, lockPath } from "./lock-file.ts";

const MAX_REMEMBERED = 50_000;

/** Logs and audits each change that the lock holds back once, however many lists and reloads meet it. */
export class HoldReports {
  private readonly reported = new Set<string>();
  private readonly audit: Pick<AuditLog, "event">;

  constructor(audit: Pick<AuditLog, "event">) {
    this.audit = audit;
  }

  follow(config: Config, lock: Lock | undefined): void {
    if (config.lock?.damage) log.error(`${lockPath(config.path)} ${damageAdvice(config)}`);
    // A damaged lock holds everything back, and none of it is a change.
    if (lock && !lock.damage) lock.onHold = (change) => this.report(change, config.path);
    else this.reported.clear();
  }

  private report(change: Change, configPath: string): void {
    const { reported } = this;
    const key = hash("sha256", JSON.stringify(change), "base64");
    if (reported.size === reported.add(key).size) return;
    if (reported.size > MAX_REMEMBERED) reported.delete(reported.values().next().value as string);
    const { server, tool, kind, current } = change;
    const advice = `Review it with \`${lockCommand(configPath)} --check\`.`;
    log.warn(`gateway.lock holds back the ${kind} ${subjectOf(change)}. ${advice}`, { server });
    this.audit.event("held", { server, tool: tool ?? null, change: kind, definition: hash("sha256", current.join()) });
  }
}
