import * as z from "zod";
import type { GatewayProcess, Overview, ServerStatus, Servers, Troubles, WindowInfo } from "./model.ts";
import { LONGEST_RANGE_MS, overviewOf } from "./overview.ts";
import { firstAnswer, type ProcessSet, uniqueById } from "./process-set.ts";
import { type Records, recordRoutes } from "./records.ts";
import { type AdminRoute, type ApiRequest, type FeatureEndpoint, get, OPERATOR, queryOf } from "./route.ts";
import { MergedTools } from "./tools/merged.ts";

const overviewQuery = z.object({
  range: z.coerce
    .number()
    .min(1)
    .max(LONGEST_RANGE_MS / 1000)
    .default(900),
});
const processQuery = z.object({ process: z.string() });

/** The API of model.ts over a set of running processes, and over the audit log and history that they write. */
export class Dashboard {
  readonly running: ProcessSet;
  readonly routes: readonly AdminRoute[];
  private readonly records: Records;
  /** As last heard, so that a process which has stopped answering can still be named. */
  private windows = new Map<string, WindowInfo | undefined>();

  constructor(running: ProcessSet, records: Records, featureEndpoints: readonly FeatureEndpoint[]) {
    this.running = running;
    this.records = records;
    const tools = new MergedTools(running);
    const askNamed = (request: ApiRequest): Promise<object> =>
      running.askOne(queryOf(request, processQuery).process, request);
    this.routes = [
      { method: "GET", path: "/api/processes", answer: async () => ({ processes: await this.processes() }) },
      {
        method: "GET",
        path: "/api/overview",
        answer: (request) => this.overview(queryOf(request, overviewQuery).range * 1000),
      },
      { method: "GET", path: "/api/servers", answer: () => this.servers() },
      { method: "POST", path: "/api/servers/restart", answer: askNamed },
      { method: "GET", path: "/api/tools", answer: (request) => tools.list(request) },
      { method: "GET", path: "/api/tool", answer: askNamed },
      ...recordRoutes(records),
      ...featureEndpoints.map(
        (endpoint): AdminRoute => ({
          ...endpoint,
          answer: (request) => this.merged(endpoint, { ...request, timeoutMs: endpoint.timeoutMs }),
        }),
      ),
    ];
  }

  async processes(): Promise<GatewayProcess[]> {
    const answers = await this.running.askAll<{ troubles?: Troubles; window?: WindowInfo }>(() => get("/api/process"));
    this.windows = new Map(answers.map(({ identity: { id }, answer }) => [id, answer?.window ?? this.windows.get(id)]));
    return answers.map(({ identity, answer }) => ({
      ...identity,
      ...this.windows.get(identity.id),
      ...answer?.troubles,
    }));
  }

  async servers(): Promise<Servers> {
    const { items, unlisted } = await this.running.gather<ServerStatus>("servers", get("/api/servers"));
    return { servers: items, serversUnlisted: unlisted };
  }

  async overview(rangeMs: number): Promise<Overview> {
    await this.running.askAll(() => ({ method: "POST", url: "/api/history/flush", admin: OPERATOR }));
    return overviewOf(this.records.history, rangeMs);
  }

  private async merged({ merge, path }: FeatureEndpoint, request: ApiRequest): Promise<object> {
    if (merge === "first") return firstAnswer((await this.running.members()).map(({ ask }) => ask(request)));
    if (merge === "each") {
      const answers = await this.running.askAll<object>(() => request);
      return {
        processes: answers.map(({ identity: { id, unreachable }, answer }) => ({
          process: id,
          unreachable,
          ...answer,
        })),
      };
    }
    const key = path.slice(path.lastIndexOf("/") + 1);
    const { items, unlisted } = await this.running.gather<{ id: string }>(key, request);
    return { [key]: uniqueById(items), unlisted };
  }
}
