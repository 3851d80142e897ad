import type { Dashboard } from "../../admin/dashboard.ts";
import type { GatewayProcess, ServerStatus } from "../../admin/model.ts";
import { get } from "../../admin/route.ts";
import { windowLabel } from "../../admin/window-label.ts";
import { printable } from "../../telemetry/printable.ts";
import { localDashboard } from "../local-dashboard.ts";
import { EXIT, type Options, print, printJson, table } from "../output.ts";

export type Status = GatewayProcess & { servers: ServerStatus[] };

export async function status(options: Options): Promise<void> {
  const processes = await statuses(localDashboard(options));
  const isIdle = processes.some(({ servers }) => servers.some(({ state }) => state === "idle"));
  const parts = [...processes.map(described), ...(isIdle ? ["An idle server starts at its next call."] : [])];
  if (options.json) printJson(JSON.stringify({ processes }));
  else print(parts.join("\n\n") || "No gateway is running.");
  if (processes.some(isFailing)) process.exitCode = EXIT.failed;
}

/** Each running gateway, with its servers. */
export async function statuses(dashboard: Dashboard): Promise<Status[]> {
  const [known, answers] = await Promise.all([
    dashboard.processes(),
    dashboard.running.askAll<Pick<Status, "servers">>(() => get("/api/servers")),
  ]);
  return answers.map(
    ({ identity, answer }): Status => ({
      ...known.find(({ id }) => id === identity.id),
      ...identity,
      servers: answer?.servers ?? [],
    }),
  );
}

export function processName(gateway: GatewayProcess): string {
  return printable([`${gateway.command} (pid ${gateway.pid})`, windowLabel(gateway)].filter(Boolean).join(", "));
}

/** A refused reload does not count: the gateway still serves, and would not come back if a script restarted it. */
function isFailing({ unreachable, auditFailing, redisDown, servers }: Status): boolean {
  return Boolean(unreachable || auditFailing || redisDown) || servers.some(({ state }) => state === "failed");
}

function described(status: Status): string {
  const { config, startedAt, unreachable, auditFailing, reloadRefused, redisDown, servers } = status;
  const rows = servers.map(({ name, state, since, era, instances, restarts, failure }) =>
    [name, state, since ? age(since) : "-", era ?? "-", instances, restarts, failure ?? ""].map(String),
  );
  const heading = ["SERVER", "STATE", "FOR", "ERA", "INSTANCES", "RESTARTS", "PROBLEM"];
  const lines = [
    `${processName(status)}, up ${age(startedAt)}, ${config}`,
    auditFailing && `Every call is refused, because the audit log cannot be written: ${auditFailing}`,
    reloadRefused && `The config was not reloaded, and the previous one stays in force: ${reloadRefused}`,
    redisDown,
    status.configDiffers,
    ...(status.idleRestrictions ?? []).map((text) => `A restriction has no effect. ${text}`),
    unreachable ?? table([heading, ...rows]),
  ];
  return lines.filter(Boolean).join("\n");
}

const UNITS = Object.entries({ d: 86_400_000, h: 3_600_000, m: 60_000 });

function age(since: number): string {
  const ms = Math.max(0, Date.now() - since);
  const [unit, size] = UNITS.find(([, size]) => ms >= size) ?? ["s", 1000];
  return `${Math.floor(ms / size)}${unit}`;
}
