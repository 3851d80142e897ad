// The admin API as the page and the commands use it: each path, and what it answers. It imports types only.
// A time that is a number is milliseconds since 1970. All text may come from a server or a caller: show it as text.

import type { Approval, Decided, Decision } from "../features/approvals/store.ts";
import type { Change } from "../features/lock/lock.ts";
import type { Ending } from "../telemetry/endings.ts";
import type { LogEntry } from "../upstream/logs/reader.ts";
import type { ServerStatus } from "../upstream/pool/status.ts";

export type { Approval, Change, Decision, Ending, LogEntry, ServerStatus };

/**
 * Every request carries `Authorization: Bearer SESSION`, and a 401 means: sign in again. There are no cookies.
 * Ask for paths relative to the page (`api/…`), since a proxy may serve it under a prefix.
 */
export interface Api {
  /** The bearer is the code from the link's fragment (`/#code=CODE`, good once), or an admin's key or token. */
  "POST /api/session": Session;
  "POST /api/session/end": Record<string, never>;
  /** A fresh code for a link. */
  "POST /api/codes": { code: string };
  "GET /api/processes": Processes;
  /** `?range=SECONDS`, 900 by default and 30 days at most. */
  "GET /api/overview": Overview;
  "GET /api/servers": Servers;
  /** `?process=ID&server=NAME` */
  "POST /api/servers/restart": Record<string, never>;
  /** `?server=NAME&lines=COUNT`, 200 by default and 5,000 at most. The latest lines, oldest first. */
  "GET /api/servers/log": { lines: LogEntry[] };
  /** `?version=V`, from the last answer. */
  "GET /api/tools": Tools;
  /** `?process=ID&server=NAME&tool=OWN_NAME` */
  "GET /api/tool": ToolDetail;
  /** Takes an `ActivityQuery`. */
  "GET /api/activity": Activity;
  "GET /api/chain": Chain;
  "GET /api/approvals": Approvals;
  /** These two take a JSON body, `{ "reason": TEXT }`, which may be left out. */
  "POST /api/approvals/:id/approve": Decided;
  "POST /api/approvals/:id/deny": Decided;
}

/** The body of every answer that is not a 200. */
export interface Problem {
  error: { message: string };
}

export interface Session {
  /** Keep it in sessionStorage. */
  token: string;
  /** A caller's id, or `operator`. */
  admin: string;
  /** For one who is no admin. Only `/api/approvals` and the session's own two paths are open to them. */
  approverOnly?: true;
  expiresAt: number;
}

/** An item with the process that it belongs to, by its `GatewayProcess.id`. */
export type WithProcess<T> = T & { process: string };

/** What is wrong with a process itself. Each is the cause, and is absent while all is well. */
export interface Troubles {
  /** The audit log cannot be written, so every call is refused. */
  auditFailing?: string;
  /** The config on disk was refused, so an older one is in force. */
  reloadRefused?: string;
  /** A replica cannot use Redis, so it takes no new callers, and refuses calls that need a limit or an approval. */
  redisDown?: string;
  /** Other replicas, which it names, have another config. */
  configDiffers?: string;
  /** Deny lists, rules and rate limits that name a tool or prompt which no server lists. */
  idleRestrictions?: string[];
}

/** Whom a `stdio` process serves. */
export interface WindowInfo {
  /** What the client calls itself. Absent until it has said. */
  client?: string;
  project?: string;
}

export interface GatewayProcess extends Troubles, WindowInfo {
  id: string;
  host: string;
  pid: number;
  /** `serve`, `stdio` or `call`. */
  command: string;
  config: string;
  startedAt: number;
  /** Why it did not answer. Its servers, tools and approvals are then missing. */
  unreachable?: string;
}

/** The running ones. Under `manifold dashboard` there may be none, or many. */
export interface Processes {
  processes: GatewayProcess[];
}

/** Percentiles are in milliseconds, estimated from a histogram, and null where no call ended. */
export interface Stats extends Record<Ending, number> {
  calls: number;
  /** `toolError + timeout + crashed`. */
  errors: number;
  p50: number | null;
  p95: number | null;
  p99: number | null;
}

export type ToolStats = Stats & { server: string; tool: string };
export type CallerStats = Record<Ending | "calls" | "errors", number> & { caller: string };

export interface Overview {
  since: number;
  until: number;
  /** The width of one point. Counts are for a point: divide by this for a rate. */
  stepSeconds: number;
  /** Columns of one length, oldest first, without gaps. `time` is each point's start; the last is still filling. */
  series: { time: number[] } & { [Key in keyof Stats]: Stats[Key][] };
  total: Stats;
  /** The first ten of each, by calls, by p95 and by errors. */
  busiest: ToolStats[];
  slowest: ToolStats[];
  failing: ToolStats[];
  /** The fifty busiest. */
  callers: CallerStats[];
}

export interface Servers {
  servers: WithProcess<ServerStatus>[];
}

export interface ToolSummary {
  server: string;
  /** The server's own name. */
  tool: string;
  /** The name that clients see; null while the lock holds it back. */
  name: string | null;
  /** The start of the description. */
  summary: string;
  /** The estimated context cost. */
  tokens: number;
  held?: Change["kind"];
}

export interface Tools {
  version: string;
  /** Absent if `version` is the one asked with. A server that never ran, here or earlier, has none yet. */
  tools?: WithProcess<ToolSummary>[];
  /** What the lock holds back, among it servers' instructions, which are no tool's. Absent when `tools` is. */
  held?: WithProcess<Change>[];
}

export interface RuleSummary {
  name: string;
  effect: "allow" | "deny" | "confirm" | "approve";
  who: string[];
  except: string[];
  when?: string;
  message?: string;
  observe: boolean;
}

export interface ToolDetail extends WithProcess<ToolSummary> {
  /** As JSON text, with `description`, `inputSchema` and the rest. */
  definition: string;
  /** The rules that name this tool, strongest first, and what holds when none of them matches a call. */
  rules: RuleSummary[];
  default: "allow" | "deny";
  change?: Change;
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

export interface Approvals {
  /** Oldest first. */
  approvals: WithProcess<Approval>[];
  /** Why no process could list them, so that some may be waiting unseen. */
  unlisted?: string;
}
