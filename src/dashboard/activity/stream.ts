import type { Activity, ActivityRow } from "../../admin/model.ts";
import type { Failure, Query } from "../request.ts";
import { ask } from "../session.ts";

export const PAGE = 100;

function merged(known: ActivityRow[], fresh: ActivityRow[]): ActivityRow[] {
  const byId = new Map([...fresh, ...known, ...fresh].map((row) => [row.id, row]));
  return [...byId.values()].sort((a, b) => b.time - a.time);
}

/** Whether the search has yet to fill the list or reach the start of the log. */
export function isSearching({ rows, older }: Activity, wanted: number): boolean {
  return older !== null && rows.length < wanted;
}

/** The newest `wanted` rows: searched for a step at a time, then kept current by asking only for what changed. */
export async function follow(filters: Query, wanted: number, last?: Activity): Promise<Activity> {
  if (!last) return ask("GET /api/activity", { ...filters, limit: PAGE });
  if (isSearching(last, wanted)) return withOlder(filters, last);
  const answer = await ask("GET /api/activity", { ...filters, limit: PAGE, after: last.newer });
  const rows = merged(last.rows, answer.rows);
  // Rows that were skipped or dropped would leave a hole, and a replica that is back has not been searched.
  const stale = answer.older !== null || rows.length > wanted + 2 * PAGE || answer.unreachable !== last.unreachable;
  return stale ? follow(filters, wanted) : { ...last, rows, newer: answer.newer };
}

async function withOlder(filters: Query, last: Activity): Promise<Activity> {
  try {
    const page = await ask("GET /api/activity", { ...filters, limit: PAGE, before: last.older ?? undefined });
    const unreachable = page.unreachable || last.unreachable;
    return { ...page, rows: merged(page.rows, last.rows), newer: last.newer, unreachable };
  } catch (failure) {
    // The gateway keeps only so many places in the log.
    if ((failure as Failure).status === 410) return follow(filters, PAGE);
    throw failure;
  }
}
