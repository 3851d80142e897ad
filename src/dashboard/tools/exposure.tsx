import type { VNode } from "preact";
import type { MergedTool } from "../../admin/model.ts";
import { visible } from "../../json/readable.ts";
import { Badge } from "../parts/badge.tsx";

/** What keeps a tool out of the caller's list, if anything does. */
export function Exposure({ tool: { hiddenBy, bySearch, elsewhere } }: { tool: MergedTool }): VNode | null {
  if (hiddenBy)
    return <Badge tone={hiddenBy.startsWith("the lock") ? "warn" : "info"}>Hidden by {visible(hiddenBy)}</Badge>;
  if (elsewhere) return <Badge tone="info">Hidden in some processes</Badge>;
  return bySearch ? <Badge tone="quiet">Found by search</Badge> : null;
}
