import { textsIn } from "../audit/parts.ts";
import type { Entry } from "../audit/selection.ts";
import { RUN_CODE } from "../features/search/definitions.ts";
import { endingOf } from "../telemetry/endings.ts";
import type { ActivityRow } from "./model.ts";

const text = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);

export function rowOf({ series, record, line, result }: Entry): ActivityRow {
  // The log has a call to a server that never started as denied. The metrics count it with the crashes.
  const refusal = record.reason === "unavailable" ? "unavailable" : "denied";
  const outcome = record.decision === "deny" ? refusal : text(result?.outcome);
  const isScript = record.type === "call" && !record.server && record.tool === RUN_CODE;
  const script = isScript ? record.seq : record.script;
  return {
    id: `${series}:${record.seq}`,
    time: Date.parse(record.time),
    type: record.type,
    action: actionOf(record),
    caller: text(record.caller),
    by: text(record.approver ?? record.admin),
    method: text(record.method),
    server: text(record.server),
    tool: text(record.tool),
    reason: reasonOf(record),
    ending: outcome === undefined ? undefined : endingOf(outcome),
    outcome,
    durationMs: typeof result?.durationMs === "number" ? result.durationMs : undefined,
    script: typeof script === "number" ? `${series}:${script}` : undefined,
    record: line,
    result: JSON.stringify(result),
  };
}

function actionOf({ accepted, awaiting, action, change }: Entry["record"]): string | undefined {
  if (accepted === false) return "refused";
  return textsIn(awaiting).length > 0 ? "partly approved" : text(action ?? change);
}

function reasonOf({ type, reason, cause, action, rule, count }: Entry["record"]): string | undefined {
  if (type === "login_failures_omitted" && typeof count === "number") return `${count} more`;
  return text(reason ?? cause ?? (action === "requested" ? rule : undefined));
}
