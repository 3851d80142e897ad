import { signInProblem } from "../../config/http.ts";
import { isSlashed, SLASHED } from "../../config/regex-mistakes.ts";
import type { Snapshot } from "../../gateway/snapshot.ts";
import { callerFindings } from "./callers.ts";
import type { Examination } from "./examination.ts";
import type { Finding } from "./finding.ts";
import { prefixFindings } from "./prefixes.ts";
import { renameFindings } from "./renames.ts";

/** What is valid but probably not meant. `check` reports it too, though it has examined no server. */
export function* settingFindings(
  { config, policy }: Snapshot,
  examinations: readonly Examination[] = [],
): Generator<Finding> {
  for (const message of config.warnings) yield { level: "warning", message };
  const signIn = signInProblem(config);
  if (signIn) yield { level: "error", message: signIn };
  yield* callerFindings(config);
  yield* prefixFindings(config, examinations);
  yield* renameFindings(config, examinations);
  for (const { name, condition } of policy.rules)
    for (const warning of condition?.warnings ?? []) yield { level: "warning", message: `Rule "${name}" ${warning}` };
  for (const { name, effect, condition } of policy.rules) {
    const message = `Rule "${name}" allows nothing, since a rule that reads seen only narrows.`;
    if (effect === "allow" && condition?.readsSeen)
      yield { level: "warning", message, fix: "Allow without it, and deny when the marks are seen." };
  }
  for (const [index, entry] of config.policy.redactResults.entries()) {
    if (entry !== "secrets" && isSlashed(entry.pattern))
      yield { level: "error", message: `policy.redactResults[${index}] ${SLASHED}` };
  }
  const recorded = config.audit.arguments;
  for (const mode of Array.isArray(recorded) ? recorded.filter((name) => name === "full" || name === "redacted") : []) {
    const message = `audit.arguments lists "${mode}", so it records the value of an argument of that name.`;
    yield { level: "warning", message, fix: `To record all values, write "arguments: ${mode}", without brackets.` };
  }
}
