import type { VNode } from "preact";
import type { ActivityRow } from "../../admin/model.ts";
import { visible } from "../../json/readable.ts";
import { ENDINGS } from "../format.ts";
import { Badge } from "../parts/badge.tsx";
import { eventOf } from "./events.ts";

export function EndingBadge({ row }: { row: ActivityRow }): VNode {
  if (row.type === "call" && !row.ending) return <Badge tone="quiet">No result</Badge>;
  const { label, tone } = row.ending ? ENDINGS[row.ending] : eventOf(row);
  return <Badge tone={tone}>{visible(label)}</Badge>;
}
