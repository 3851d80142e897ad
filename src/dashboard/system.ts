import type { Findings } from "../admin/attention.ts";
import { labelAmong } from "../admin/window-label.ts";
import { visible } from "../json/readable.ts";
import type { Failure } from "./request.ts";
import type { Params } from "./route.ts";
import { ask } from "./session.ts";

/** What is running now, and what is wrong with it. Every view needs it, if only for the banner. */
export interface SystemState extends Findings {
  /** Why this is only what was last heard. */
  stale?: string;
}

export interface ViewProps {
  system: SystemState;
  params: Params;
  refresh(): void;
}

export async function loadSystem(): Promise<SystemState> {
  const [processes, servers, approvals, chain] = await Promise.all([
    ask("GET /api/processes"),
    ask("GET /api/servers"),
    ask("GET /api/approvals"),
    ask("GET /api/chain").catch(({ message }: Failure) => ({ state: "unchecked" as const, problems: [message] })),
  ]);
  return { ...processes, ...servers, ...approvals, chain };
}

/** All that an approver who is no admin may see. */
export async function loadApprovals(): Promise<SystemState> {
  return {
    processes: [],
    servers: [],
    chain: { state: "unchecked", problems: [] },
    ...(await ask("GET /api/approvals")),
  };
}

/** Names a process, but only where there are several to tell apart. */
export function processLabel({ processes }: SystemState, id: string): string | undefined {
  const label = labelAmong(processes, id);
  return label && visible(label);
}
