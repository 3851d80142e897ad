import type { Approvals, Processes, Servers } from "../admin/model.ts";
import { windowLabel } from "../admin/window-label.ts";
import { visible } from "../json/readable.ts";
import type { Params } from "./route.ts";
import { ask } from "./session.ts";

/** What is running now. Every view needs it, if only for the counts in the navigation. */
export type SystemState = Processes & Servers & Approvals;

export interface ViewProps {
  system: SystemState;
  params: Params;
  refresh(): void;
}

export async function loadSystem(): Promise<SystemState> {
  const [processes, servers, approvals] = await Promise.all([
    ask("GET /api/processes"),
    ask("GET /api/servers"),
    ask("GET /api/approvals"),
  ]);
  return { ...processes, ...servers, ...approvals };
}

/** All that an approver who is no admin may see. */
export async function loadApprovals(): Promise<SystemState> {
  return { processes: [], servers: [], ...(await ask("GET /api/approvals")) };
}

export function isDown({ state }: SystemState["servers"][number]): boolean {
  return state === "failed" || state === "restarting";
}

/** Names a process, but only where there are several to tell apart. */
export function processLabel({ processes }: SystemState, id: string): string | undefined {
  const process = processes.find((one) => one.id === id);
  if (!process || processes.length < 2) return undefined;
  // Replicas in containers all have the same pid.
  const name = `${processes.every(({ host }) => host === process.host) ? process.command : process.host} ${process.pid}`;
  return [name, visible(windowLabel(process))].filter(Boolean).join(", ");
}
