import type { VNode } from "preact";
import { concernsOf } from "../admin/attention.ts";
import { visible } from "../json/readable.ts";
import { linkTo } from "./route.ts";
import type { SystemState } from "./system.ts";

const MOST_SHOWN = 3;

/** What needs attention, in a line each, above every view but Overview, which lists it in full. */
export function Banner({ system, view }: { system: SystemState; view: string }): VNode | null {
  // Waiting calls have a count in the navigation. A down server has its row, whose button must not move as it recovers.
  const omitted = ["Checking", "Approval", view === "servers" && "Server down"];
  const concerns = concernsOf(system).filter(({ kind }) => !omitted.includes(kind));
  if (!concerns[0]) return null;
  return (
    <aside class={`notice banner concerns ${concerns[0].tone}`} aria-label="Warnings">
      <div>
        {concerns.slice(0, MOST_SHOWN).map(({ kind, subject, why }) => (
          <p key={kind + subject + why} class="clip">
            <strong>
              {kind}: {visible(subject)}.
            </strong>{" "}
            <span>{visible(why.replace(/\s+/g, " "))}</span>
          </p>
        ))}
      </div>
      <a href={linkTo("")}>{concerns.length > MOST_SHOWN ? `${concerns.length - MOST_SHOWN} more` : "Details"}</a>
    </aside>
  );
}
