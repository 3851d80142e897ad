import * as z from "zod";
import { LogReader } from "../upstream/logs/reader.ts";
import { ActivityFeed, activityQuery } from "./activity.ts";
import { AuditScope, type AuditSource } from "./audit-scope.ts";
import { ChainWatch } from "./chain-watch.ts";
import { historyDir } from "./history/files.ts";
import { HistoryReader } from "./history/reader.ts";
import type { Activity, Chain, LogEntry } from "./model.ts";
import { type AdminRoute, type ApiRequest, queryOf } from "./route.ts";

export const logQuery = z.object({ server: z.string(), lines: z.coerce.number().int().min(1).max(5000).default(200) });

/** The audit log, the history and servers' logs, as a dashboard reads them. */
export interface Records {
  activity(request: ApiRequest): Promise<Activity>;
  /** `afresh` has every record checked again. */
  chain(afresh?: boolean): Promise<Chain>;
  serverLog(request: ApiRequest): Promise<{ lines: LogEntry[] }>;
  history: Pick<HistoryReader, "since">;
}

/** The records on this host's disk. `signal` stops the background check of the audit chain. */
export function recordsOnDisk(stateDir: string, audit: AuditSource, signal?: AbortSignal): Records {
  const feed = new ActivityFeed(new AuditScope(audit));
  const watch = new ChainWatch(audit, signal);
  return {
    activity: (request) => feed.read(queryOf(request, activityQuery)),
    chain: (afresh) => watch.status(afresh),
    async serverLog(request) {
      const { server, lines } = queryOf(request, logQuery);
      return { lines: (await new LogReader(stateDir, server, audit.config).read()).slice(-lines) };
    },
    history: new HistoryReader(historyDir(stateDir), audit.config),
  };
}

export function recordRoutes(records: Records): AdminRoute[] {
  return [
    { method: "GET", path: "/api/activity", answer: (request) => records.activity(request) },
    { method: "GET", path: "/api/chain", answer: () => records.chain() },
    { method: "POST", path: "/api/chain/check", answer: () => records.chain(true) },
    { method: "GET", path: "/api/servers/log", answer: (request) => records.serverLog(request) },
  ];
}
