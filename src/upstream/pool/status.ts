import type { Era } from "../../protocol/eras.ts";
import type { ServerState } from "../../telemetry/metrics.ts";
import { lacksLogin } from "./health.ts";
import type { Server } from "./server.ts";
import type { Supervisor } from "./supervisor.ts";

/** What an operator wants to know about a server. It holds no secret. */
export interface ServerStatus {
  name: string;
  state: ServerState;
  /** When it entered that state, in milliseconds since 1970. */
  since: number | undefined;
  /** Whether readiness waits for it. */
  required: boolean;
  /** Whether its last start worked. One that has not been needed yet counts as healthy, unless it is required. */
  healthy: boolean;
  era: Era | undefined;
  instances: number;
  restarts: number;
  /** Why it is down, for some callers or all. It stays until the server has started, however long nobody calls. */
  failure: string | undefined;
  /** The callers for whom it is down, if it has run for others meanwhile. */
  downFor?: string[];
  /** The last exit code or signal. */
  exit: number | string | undefined;
  stderr: readonly string[];
}

const BEST_FIRST: readonly ServerState[] = ["ready", "starting", "restarting", "failed", "idle"];

export function statusOf(server: Server): ServerStatus {
  const rank = ({ state }: Supervisor): number => BEST_FIRST.indexOf(state);
  const supervisors = [...server.instances]
    .filter((instance) => !lacksLogin(instance))
    .map(({ supervisor }) => supervisor)
    .sort((a, b) => rank(a) - rank(b));
  const [best] = supervisors;
  const { outages } = server.health;
  const [outage] = outages;
  // An instance that is being retried has the latest word on why.
  const failing = [...server.instances].find(
    ({ callerId, supervisor }) => callerId === outage?.callerId && supervisor.failure,
  );
  const retry = supervisors.find(({ isStarting }) => isStarting);
  const state = outage ? (retry?.state ?? "failed") : (best?.state ?? "idle");
  const downFor = outages.flatMap(({ callerId, partial }) => (partial && callerId ? [callerId] : []));
  return {
    name: server.config.name,
    state,
    since: outage && state !== "starting" ? outage.since : (outage ? retry : best)?.since,
    required: server.config.required,
    healthy: server.healthy || (state === "idle" && !server.config.required),
    era: server.info?.era,
    instances: supervisors.filter(({ state }) => state !== "idle").length,
    restarts: server.restarts,
    failure: (failing?.supervisor.failure ?? outage?.failure ?? best?.failure)?.withDiagnosis,
    downFor: downFor.length > 0 ? downFor : undefined,
    exit: server.lastExit,
    stderr: server.log.lines,
  };
}
