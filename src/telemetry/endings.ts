/**
 * How a call ended. `toolError` is the server's own error, and `crashed` includes a server that is down.
 * Stored history depends on this order.
 */
export const ENDINGS = ["ok", "toolError", "timeout", "crashed", "denied", "other"] as const;
export type Ending = (typeof ENDINGS)[number];

const BY_OUTCOME = new Map<string, Ending>([
  ["ok", "ok"],
  ["tool_error", "toolError"],
  ["error", "toolError"],
  ["bad_reply", "toolError"],
  ["timeout", "timeout"],
  ["crashed", "crashed"],
  ["unavailable", "crashed"],
  ["denied", "denied"],
  ["over_limit", "denied"],
  ["unknown_name", "denied"],
  ["unknown_resource", "denied"],
  ["audit_failed", "denied"],
]);

/** `outcome` is the word that the metrics and the audit log use. */
export function endingOf(outcome: string): Ending {
  return BY_OUTCOME.get(outcome) ?? "other";
}

/** Whether a request's duration says anything of its tool. A later round of a call is not admitted again. */
export function hasRun(outcome: string, admitted: boolean): boolean {
  const ending = endingOf(outcome);
  return ending === "other" ? admitted : ending !== "denied" && outcome !== "unavailable";
}
