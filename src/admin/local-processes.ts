import { AdminClient } from "./client.ts";
import { type Member, ProcessSet } from "./process-set.ts";
import { type Registration, runningGateways } from "./registry.ts";

/** A page asks for several things at once, and one look at the registry serves them all. */
const FRESH_MS = 500;
/** Short, because every view waits for the slowest process. */
const TIMEOUT_MS = 2000;

/** This user's running gateway processes, or those of one config, by their control sockets. */
export function localProcesses(stateDir: string, config: string | undefined): ProcessSet {
  let known = new Map<string, Member>();
  let latest: { members: Promise<Member[]>; at: number } | undefined;

  async function find(): Promise<Member[]> {
    const entries = (await runningGateways(stateDir)).filter((entry) => !config || entry.config === config);
    known = new Map(entries.map((entry) => [entry.id, known.get(entry.id) ?? memberOf(entry)]));
    return [...known.values()];
  }

  return new ProcessSet(() => {
    if (!latest || performance.now() - latest.at > FRESH_MS) latest = { members: find(), at: performance.now() };
    return latest.members;
  });
}

function memberOf(entry: Registration): Member {
  const { id, host, pid, command, config, startedAt } = entry;
  const client = AdminClient.of(entry);
  return {
    identity: { id, host, pid, command, config, startedAt: Date.parse(startedAt) },
    ask: ({ method, url, body, timeoutMs = TIMEOUT_MS }) => client.send(method, url, timeoutMs, body),
  };
}
