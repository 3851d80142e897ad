import { randomUUID } from "node:crypto";
import * as z from "zod";
import { selectionFor } from "../audit/filter.ts";
import { walkSeries } from "../audit/reader.ts";
import type { Entry, Selection } from "../audit/selection.ts";
import { writesSoFar } from "../audit/series.ts";
import { UsageError } from "../config/error.ts";
import { ENDINGS, endingOf } from "../telemetry/endings.ts";
import { RecentMap } from "../util/recent-map.ts";
import { rowOf } from "./activity-row.ts";
import type { AuditScope } from "./audit-scope.ts";
import type { Activity, ActivityRow } from "./model.ts";
import { yieldToCalls } from "./pace.ts";
import { ApiError } from "./route.ts";

/** How long one request searches. Then it answers with what it has, and says how far it came. */
const SEARCH_MS = 600;
/** Searching this much takes about 5 ms, so the pause keeps a search near a fiftieth of a busy process. */
const SLICE_BYTES = 4 * 1024 * 1024;
const BUSY_PAUSE_MS = 250;
/** Each may hold a block of the log. */
const MAX_BOOKMARKS = 32;
/** A record gets its time a little before it is written. */
const WRITE_LAG_MS = 250;

const filter = z.string().trim().optional();
export const activityQuery = z.object({
  before: z.string().optional(),
  after: z
    .string()
    .regex(/^\d{1,14}$/, "must be the `newer` of an answer")
    .optional(),
  limit: z.coerce.number().int().min(1).max(500).default(100),
  caller: filter,
  server: filter,
  tool: filter,
  text: z.string().toLowerCase().optional(),
  since: filter,
  until: filter,
  script: z
    .string()
    .regex(/^[\w-]+:\d{1,15}$/, "must be the `script` of a row")
    .optional(),
  ending: z.enum([...ENDINGS, "event"]).optional(),
});
type Query = z.output<typeof activityQuery>;

/** A search under way. It holds no file open. */
interface Search {
  steps: AsyncGenerator<Entry | string>;
  /** What the reader's selection cannot tell. */
  keeps(row: ActivityRow): boolean;
}

interface Bookmark extends Search {
  /** Kept so that asking again gives the same page. */
  page?: Promise<Activity>;
}

/** Pages through the audit log from its end, so that the cost does not depend on its length. */
export class ActivityFeed {
  private readonly bookmarks = new RecentMap<Bookmark>(MAX_BOOKMARKS);
  private readonly scope: AuditScope;
  private bytesSincePause = 0;
  private writes = 0;

  constructor(scope: AuditScope) {
    this.scope = scope;
  }

  async read(query: Query): Promise<Activity> {
    const newer = String(Date.now() - WRITE_LAG_MS);
    if (query.before === undefined) return this.page(await this.search(query), query.limit, newer);
    const bookmark = this.bookmarks.get(query.before);
    if (!bookmark) throw new ApiError(410, "This place in the log is forgotten. Start again from the newest.");
    bookmark.page ??= this.page(bookmark, query.limit, newer);
    return bookmark.page;
  }

  private async search(query: Query): Promise<Search> {
    const { text = "", ending, script } = query;
    const selection = selectionOf(query);
    const all = await this.scope.series();
    const series = script ? new Map([...all].filter(([name]) => script.startsWith(`${name}:`))) : all;
    return {
      steps: walkSeries(series, { ...selection, afterRead: (bytes) => this.pace(bytes) }),
      keeps: (row) =>
        (!ending || ending === (row.type === "call" ? row.ending : "event")) &&
        (!script || row.script === script) &&
        row.record.toLowerCase().includes(text),
    };
  }

  /** With no call since the last slice, there is nobody to pause for. */
  private pace(bytes: number): Promise<void> | undefined {
    this.bytesSincePause += bytes;
    if (this.bytesSincePause < SLICE_BYTES) return undefined;
    this.bytesSincePause = 0;
    const [before, now] = [this.writes, writesSoFar()];
    this.writes = now;
    return now > before ? yieldToCalls(BUSY_PAUSE_MS) : undefined;
  }

  private async page({ steps, keeps }: Search, limit: number, newer: string): Promise<Activity> {
    const deadline = performance.now() + SEARCH_MS;
    const rows: ActivityRow[] = [];
    let searchedTo: number;
    do {
      const { done, value: step } = await steps.next();
      if (done) return { rows, older: null, newer };
      searchedTo = Date.parse(typeof step === "string" ? step : step.record.time);
      if (typeof step === "string") continue;
      const row = rowOf(step);
      if (keeps(row)) rows.push(row);
    } while (rows.length < limit && performance.now() < deadline);
    const older = randomUUID();
    this.bookmarks.set(older, { steps, keeps });
    return { rows, older, newer, searchedTo };
  }
}

function selectionOf({ caller, server, tool, since, until, text = "", ending, script, after }: Query): Selection {
  try {
    const given = { who: caller || undefined, server: server || undefined, tool: tool || undefined };
    const selection = selectionFor({ ...given, since, until }, ["since", "until"]);
    // A block is searched undecoded, where only ASCII has a case.
    for (const piece of text.match(/[ -~]+/g) ?? []) selection.hints.push(new RegExp(RegExp.escape(piece), "gi"));
    if (script) selection.hints.push(new RegExp(`"(?:seq|script)":${script.split(":")[1]},`, "g"));
    if (ending === "event") selection.hints.push(/Z","type":"(?!call"|result")/g);
    else if (ending === "crashed") selection.outcome = (outcome) => [ending, "denied"].includes(endingOf(outcome));
    else if (ending) selection.outcome = (outcome) => endingOf(outcome) === ending;
    const changedSince = after && new Date(Number(after)).toISOString();
    return { ...selection, changedSince, newestFirst: true, anyFormat: true };
  } catch (error) {
    throw error instanceof UsageError ? new ApiError(400, error.message) : error;
  }
}
