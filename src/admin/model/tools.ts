import type { Change } from "../../features/lock/lock.ts";
import type { WithProcess } from "./processes.ts";

export type { Change };

export interface ToolsApi {
  /** `?version=V`, from the last answer. */
  "GET /api/tools": Tools;
  /** `?process=ID&server=NAME&tool=OWN_NAME` */
  "GET /api/tool": ToolDetail;
}

export interface ToolSummary {
  server: string;
  /** The server's own name. */
  tool: string;
  /** The name that clients see; null while the lock holds it back. */
  name: string | null;
  /** The start of the description. */
  summary: string;
  /** The estimated context cost. */
  tokens: number;
  held?: Change["kind"];
}

export interface Tools {
  version: string;
  /** Absent if `version` is the one asked with. A server that never ran, here or earlier, has none yet. */
  tools?: WithProcess<ToolSummary>[];
  /** What the lock holds back, among it servers' instructions, which are no tool's. Absent when `tools` is. */
  held?: WithProcess<Change>[];
}

export interface RuleSummary {
  name: string;
  effect: "allow" | "deny" | "confirm" | "approve";
  who: string[];
  except: string[];
  when?: string;
  message?: string;
  observe: boolean;
}

export interface ToolDetail extends WithProcess<ToolSummary> {
  /** As JSON text, with `description`, `inputSchema` and the rest. */
  definition: string;
  /** The rules that name this tool, strongest first, and what holds when none of them matches a call. */
  rules: RuleSummary[];
  default: "allow" | "deny";
  change?: Change;
}
