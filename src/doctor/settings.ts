import { isSlashed, SLASHED } from "../config/regex-slips.ts";
import type { Snapshot } from "../gateway/snapshot.ts";
import { callerFindings } from "./callers.ts";
import type { Finding } from "./finding.ts";

/** What is valid but probably not meant, as far as the config alone shows. `check` and `doctor` both warn of it. */
export function* settingFindings({ config, policy }: Snapshot): Generator<Finding> {
  yield* callerFindings(config);
  for (const { name, condition } of policy.rules)
    for (const doubt of condition?.doubts ?? []) yield { level: "warning", message: `Rule "${name}" ${doubt}` };
  for (const [index, entry] of config.policy.redactResults.entries()) {
    if (entry !== "secrets" && isSlashed(entry.pattern))
      yield { level: "warning", message: `policy.redactResults[${index}] ${SLASHED}` };
  }
}
