import type { Approval, Decided, Decision, Ended } from "../../features/approvals/store.ts";
import type { WithProcess } from "./processes.ts";

export type { Approval, Decision, Ended };

export interface ApprovalsApi {
  "GET /api/approvals": Approvals;
  /** 404 while it waits, and once it is forgotten. */
  "GET /api/approvals/:id/outcome": Ended;
  /** These two take a JSON body, `{ "reason": TEXT }`, which may be left out. */
  "POST /api/approvals/:id/approve": Decided;
  "POST /api/approvals/:id/deny": Decided;
}

export interface Approvals {
  /** Oldest first. */
  approvals: WithProcess<Approval>[];
  /** Why no process could list them, so that some may be waiting unseen. */
  unlisted?: string;
}
