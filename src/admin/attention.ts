// What needs attention. The page and `manifold status` both run this, so it imports nothing of Node's.
import type { Approvals, Chain, GatewayProcess, Processes, ServerStatus, Servers } from "./model.ts";

/** All that is checked. */
export interface Findings extends Processes, Servers, Approvals {
  chain: Pick<Chain, "state" | "problems">;
}

export interface Concern {
  /** `bad` fails `manifold status`. `warn` waits for a person, or could not be checked. `quiet` is still being checked. */
  tone: "bad" | "warn" | "quiet";
  kind: string;
  subject: string;
  why: string;
  /** The ids of the processes that it is about. */
  processes: string[];
  since?: number;
  /** The page that has more. */
  view: "servers" | "tools" | "activity" | "approvals";
}

type Found = Omit<Concern, "processes">;

const WORST_FIRST = ["bad", "warn", "quiet"];

/** Worst first. It is empty only if everything was checked, and all is well. */
export function concernsOf(findings: Findings): Concern[] {
  const { processes, servers } = findings;
  const found = [
    ...processes.flatMap((process) => ofProcess(process).map((each) => ({ ...each, processes: [process.id] }))),
    ...servers.filter(isDown).map((server) => ({ ...ofServer(server), processes: [server.process] })),
    ...[...ofChain(findings), ...unchecked(findings), ...waiting(findings)].map((each) => ({ ...each, processes: [] })),
  ];
  // Processes with one config mostly report the same.
  const alike = Map.groupBy(found, ({ kind, subject, why }) => JSON.stringify([kind, subject, why]));
  return [...alike.values()]
    .map((group) => ({ ...(group[0] as Concern), processes: group.flatMap((each) => each.processes) }))
    .sort((one, other) => WORST_FIRST.indexOf(one.tone) - WORST_FIRST.indexOf(other.tone));
}

/** It has failed, for some caller or all, and has not started since. */
export function isDown({ failure }: ServerStatus): boolean {
  return failure !== undefined;
}

/** Why a server is down, and for whom if not for everybody. */
export function outageText({ failure = "", downFor }: ServerStatus): string {
  return downFor ? `For ${downFor.join(", ")}: ${failure}` : failure;
}

function ofServer(server: ServerStatus): Found {
  const { name: subject, since } = server;
  return { tone: "bad", kind: "Server down", subject, why: outageText(server), since, view: "servers" };
}

function ofProcess(process: GatewayProcess): Found[] {
  const { unreachable, auditFailing, redisDown, lockDamaged, held, reloadRefused, configDiffers } = process;
  const unseen = unreachable && `Its servers, tools and approvals cannot be checked. ${unreachable}`;
  const unaudited = auditFailing && `The audit log cannot be written: ${auditFailing}`;
  const holding = held && `gateway.lock holds back ${held === 1 ? "1 change" : `${held} changes`} until reviewed.`;
  const outdated =
    reloadRefused && `The config was not reloaded, and the previous one stays in force: ${reloadRefused}`;
  return [
    ...when(unseen, "bad", "No answer", "A gateway does not answer", "servers"),
    ...when(unaudited, "bad", "Audit log", "Every call is refused", "activity"),
    ...when(redisDown, "bad", "Redis", "Redis is down", "servers"),
    ...when(lockDamaged, "bad", "Lock", "The lock is damaged", "tools"),
    ...when(holding, "warn", "Lock", "Tools are held", "tools"),
    // Not `bad`: the gateway still serves, and would not come back if a script restarted it.
    ...when(outdated, "warn", "Config", "A reload was refused", "activity"),
    ...when(configDiffers, "warn", "Config", "Replicas disagree", "activity"),
    ...(process.idleRestrictions ?? []).flatMap((why) =>
      when(why, "warn", "Restriction", "A restriction has no effect", "tools"),
    ),
  ];
}

function ofChain({ chain: { state, problems }, processes }: Findings): Found[] {
  const [first = "Its hashes are being checked."] = problems;
  if (state === "broken") return when(first, "bad", "Audit log", "The chain is broken", "activity");
  // With nothing running there need be no log.
  if (state === "intact" || processes.length === 0) return [];
  if (state === "checking") return when(first, "quiet", "Checking", "The audit log", "activity");
  return when(problems[0] ?? "There is nothing to check.", "warn", "Not checked", "The audit log", "activity");
}

function unchecked({ processes, serversUnlisted, unlisted }: Findings): Found[] {
  // A process that does not answer has been named already.
  if (processes.some(({ unreachable }) => unreachable)) return [];
  return [
    ...when(serversUnlisted, "bad", "Not listed", "Servers may be down", "servers"),
    ...when(unlisted, "bad", "Not listed", "Calls may be waiting", "approvals"),
  ];
}

function waiting(findings: Findings): Found[] {
  const approvals = findings.approvals.filter(({ cancelledAt }) => !cancelledAt);
  return approvals.slice(0, 1).map(({ caller, server, tool, requestedAt }) => ({
    tone: "warn",
    kind: "Approval",
    subject: `${approvals.length} ${approvals.length === 1 ? "call" : "calls"} waiting`,
    why: `${caller} asks to run ${server}/${tool}`,
    since: Date.parse(requestedAt),
    view: "approvals",
  }));
}

function when(
  why: string | 0 | undefined,
  tone: Found["tone"],
  kind: string,
  subject: string,
  view: Found["view"],
): Found[] {
  return why ? [{ tone, kind, subject, why, view }] : [];
}
