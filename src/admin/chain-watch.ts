import { stat } from "node:fs/promises";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Hashing } from "../audit/chain.ts";
import { type Part, unlessMissing } from "../audit/parts.ts";
import { verifyAudit } from "../audit/verify.ts";
import { type CheckedPart, checkPart } from "../audit/verify-part.ts";
import { messageOf } from "../protocol/errors.ts";
import type { AuditScope } from "./audit-scope.ts";
import type { Chain } from "./model.ts";

const BETWEEN_PASSES_MS = 2000;
/** In a file that is growing, only this finds an edit to what was checked before. */
const START_OVER_MS = 3_600_000;
/** A slice takes about a millisecond, so this keeps the check under a hundredth of a busy process. */
const BUSY_PAUSE_MS = 150;
const MAX_PROBLEMS = 5;

/** Verifies the audit log while a dashboard asks for it: in small slices, and each record once. */
export class ChainWatch {
  private chain: Chain = { state: "checking", records: 0, checkedAt: null, problems: [] };
  private readonly checked = new Map<string, CheckedPart & { size: number; changed: number }>();
  private startedOver = Date.now();
  private nextPass = 0;
  private readonly scope: AuditScope;
  private readonly signal: AbortSignal | undefined;

  constructor(scope: AuditScope, signal?: AbortSignal) {
    this.signal = signal;
    this.scope = scope;
  }

  /** Answers at once with what is known, and starts another pass if one is due. */
  status(): Chain {
    if (performance.now() >= this.nextPass) {
      this.nextPass = Infinity;
      // A pass covers only what was written before it began.
      const checkedAt = Date.now();
      void this.pass()
        .catch((error) => ({ state: "unchecked" as const, records: 0, problems: [messageOf(error)] }))
        .then((found) => {
          this.chain = { ...found, checkedAt };
          this.nextPass = performance.now() + BETWEEN_PASSES_MS;
        });
    }
    return this.chain;
  }

  private async pass(): Promise<Omit<Chain, "checkedAt">> {
    if (Date.now() - this.startedOver > START_OVER_MS) {
      this.checked.clear();
      this.startedOver = Date.now();
    }
    const { config, hmacKey } = this.scope.source;
    let keyed = 0;
    const series = await this.scope.series((header) => {
      const checkable = config !== undefined || !header?.keyId;
      if (!checkable) keyed++;
      return checkable;
    });
    const report = await verifyAudit("", { hmacKey, series, check: (part, hashings) => this.check(part, hashings) });
    const { ok, records } = report;
    if (ok && keyed > 0) {
      const why = `${keyed} of the series are keyed. Run "manifold dashboard -c FILE" with the config that has the key.`;
      return { state: "unchecked", records, problems: [why] };
    }
    const problems = report.problems
      .slice(0, MAX_PROBLEMS)
      .map(({ file, line, message }) => `${basename(file)}${line ? `:${line}` : ""} ${message}`);
    return { state: ok ? "intact" : "broken", records, problems };
  }

  private async check(part: Part, hashings: readonly Hashing[]): Promise<CheckedPart> {
    const { size = 0, ctimeMs: changed = 0 } = (await stat(part.path).catch(unlessMissing)) ?? {};
    const before = this.checked.get(part.path);
    if (before?.size === size && before.changed === changed) return before;
    const from = before && size > before.size ? before : undefined;
    const checked = await checkPart(part, hashings, { from, until: size, afterSlice: (lines) => this.pause(lines) });
    this.checked.set(part.path, { ...checked, size, changed });
    return checked;
  }

  /** Leaves the event loop to calls between slices, for longer if it is busy. */
  private async pause(lines: number): Promise<void> {
    if (this.chain.state === "checking") this.chain.records += lines;
    const before = performance.eventLoopUtilization();
    const options = { ref: false, signal: this.signal };
    await sleep(2, undefined, options);
    if (performance.eventLoopUtilization(before).utilization > 0.3) await sleep(BUSY_PAUSE_MS, undefined, options);
  }
}
