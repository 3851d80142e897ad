import type { VNode } from "preact";
import type { RuleSummary } from "../../admin/model.ts";
import { approversOf } from "../../policy/approvers-text.ts";
import type { Tone } from "../format.ts";
import { Badge } from "../parts/badge.tsx";

const TONES: Record<RuleSummary["effect"], Tone> = { allow: "good", deny: "info", confirm: "warn", approve: "warn" };

export function Rules({ rules, otherwise }: { rules: RuleSummary[]; otherwise: "allow" | "deny" }): VNode {
  return (
    <ul class="rules">
      {rules.map(({ name, effect, who, except, approvers, when, message, observe }) => (
        <li key={name}>
          <Badge tone={observe ? "quiet" : TONES[effect]}>{effect}</Badge>
          <div>
            <b>{name}</b> for {who.join(", ") || "everyone"}
            {except.length > 0 && ` except ${except.join(", ")}`}
            {observe && " (only observed)"}
            {effect === "approve" && <p>approved by {approversOf(approvers)}</p>}
            {when && (
              <p>
                when <code>{when}</code>
              </p>
            )}
            {message && <p class="muted">{message}</p>}
          </div>
        </li>
      ))}
      <li>
        <Badge tone={TONES[otherwise]}>{otherwise}</Badge>
        <span class="muted">
          {rules.length > 0 ? "When none of these matches" : "By default: no rule names this tool"}
        </span>
      </li>
    </ul>
  );
}
