import type { VNode } from "preact";
import type { ActivityRow } from "../../admin/model.ts";
import { visible } from "../../json/readable.ts";
import { linkTo } from "../route.ts";
import { eventOf } from "./events.ts";

/** What a row is about. Names wrap instead of being cut, since two may differ anywhere. */
export function Subject({ row }: { row: ActivityRow }): VNode {
  const { type, server, tool = row.method } = row;
  return (
    <>
      {type !== "call" && <span class="event">{visible(eventOf(row).title)} </span>}
      <bdi>
        {server && <span class="muted">{visible(tool ? `${server}/` : server)}</span>}
        {tool && visible(tool)}
      </bdi>
    </>
  );
}

/** Leads from a script to its calls, and from each call back to the script. */
export function ScriptLink({ row: { id, script }, onClick }: { row: ActivityRow; onClick?(): void }): VNode | null {
  if (!script) return null;
  return (
    <a class="script-link" href={linkTo("activity", { script })} onClick={onClick}>
      {script === id ? "Its calls" : "Its script"}
    </a>
  );
}
