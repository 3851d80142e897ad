import type { Ending } from "../../telemetry/endings.ts";

export interface ActivityApi {
  /** Takes an `ActivityQuery`. */
  "GET /api/activity": Activity;
  "GET /api/chain": Chain;
  /** Checks every record again. */
  "POST /api/chain/check": Chain;
}

export interface ActivityQuery {
  /** An answer's `older`: the page after it. */
  before?: string;
  /** An answer's `newer`: the live tail. */
  after?: string;
  /** 100 by default, 500 at most. */
  limit?: number;
  /** As `audit query` takes `--who`, `--tool`, `--since` and `--until`. A name is whole, and `*` stands for any text. */
  caller?: string;
  server?: string;
  tool?: string;
  since?: string;
  until?: string;
  /** Anywhere in the record, in any case. */
  text?: string;
  /** A row's `script`: that script and its calls. */
  script?: string;
  /** `event` is what is not a call. */
  ending?: Ending | "event";
}

export interface ActivityRow {
  /** A row can come again, as a call does once it has ended: replace the row that has its id. */
  id: string;
  time: number;
  /** `call`, or an event such as `start`, `reload` or `approval`. */
  type: string;
  /** What became of an event that can go several ways, such as `requested`, `approved` or `refused`. */
  action?: string;
  caller?: string;
  /** The approver or admin who acted. */
  by?: string;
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
  /** The id of the `run_code` row that made this call. That row has its own. */
  script?: string;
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
  /** With `older`: everything after this time has been searched. */
  searchedTo?: number;
  /** How many replicas did not answer, whose records may be missing. */
  unreachable?: number;
}

/** Checked in the background, from the first time that it is asked for. */
export interface Chain {
  /** `intact` only where `audit verify` passes. `unchecked`: a key is lacking, or reading failed. `empty`: no records. */
  state: "checking" | "intact" | "broken" | "unchecked" | "empty";
  /** How many hold, or have been checked so far. */
  records: number;
  files: number;
  /** When the check began. It covers all that the files held then. */
  checkedAt: number | null;
  /** The first few faults, or why it is `unchecked`. */
  problems: string[];
  /** What `intact` does not prove, as `audit verify` words it. */
  limits: string[];
}
