import * as z from "zod";
import { activityQuery } from "../admin/activity.ts";
import { joinChains, NO_VERDICT } from "../admin/chain-watch.ts";
import type { Tier } from "../admin/history/files.ts";
import type { ProcessRollup } from "../admin/history/reader.ts";
import type { Activity, Chain, LogEntry } from "../admin/model.ts";
import { uniqueById } from "../admin/process-set.ts";
import { logQuery, type Records } from "../admin/records.ts";
import { ApiError, type ApiRequest, get, queryOf } from "../admin/route.ts";
import { messageOf } from "../protocol/errors.ts";
import type { AdminPeers } from "./admin-peers.ts";

/** A cursor holds each replica's own, by its id. */
const cursors = z
  .string()
  .transform((text) => new URLSearchParams(text))
  .optional();
const mergedQuery = activityQuery.extend({ before: cursors, after: cursors });

/** What every replica has on its disk. One that does not answer is left out; the list of processes says so. */
export class ClusterRecords implements Records {
  readonly history = { since: (since: number, tier: Tier): Promise<ProcessRollup[]> => this.rollups(since, tier) };
  private readonly peers: AdminPeers;

  constructor(peers: AdminPeers) {
    this.peers = peers;
  }

  /** Each replica fills its share of a page. */
  async activity(request: ApiRequest): Promise<Activity> {
    const { before, after, limit, ...filters } = queryOf(request, mergedQuery);
    const replicas = (await this.peers.all()).filter(({ id }) => !before || before.has(id));
    const asked = replicas.map(async (replica) => {
      const { id } = replica;
      const own = { before: before?.get(id) ?? "", after: after?.get(id) ?? "" };
      const query = new URLSearchParams({ ...filters, ...own, limit: String(Math.ceil(limit / replicas.length)) });
      const page = await this.peers.ask<Activity>(replica, get(`/api/activity?${query}`)).catch(ignoreUnreachable);
      return page ? [{ id, ...page }] : [];
    });
    const pages = (await Promise.all(asked)).flat();
    const cursor = (key: "older" | "newer"): string =>
      String(
        new URLSearchParams(pages.flatMap((page): [string, string][] => (page[key] ? [[page.id, page[key]]] : []))),
      );
    const rows = uniqueById(pages.flatMap((page) => page.rows)).sort((one, other) => other.time - one.time);
    const searchedTo = Math.max(0, ...pages.map((page) => page.searchedTo ?? 0)) || undefined;
    const unreachable = replicas.length - pages.length;
    return { rows, older: cursor("older") || null, newer: cursor("newer"), searchedTo, unreachable };
  }

  async chain(afresh = false): Promise<Chain> {
    const request = afresh ? { ...get("/api/chain/check"), method: "POST" } : get("/api/chain");
    const asked = (await this.peers.all()).map((replica) =>
      this.peers.ask<Chain>(replica, request).then(
        (chain): Chain => ({ ...chain, problems: chain.problems.map((text) => `${replica.advertise}: ${text}`) }),
        (error): Chain => ({ ...NO_VERDICT, state: "unchecked", problems: [messageOf(error)] }),
      ),
    );
    return joinChains(await Promise.all(asked));
  }

  async serverLog(request: ApiRequest): Promise<{ lines: LogEntry[] }> {
    const { lines: most } = queryOf(request, logQuery);
    const asked = (await this.peers.all()).map((each) =>
      this.peers.ask<{ lines: LogEntry[] }>(each, get(request.url)).catch(ignoreUnreachable),
    );
    // Replicas that share a state folder give the same answer.
    const answers = new Map((await Promise.all(asked)).map((answer) => [JSON.stringify(answer), answer?.lines ?? []]));
    const lines = [...answers.values()].flat().sort((one, other) => one.time - other.time);
    return { lines: lines.slice(-most) };
  }

  private async rollups(since: number, { step }: Tier): Promise<ProcessRollup[]> {
    const request = get(`/api/history?since=${since}&step=${step}`);
    const asked = (await this.peers.all()).map((each) =>
      this.peers.ask<ProcessRollup[]>(each, request).catch(ignoreUnreachable),
    );
    // Replicas that share a state folder each report all its processes.
    const counted = new Set<string>();
    return (await Promise.all(asked)).flatMap((rollups = []) => {
      const fresh = rollups.filter(({ process }) => !counted.has(process));
      for (const { process } of fresh) counted.add(process);
      return fresh;
    });
  }
}

function ignoreUnreachable(error: unknown): undefined {
  if (error instanceof ApiError) throw error;
}
