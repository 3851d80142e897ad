import { setTimeout as sleep } from "node:timers/promises";
import type { GatewayProcess, ServerStatus } from "../../../admin/model.ts";
import type { ProcessSet } from "../../../admin/process-set.ts";
import { get, OPERATOR } from "../../../admin/route.ts";
import { messageOf } from "../../../protocol/errors.ts";
import { localDashboard } from "../../local-dashboard.ts";
import { EXIT, type Options, print, printJson } from "../../output.ts";
import { processName, type Status, statuses } from "../status.ts";
import { requireServer } from "./names.ts";

const POLL_MS = 50;
const OUTCOMES = {
  restarted: "restarted.",
  idle: "not running there. It starts at its next call.",
  failed: "did not come up.",
  unknown: "not known to have restarted.",
};

interface Result {
  outcome: keyof typeof OUTCOMES;
  problem?: string;
}

export async function restart(name: string, options: Options): Promise<void> {
  const dashboard = localDashboard(options);
  const all = await statuses(dashboard);
  const concerned = all.filter(({ unreachable, servers }) => unreachable || servers.some((each) => each.name === name));
  if (concerned.length === 0)
    requireServer(
      name,
      all.flatMap(({ servers }) => servers.map(({ name }) => name)),
      options,
    );
  const results = await Promise.all(
    concerned.map(async (status) => {
      const { servers: _, ...gateway } = status;
      const result = await restartIn(dashboard.running, status, name).catch(
        (error): Result => ({ outcome: "unknown", problem: messageOf(error) }),
      );
      return { ...gateway, ...result };
    }),
  );
  const ok = results.every(({ outcome }) => outcome === "restarted" || outcome === "idle");
  if (options.json) printJson(JSON.stringify({ ok, server: name, processes: results }));
  else print(results.map(described).join("\n") || `No running gateway has "${name}", so there is nothing to restart.`);
  if (!ok) process.exitCode = EXIT.failed;
}

/** Waits for the start to end, which the server's `startTimeout` bounds. */
async function restartIn(
  running: ProcessSet,
  { id, command, unreachable, servers }: Status,
  name: string,
): Promise<Result> {
  if (unreachable) return { outcome: "unknown", problem: unreachable };
  const named = (list: ServerStatus[]): ServerStatus | undefined => list.find((each) => each.name === name);
  if (command !== "serve" && named(servers)?.state === "idle") return { outcome: "idle" };
  const url = `/api/servers/restart?${new URLSearchParams({ server: name })}`;
  await running.askOne(id, { method: "POST", url, admin: OPERATOR });
  for (; ; await sleep(POLL_MS)) {
    const server = named((await running.askOne<Pick<Status, "servers">>(id, get("/api/servers"))).servers);
    if (!server || server.state === "idle") return { outcome: "idle" };
    if (server.state === "ready") return { outcome: "restarted" };
    if (server.state !== "starting") return { outcome: "failed", problem: server.failure };
  }
}

function described(result: GatewayProcess & Result): string {
  return `${processName(result)}: ${OUTCOMES[result.outcome]} ${result.problem?.replace(/\s+/g, " ") ?? ""}`.trimEnd();
}
