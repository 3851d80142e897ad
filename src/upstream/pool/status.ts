import type { Era } from "../../protocol/eras.ts";
import type { ServerState } from "../../telemetry/metrics.ts";
import type { Server } from "./server.ts";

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
  failure: string | undefined;
  /** The last exit code or signal. */
  exit: number | string | undefined;
  stderr: readonly string[];
}

export function statusOf(server: Server): ServerStatus {
  const supervisor = server.bestInstance?.supervisor;
  const state = supervisor?.state ?? "idle";
  return {
    name: server.config.name,
    state,
    since: supervisor?.since,
    required: server.config.required,
    healthy: server.healthy || (state === "idle" && !server.config.required),
    era: server.info?.era,
    instances: [...server.instances].filter((instance) => instance.supervisor.state !== "idle").length,
    restarts: server.restarts,
    failure: supervisor?.failure?.withDiagnosis,
    exit: server.lastExit,
    stderr: server.log.lines,
  };
}
