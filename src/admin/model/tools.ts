import type { Change } from "../../features/lock/lock.ts";
import type { WithProcess } from "./processes.ts";

export type { Change };

export interface ToolsApi {
  /**
   * `?as=CALLER&profile=NAME&q=WORDS&version=V`, all optional. `as` is that of `manifold tools`, `q` is looked for in
   * names, whole descriptions and `hiddenBy`, and `version` is from the last answer.
   */
  "GET /api/tools": Tools;
  /** `?process=ID&server=NAME&tool=OWN_NAME&as=CALLER&profile=NAME` */
  "GET /api/tool": ToolDetail;
}

/** A tool as one caller meets it. */
export interface ToolSummary {
  /** Empty for the gateway's own tools. */
  server: string;
  /** The server's own name. */
  tool: string;
  /** The name that the caller sees; null if it is hidden. */
  name: string | null;
  /** The setting, rule, profile or lock that hides it, in a few words. */
  hiddenBy?: string | undefined;
  /** It is not in the caller's list, but `search_tools` finds it. */
  bySearch?: true | undefined;
  /** The start of the description. */
  summary: string;
  /** The estimated context cost, which is 0 unless it is in the caller's list. */
  tokens: number;
  held?: Change["kind"] | undefined;
}

/** A tool once, from a process that exposes it if one does. */
export interface MergedTool extends WithProcess<ToolSummary> {
  /** The processes that hide it for another reason, or where this one does not. */
  elsewhere?: { process: string; hiddenBy: string }[];
}

export interface ToolList {
  /** A server that never ran, here or earlier, has none yet. */
  tools: MergedTool[];
  /** What the lock holds back, among it servers' instructions, which are no tool's. `config` is the file's path. */
  held: (Change & { config: string })[];
  /** Whom the list is for. Without `as`, each process takes its first caller. */
  as: string[];
  /** The callers and profiles that the configs name. */
  callers: string[];
  profiles: string[];
}

/** It has only `version` if that is the one asked with. */
export type Tools = { version: string } & Partial<ToolList>;

export interface RuleSummary {
  name: string;
  effect: "allow" | "deny" | "confirm" | "approve";
  who: string[];
  except: string[];
  /** For `approve`. Without it, any admin may. */
  approvers?: string[] | undefined;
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
