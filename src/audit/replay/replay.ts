import type { Config } from "../../config/types.ts";
import { Policy } from "../../policy/policy.ts";
import type { Effect } from "../../policy/subject.ts";
import { type AuditRecord, textsIn } from "../parts.ts";
import { readAudit, type Selection } from "../reader.ts";
import { type Finding, type Judgement, ReplayJudge } from "./judge.ts";
import { NO_MARKS, ReplayMarks } from "./marks.ts";
import { type Lack, pastEffects, ruleIn } from "./past-call.ts";

/** Rows come from rules' names, so only a damaged log has more. Its calls still count in the totals. */
const MAX_ROWS = 10_000;

interface Counted {
  rule: string;
  calls: number;
  latest: Pick<AuditRecord, "time"> & Record<"caller" | "server" | "tool", unknown>;
}

export interface ReplayReport {
  /** The sum of the next four. */
  calls: number;
  unchanged: number;
  changed: number;
  unjudged: number;
  /** Those that rules do not decide. */
  skipped: number;
  changes: (Counted & { was: string; now: Effect })[];
  lacking: (Counted & { lacks: Lack })[];
  /** `calls` and `unjudged` are by this config's rule, and `recorded` by the rule of that name at the time. */
  observed: { rule: string; effect: string; calls: number; unjudged: number; recorded: number }[];
}

/** Judges the selected calls by `config`. It reads the log once, and keeps only counts and callers' marks. */
export async function replayAudit(dir: string, config: Config, selection: Selection): Promise<ReplayReport> {
  const policy = await Policy.compile(config);
  const judge = new ReplayJudge(config, policy);
  const marks = policy.rules.some(({ condition }) => condition?.readsSeen) ? new ReplayMarks(config.policy) : undefined;
  const tally = new Tally();
  for (const { name, effect, observe } of policy.rules) if (observe) tally.observing(name, effect);
  const since = selection.since?.toISOString() ?? "";
  // A mark may come from a call that is earlier than those selected, or that the filters leave out.
  for await (const entry of readAudit(
    dir,
    marks ? { ...selection, since: undefined, matches: undefined, hints: undefined } : selection,
  )) {
    const { record } = entry;
    if (record.type === "marks" && record.action === "cleared") marks?.clear(entry);
    if (record.type !== "call") continue;
    const seen = marks?.atCall(entry) ?? NO_MARKS;
    const target = judge.targetOf(record);
    const judgement = target && judge.judge(entry, target, seen);
    const isSent = judgement && wouldBeSent(record, judgement.finding);
    if (target && isSent !== false) marks?.add(entry, target, isSent === true);
    if (!marks || (record.time >= since && selection.matches?.(record) !== false)) tally.add(record, judgement);
  }
  return tally.report();
}

/** People, limits and plug-ins are taken to answer as they did, and a person to agree to a call that was made. */
function wouldBeSent(record: AuditRecord, finding: Finding): boolean | "maybe" {
  const effect = "effect" in finding ? finding.effect : undefined;
  if (effect === "deny") return false;
  if (record.decision === "allow") return effect ? true : "maybe";
  const past = pastEffects(record);
  if (past.includes("allow") || (effect && past.includes(effect))) return false;
  return effect === "allow" || "maybe";
}

class Tally {
  private readonly totals = { calls: 0, unchanged: 0, changed: 0, unjudged: 0, skipped: 0 };
  private readonly changes = new Map<string, ReplayReport["changes"][number]>();
  private readonly lacking = new Map<string, ReplayReport["lacking"][number]>();
  private readonly observed = new Map<string, ReplayReport["observed"][number]>();

  observing(rule: string, effect: string): ReplayReport["observed"][number] {
    return rowIn(this.observed, { rule, effect }, { calls: 0, unjudged: 0, recorded: 0 });
  }

  add(record: AuditRecord, judgement: Judgement | undefined): void {
    this.totals.calls++;
    this.totals[judgement ? this.count(record, judgement.finding) : "skipped"]++;
    for (const each of judgement?.observed ?? [])
      this.observing(each.rule, each.effect)["lack" in each ? "unjudged" : "calls"]++;
    for (const note of textsIn(record.observed)) {
      const [effect = "", ...reason] = note.split(":");
      this.observing(ruleIn(reason.join(":")), effect).recorded++;
    }
  }

  report(): ReplayReport {
    const ranked = <Row extends { calls: number }>(rows: Map<string, Row>): Row[] =>
      [...rows.values()].sort((one, other) => other.calls - one.calls);
    const { totals, changes, lacking, observed } = this;
    return { ...totals, changes: ranked(changes), lacking: ranked(lacking), observed: ranked(observed) };
  }

  private count(record: AuditRecord, finding: Finding): "unjudged" | "unchanged" | "changed" {
    const { time, caller, server, tool } = record;
    const latest = { time, caller, server, tool };
    const note = (row: Counted): void => void Object.assign(row, { calls: row.calls + 1, latest });
    if ("lack" in finding) {
      note(rowIn(this.lacking, { rule: finding.rule, lacks: finding.lack }, { calls: 0, latest }));
      return "unjudged";
    }
    const past = pastEffects(record);
    if (past.includes(finding.effect)) return "unchanged";
    // Where nothing else decides, the change is that of the rule which no longer does.
    const rule =
      finding.rule === "default" && record.effect !== "allow" && past.length === 1 ? formerRule(record) : finding.rule;
    note(rowIn(this.changes, { rule, was: past.join(" or "), now: finding.effect }, { calls: 0, latest }));
    return "changed";
  }
}

function formerRule({ reason }: AuditRecord): string {
  return reason === "default" ? reason : `default, in place of ${ruleIn(reason)}`;
}

function rowIn<Key extends object, Counts>(rows: Map<string, Key & Counts>, key: Key, counts: Counts): Key & Counts {
  const id = JSON.stringify(key);
  const row = rows.get(id) ?? { ...key, ...counts };
  if (rows.size < MAX_ROWS) rows.set(id, row);
  return row;
}
