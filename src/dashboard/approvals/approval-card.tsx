import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Approval } from "../../admin/model.ts";
import { readable, visible } from "../../json/readable.ts";
import { useAction } from "../action.ts";
import { moment, span } from "../format.ts";
import { Badge } from "../parts/badge.tsx";
import { Code } from "../parts/code.tsx";
import { Facts } from "../parts/facts.tsx";
import { ToolName } from "../parts/tool-name.tsx";
import type { Failure } from "../request.ts";
import { ask } from "../session.ts";

/** A card that has just come or moved ignores clicks for this long: they were meant for the one that was there. */
const SETTLE_MS = 600;

interface Props {
  approval: Approval;
  place: number;
  where?: string;
  onDecided(what: string): void;
  /** The gateway refused, since the request or this approver's part of it was decided by then. */
  onTooLate(why: string): void;
}

export function ApprovalCard({ approval, place, where, onDecided, onTooLate }: Props): VNode {
  const { id, server, tool, caller, rule, message, needs, grants, requestedAt, expiresAt, cancelledAt } = approval;
  const text = useMemo(() => readable(approval.arguments), [approval.arguments]);
  const [reason, setReason] = useState("");
  const action = useAction();
  const [settledAt, setSettledAt] = useState<number>();
  useLayoutEffect(() => {
    const timer = setTimeout(() => setSettledAt(place), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [place]);
  const locked = settledAt !== place || action.busy;
  const decide = (verb: "approve" | "deny"): void => {
    if (locked) return;
    void action.run(async () => {
      const decided = await ask(`POST /api/approvals/:id/${verb}`, { id }, { reason }).catch((failure: Failure) => {
        if (failure.status !== 409 && failure.status !== 404) throw failure;
        onTooLate(`${server}/${tool} for ${caller}. ${failure.message}`);
      });
      if (!decided) return;
      const { approved, awaiting } = decided;
      const rest = awaiting ? ` It still needs ${awaiting.join(", ")}.` : "";
      onDecided(`${approved ? "Approved" : "Denied"} ${server}/${tool} for ${caller}.${rest}`);
    });
  };
  const waited = span(Date.now() - Date.parse(requestedAt));
  const left = span(Date.parse(expiresAt) - Date.now());
  const roles = needs?.map((role) => (grants?.[role] ? `${role} (approved by ${grants[role].approver})` : role));
  return (
    <article class={cancelledAt ? "card approval cancelled" : "card approval"} aria-label={`${server}/${tool}`}>
      <div class="stack">
        <h2>
          <ToolName server={server} tool={tool} />
        </h2>
        {cancelledAt && (
          <>
            <Badge tone="quiet">Cancelled</Badge>
            <p class="muted">
              The caller gave up at {moment(Date.parse(cancelledAt))}. A decision applies only if it makes the same call
              again.
            </p>
          </>
        )}
        {message && <p dir="auto">{visible(message)}</p>}
        <Facts
          of={{
            Caller: caller,
            Rule: rule,
            Needs: roles?.join(", "),
            Waiting: cancelledAt ? undefined : waited,
            "Expires in": left,
            ID: id,
            Process: where,
          }}
        />
      </div>
      <div class="stack">
        <Code label="Arguments" text={text} ifCut="Scroll through it before you approve." />
        {action.problem && (
          <p class="notice bad" role="alert">
            {action.problem}
          </p>
        )}
        <input
          type="text"
          aria-label="Reason"
          dir="auto"
          placeholder="Optional reason, for caller and log"
          maxLength={1000}
          value={reason}
          onInput={(event) => setReason(event.currentTarget.value)}
        />
        <div class="buttons">
          <button type="button" aria-disabled={locked} onClick={() => decide("deny")}>
            Deny
          </button>
          <button
            type="button"
            class={cancelledAt ? undefined : "primary"}
            aria-disabled={locked}
            onClick={() => decide("approve")}
          >
            Approve
          </button>
        </div>
      </div>
    </article>
  );
}
