import { setTimeout as sleep } from "node:timers/promises";
import { type Concern, concernsOf, type Findings, outageText } from "../../admin/attention.ts";
import type { Dashboard } from "../../admin/dashboard.ts";
import type { Approvals, Chain, GatewayProcess, ServerStatus, Servers } from "../../admin/model.ts";
import { dispatch, get, OPERATOR } from "../../admin/route.ts";
import { windowLabel } from "../../admin/window-label.ts";
import { messageOf } from "../../protocol/errors.ts";
import { printable } from "../../telemetry/printable.ts";
import { localDashboard } from "../local-dashboard.ts";
import { EXIT, type Options, print, printJson, table } from "../output.ts";

/** A long audit log takes minutes to check. */
const CHAIN_WAIT_MS = 2000;
const POLL_MS = 20;

export type Status = GatewayProcess & { servers: ServerStatus[] };

export async function status(options: Options): Promise<void> {
  const dashboard = localDashboard(options);
  const answers = Promise.all([
    dashboard.processes(),
    dashboard.servers(),
    dispatch(dashboard.routes, { ...get("/api/approvals"), admin: OPERATOR }) as Promise<Approvals>,
  ]);
  const [[known, servers, approvals], chain] = await Promise.all([
    answers,
    checkChain(options, answers).catch((error): Findings["chain"] => ({
      state: "unchecked",
      problems: [messageOf(error)],
    })),
  ]);
  const attention = concernsOf({ processes: known, ...servers, ...approvals, chain });
  const processes = withServers(known, servers);
  const parts = [
    ...(processes.length > 0 ? processes.map(described) : ["No gateway is running."]),
    servers.servers.some(({ state }) => state === "idle") && "An idle server starts at its next call.",
    attention.map((concern) => concernLine(concern, known)).join("\n") || (known.length > 0 && "All clear."),
  ];
  if (options.json) printJson(JSON.stringify({ processes, attention }));
  else print(parts.filter(Boolean).join("\n\n"));
  if (attention.some(({ tone }) => tone === "bad")) process.exitCode = EXIT.failed;
}

/** Each running gateway, with its servers. */
export async function statuses(dashboard: Dashboard): Promise<Status[]> {
  return withServers(...(await Promise.all([dashboard.processes(), dashboard.servers()])));
}

function withServers(processes: GatewayProcess[], { servers }: Servers): Status[] {
  return processes.map((each) => ({ ...each, servers: servers.filter(({ process }) => process === each.id) }));
}

/** Rejects if the check cannot be made, or does not end soon after `answers`. The rest of `status` needs no audit key. */
async function checkChain(options: Options, answers: Promise<unknown>): Promise<Chain> {
  const { routes } = localDashboard(options, { withAudit: true });
  const ask = (): Promise<Chain> => dispatch(routes, get("/api/chain")) as Promise<Chain>;
  // The check first asks each process for its audit folder, so one that is suspended delays it as long as the rest.
  let [chain] = await Promise.all([ask(), answers]);
  for (const until = performance.now() + CHAIN_WAIT_MS; chain.state === "checking"; chain = await ask()) {
    if (performance.now() >= until)
      throw new Error('Its check takes longer than this command waits. Run "manifold audit verify".');
    await sleep(POLL_MS);
  }
  return chain;
}

export function processName(gateway: GatewayProcess): string {
  return printable([`${gateway.command} (pid ${gateway.pid})`, windowLabel(gateway)].filter(Boolean).join(", "));
}

function concernLine({ kind, subject, why, processes }: Concern, all: GatewayProcess[]): string {
  const names = all.filter(({ id }) => all.length > 1 && processes.includes(id)).map(processName);
  return printable(
    `${kind}: ${subject}${names.length > 0 ? ` [${names.join("; ")}]` : ""}. ${why.replace(/\s+/g, " ")}`,
  );
}

function described(status: Status): string {
  const { config, startedAt, unreachable, servers } = status;
  const rows = servers.map((server) => {
    const { name, state, since, era, instances, restarts } = server;
    return [name, state, since ? age(since) : "-", era ?? "-", instances, restarts, outageText(server)].map(String);
  });
  const heading = ["SERVER", "STATE", "FOR", "ERA", "INSTANCES", "RESTARTS", "PROBLEM"];
  return `${processName(status)}, up ${age(startedAt)}, ${config}\n${unreachable ?? table([heading, ...rows])}`;
}

const UNITS = Object.entries({ d: 86_400_000, h: 3_600_000, m: 60_000 });

function age(since: number): string {
  const ms = Math.max(0, Date.now() - since);
  const [unit, size] = UNITS.find(([, size]) => ms >= size) ?? ["s", 1000];
  return `${Math.floor(ms / size)}${unit}`;
}
