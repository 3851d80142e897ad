import { readFileSync } from "node:fs";
import type { Attempt } from "./client.ts";
import { type Faults, HEALTHY, KILLED, type Kill } from "./faults.ts";

export interface Verdict {
  figures: [title: string, value: string | number][];
  /** For each invariant, the cases that break it. */
  breaches: [title: string, cases: string[]][];
}

const linesOf = (path: string): string[] => readFileSync(path, "utf8").split("\n").filter(Boolean);
const describe = ({ tag, server, answers }: Attempt): string => `${tag} to ${server}: ${JSON.stringify(answers)}`;

/** Compares three accounts: the clients', the servers' journal and the audit log. The gateway has stopped by now. */
export function judge(attempts: readonly Attempt[], faults: Faults): Verdict {
  const records = faults.auditFolder.records();
  const audited = new Set(records.flatMap((record) => (record.decision === "allow" && record.arguments) || []));
  const reloads = records.filter(({ type }) => type === "reload");
  const runs = new Map<string, number>();
  for (const tag of linesOf(faults.journal)) runs.set(tag, (runs.get(tag) ?? 0) + 1);

  const awaited = attempts.filter(({ dropped }) => !dropped);
  const failed = awaited.filter(({ pid }) => !pid);
  const casualties = failed.filter(({ server }) => KILLED.includes(server));
  const outages = faults.kills.map((kill) => outageAfter(kill, attempts)).sort((a, b) => a - b);
  const steady = new Set(
    attempts.flatMap(({ server, pid }) => (server.startsWith("steady") && pid ? [`${server} ${pid}`] : [])),
  );
  const accepted = reloads.filter((reload) => reload.accepted).length;
  return {
    figures: [
      ["Calls", attempts.length],
      ["Servers killed", faults.kills.length],
      ["Config edits, valid and invalid", `${faults.edits} and ${faults.invalidEdits}`],
      ["Reloads, accepted and refused", `${accepted} and ${reloads.length - accepted}`],
      ["Clients dropped, and calls cut by that", `${faults.drops} and ${attempts.length - awaited.length}`],
      ["Suspensions", faults.suspensions],
      ["Clock moves", faults.clockMoves],
      ["Audit folders taken away", faults.auditFolder.taken.length],
      ["Calls failed for each kill", (casualties.length / (faults.kills.length || 1)).toFixed(1)],
      [
        "From a kill to the next result, median and longest",
        `${outages[outages.length >> 1] ?? 0} and ${outages.at(-1) ?? 0} ms`,
      ],
    ],
    breaches: [
      ["Calls without exactly one answer", awaited.filter(({ answers }) => answers.length !== 1).map(describe)],
      ["Calls that ran twice", [...runs].filter(([, times]) => times > 1).map(([tag]) => tag)],
      ["Calls that ran and are not in the audit log", [...runs.keys()].filter((tag) => !audited.has(tag))],
      ["Errors from healthy servers", failed.filter(({ server }) => HEALTHY.includes(server)).map(describe)],
      ["Failed calls that were not in flight at a kill", unexplained(casualties, faults.kills).map(describe)],
      ["Killed servers that did not come back", outages.filter((millis) => !Number.isFinite(millis)).map(String)],
      ["Restarts of untouched servers", [...steady].slice(HEALTHY.filter((name) => name.startsWith("steady")).length)],
    ],
  };
}

function outageAfter({ server, pid, at }: Kill, attempts: readonly Attempt[]): number {
  const next = attempts.find((each) => each.server === server && each.started > at && each.pid && each.pid !== pid);
  return Math.round((next?.ended ?? Number.POSITIVE_INFINITY) - at);
}

/** A kill takes a moment to be noticed. A call sent in that moment is in flight too. */
const NOTICE_MS = 100;

/** A client has one call open at a time, so a kill excuses one failure for each client. */
function unexplained(failures: readonly Attempt[], kills: readonly Kill[]): Attempt[] {
  const excused = new Set(
    kills.flatMap(({ server, at }) => {
      const open = failures.filter(
        (call) => call.server === server && call.started < at + NOTICE_MS && call.ended > at,
      );
      return open.filter((call) => call === open.find(({ client }) => client === call.client));
    }),
  );
  return failures.filter((call) => !excused.has(call));
}
