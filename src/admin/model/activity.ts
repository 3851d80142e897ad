import type { Ending } from "../../telemetry/endings.ts";

export interface ActivityApi {
  /** Takes an `ActivityQuery`. */
  "GET /api/activity": Activity;
  "GET /api/chain": Chain;
}

export interface ActivityQuery {
  /** An answer's `older`: the page after it. */
  before?: string;
  /** An answer's `newer`: the live tail. */
  after?: string;
  /** 100 by default, 500 at most. */
  limit?: number;
  /** These three match a part of the field, in any case; `text` matches anywhere in the record. */
  caller?: string;
  server?: string;
  tool?: string;
  text?: string;
  /** `event` is what is not a call. */
  ending?: Ending | "event";
}

export interface ActivityRow {
  /** A row can come again, as a call does once it has ended: replace the row that has its id. */
  id: string;
  time: number;
  /** `call`, or an event such as `start`, `reload` or `approval`. */
  type: string;
  caller?: string;
  method?: string;
  server?: string;
  tool?: string;
  /** Why it was allowed or denied, why a reload was refused, or what caused a gap. */
  reason?: string;
  /** Absent for an event, and for a call with no result yet. */
  ending?: Ending;
  /** The audit log's own, more precise outcome. */
  outcome?: string;
  durationMs?: number;
  /** For the detail view: the record and its result as JSON text. */
  record: string;
  result?: string;
}

export interface Activity {
  /** Newest first. A search reads only so far in one request, so there may be none and still an `older`. */
  rows: ActivityRow[];
  /** Null at the start of the log. In an answer to `after`, not null means that rows were skipped: start afresh. */
  older: string | null;
  newer: string;
}

/** Checked in the background, from the first time that it is asked for. */
export interface Chain {
  state: "checking" | "intact" | "broken" | "unchecked";
  /** How many have been checked. */
  records: number;
  checkedAt: number | null;
  /** The first few faults, or why it is `unchecked`. */
  problems: string[];
}
