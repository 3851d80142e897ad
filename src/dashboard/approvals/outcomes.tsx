import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Approval, Ended } from "../../admin/model.ts";
import { visible } from "../../json/readable.ts";
import { moment } from "../format.ts";
import { Badge } from "../parts/badge.tsx";
import { ToolName } from "../parts/tool-name.tsx";
import { ask } from "../session.ts";

const MAX_SHOWN = 10;

/** What became of the requests that have left the list while it was open, or of the one that a link names. */
export function Outcomes({ waiting, only }: { waiting: Approval[]; only?: string }): VNode | null {
  const [known, setKnown] = useState<Ended[]>([]);
  const seen = useRef<string[]>([]);
  const ids = waiting.map(({ id }) => id);
  useEffect(() => {
    const gone = (only ? [only] : seen.current).filter((id) => !ids.includes(id));
    seen.current = ids;
    for (const id of gone.slice(-MAX_SHOWN)) {
      // One whose outcome nobody can give is left out.
      void ask("GET /api/approvals/:id/outcome", { id }).then(
        (ended) => setKnown((before) => [ended, ...before.filter((other) => other.id !== id)].slice(0, MAX_SHOWN)),
        () => {},
      );
    }
  }, [ids.join(), only]);
  const shown = known.filter(({ id }) => id === (only ?? id));
  if (shown.length === 0) return null;
  return (
    <section class="card outcomes" aria-label="No longer waiting">
      <header>
        <h2>No longer waiting</h2>
      </header>
      <ul>
        {shown.map(({ id, server, tool, caller, decision, expiresAt }) => (
          <li key={id}>
            <Badge tone={decision ? (decision.approved ? "good" : "info") : "quiet"}>
              {decision ? (decision.approved ? "Approved" : "Denied") : "Expired"}
            </Badge>
            <div>
              <ToolName server={server} tool={tool} /> for <bdi>{visible(caller)}</bdi>
              <p class="muted">
                {decision ? (
                  <>
                    By <bdi>{visible(decision.approver)}</bdi>
                  </>
                ) : (
                  `Not decided by ${moment(Date.parse(expiresAt))}`
                )}
                {decision?.reason && (
                  <>
                    . Reason: <bdi>{visible(decision.reason)}</bdi>
                  </>
                )}
              </p>
            </div>
          </li>
        ))}
      </ul>
    </section>
  );
}
