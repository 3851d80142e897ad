import type { LogEntry } from "../../upstream/logs/reader.ts";
import type { ServerStatus } from "../../upstream/pool/status.ts";

export type { LogEntry, ServerStatus };

export interface ProcessesApi {
  "GET /api/processes": Processes;
  "GET /api/servers": Servers;
  /** `?process=ID&server=NAME` */
  "POST /api/servers/restart": Record<string, never>;
  /** `?server=NAME&lines=COUNT`, 200 by default and 5,000 at most. The latest lines, oldest first. */
  "GET /api/servers/log": { lines: LogEntry[] };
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
  /** `gateway.lock` cannot be read, so clients have no tools. */
  lockDamaged?: string;
  /** How many new or changed tools and instructions the lock holds back. */
  held?: number;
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

export interface Servers {
  servers: WithProcess<ServerStatus>[];
  /** Why some process could not list its own. */
  serversUnlisted?: string;
}
