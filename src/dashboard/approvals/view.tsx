import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { visible } from "../../json/readable.ts";
import { Empty } from "../parts/empty.tsx";
import { linkTo } from "../route.ts";
import { processLabel, type ViewProps } from "../system.ts";
import { ApprovalCard } from "./approval-card.tsx";
import { Outcomes } from "./outcomes.tsx";

export function ApprovalsView({ system, params: { id }, refresh }: ViewProps): VNode {
  const [last, setLast] = useState("");
  const [refused, setRefused] = useState("");
  const heading = useRef<HTMLHeadingElement>(null);
  const approvals = system.approvals.filter((approval) => !id || approval.id === id);
  const decided = (what: string, refusal = ""): void => {
    setRefused(visible(refusal));
    setLast(visible(what));
    // The button that has the focus is about to go, and the next call's button must not inherit it.
    heading.current?.focus({ preventScroll: true });
    refresh();
  };
  return (
    <>
      <div class="heading">
        <h1 ref={heading} tabIndex={-1}>
          Approvals
        </h1>
        <span class="muted" role="status">
          {last}
        </span>
        {id && <a href={linkTo("approvals")}>Show all</a>}
      </div>
      {refused && (
        <p class="notice warn" role="alert">
          {refused}
        </p>
      )}
      {system.unlisted && approvals.length > 0 && (
        <p class="notice warn">More calls may be waiting unseen. {visible(system.unlisted)}</p>
      )}
      {approvals.length === 0 && (
        <div class="card">
          {system.unlisted ? (
            <Empty title="Calls may be waiting unseen">{visible(system.unlisted)}</Empty>
          ) : id ? (
            <Empty title="This request is not waiting">It may be decided or expired, or for other approvers.</Empty>
          ) : (
            <Empty title="Nothing is waiting">
              A call appears here when a rule with <code>effect: approve</code> holds it.
            </Empty>
          )}
        </div>
      )}
      {approvals.map((approval, place) => (
        <ApprovalCard
          key={approval.id}
          approval={approval}
          place={place}
          where={processLabel(system, approval.process)}
          onDecided={decided}
          onTooLate={(why) => decided("", why)}
        />
      ))}
      <Outcomes waiting={approvals} only={id} />
    </>
  );
}
