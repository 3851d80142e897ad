// Gives a client's allow and ask rules the tools' new names. The old rules stay, for servers that keep their names.
import { join } from "node:path";
import { glob } from "../../config/patterns.ts";
import { mappingOf } from "../../util/mapping.ts";
import { approvalModes } from "../clients/approvals.ts";
import { type ClientFile, type Listed, serversIn } from "../clients/client-file.ts";
import { type Entry, listOf, valueAt } from "../clients/dialects.ts";
import type { Insertion } from "../clients/editor.ts";
import { sameFolder, withRepository } from "../clients/folders.ts";
import { ASKS, OWN_NAME, readSettings, recordsOf } from "../clients/limits/limit.ts";
import type { NewNames } from "./new-names.ts";
import { PERMISSIONS, type Permissions, type Rule, type RuleFile, readRules } from "./rules.ts";

export interface Renamed {
  listed: Listed;
  limitedIn: string[];
  names: NewNames;
  /** Whether the gateway offers it in no more projects than the client did. */
  confined: boolean;
  prefix: string;
}

function ruleFiles(files: ClientFile[], only?: string): (RuleFile & { rules: Rule[]; permissions: Permissions })[] {
  const permissions = PERMISSIONS[files[0]?.client.name ?? ""];
  const all = permissions?.filesOf(files) ?? [];
  return all
    .filter(({ path }, at) => (!only || path === only) && all.findIndex((one) => one.path === path) === at)
    .flatMap(({ path, project }) =>
      permissions ? { path, project, permissions, rules: readRules(permissions, path) } : [],
    );
}

const ALLOW_LISTS: Record<string, string> = { cline: "autoApprove", roo: "alwaysAllow" };

/** Whether the client keeps what the user has allowed in files that are read here. */
export function carriesAllowed(client: string): boolean {
  return client in PERMISSIONS || client in ALLOW_LISTS || client === "codex";
}

const asksIn = (path: string): string => `${path} ${ASKS}`;

/** The pattern over the server's own tool names, if the rule names the server in full. */
function toolsOf({ pattern }: Rule, server: string, permissions: Permissions): string | undefined {
  const prefix = permissions.prefixesOf(server).find((each) => pattern.startsWith(each));
  return prefix && !pattern.includes("?") ? pattern.slice(prefix.length) : undefined;
}

/** Those of a server's limits, as `Limit.unportable` words them, that are not ask rules which `install` carries over. */
export function uncarried(places: string[], server: string, files: ClientFile[], only?: string): string[] {
  if (places.length === 0) return places;
  const carried = ruleFiles(files, only).filter(({ rules, permissions }) =>
    rules.every((rule) => {
      const tools = toolsOf(rule, server, permissions);
      if (rule.effect !== "ask") return true;
      // Without wildcards, a tool that the server adds later would not be asked about.
      if (tools !== undefined) return permissions.wildcards || !tools.includes("*");
      const [head = ""] = rule.pattern.split(/[*?]/);
      const coversGateway = glob(rule.pattern)(`${permissions.prefixesOf(OWN_NAME)[0]}\0`);
      return (
        coversGateway || !permissions.prefixesOf(server).some((one) => one.startsWith(head) || head.startsWith(one))
      );
    }),
  );
  return places.filter((place) => !carried.some(({ path }) => place === asksIn(path)));
}

/** What to add to each file that has rules. */
export function carriedRules(servers: Renamed[], files: ClientFile[], only?: string): Map<string, Insertion[]> {
  const carried = new Map<string, Insertion[]>();
  for (const { path, project, rules, permissions } of servers.length > 0 ? ruleFiles(files, only) : []) {
    const [own] = permissions.prefixesOf(OWN_NAME);
    const copies = rules.flatMap((rule) =>
      servers.flatMap(({ listed, limitedIn, names, prefix }) => {
        const tools = toolsOf(rule, listed.name, permissions);
        if (tools === undefined) return [];
        // An ask rule that is not among its limits is in the gateway's policy already.
        if (rule.effect === "ask" && !limitedIn.includes(asksIn(path))) return [];
        if (rule.effect === "ask")
          return names.asking(tools, permissions.wildcards).map((name) => rule.copy(own + name));
        if (project && !isMeantIn(project, listed, files)) return [];
        // Such a rule held for every project's server of that name.
        const allowed = names.allowing(tools, permissions.wildcards, project, prefix === listed.name);
        return allowed.map((name) => rule.copy(own + name));
      }),
    );
    carried.set(path, copies);
  }
  // Gemini CLI's `trust` would cover the whole gateway, so each tool is allowed by name.
  for (const { listed, names, confined } of servers) {
    if (listed.file.client.name !== "gemini" || mappingOf(listed.written).trust !== "true") continue;
    const allowed = names.allowing("*", false, confined ? listed.project : undefined);
    const items = allowed.map((name) => ({ keys: ["tools", "allowed"], item: `mcp_${OWN_NAME}_${name}` }));
    carried.getOrInsert(listed.file.path, []).push(...items);
  }
  return carried;
}

/** Whether, in a project, the server's name stands for this server. */
function isMeantIn(project: string, listed: Listed, files: ClientFile[]): boolean {
  if (listed.project) return withRepository(listed.project).some((folder) => sameFolder(folder, project));
  if (sameFolder(project, process.cwd()))
    return !files.flatMap(serversIn).some((other) => other.project === process.cwd() && other.name === listed.name);
  try {
    const own = [...recordsOf(files, [project]), ...readSettings([join(project, ".mcp.json")])];
    return !own.some(({ data }) => valueAt(data, ["mcpServers", listed.name]));
  } catch {
    return false;
  }
}

/** The gateway's entry, with the tools that Cline, Roo Code or Codex allowed in the entries that it replaces. */
export function withAllowed(entry: Entry, servers: Renamed[]): Entry {
  const result = { ...entry };
  for (const { listed, names } of servers.filter(({ confined }) => confined)) {
    const written = mappingOf(listed.written);
    const client = listed.file.client.name;
    const allowed = (tools: string[]): string[] => tools.flatMap((tool) => names.allowing(tool, false));
    const key = ALLOW_LISTS[client];
    // To Roo Code, a lone `*` is every tool. Nothing else is a pattern.
    const tools = listOf(written[key ?? ""]).filter(
      (tool) => !tool.includes("*") || (tool === "*" && client === "roo"),
    );
    if (key && allowed(tools).length > 0) result[key] = [...new Set([...listOf(result[key]), ...allowed(tools)])];
    if (client !== "codex") continue;
    const modes = new Map(approvalModes(written).filter(([, mode]) => mode !== undefined));
    const approved = [...new Set([...modes.keys(), ...names.listed.keys()])].filter(
      (tool) => !tool.includes("*") && (modes.get(tool) ?? modes.get("*")) === "approve",
    );
    for (const name of allowed(approved))
      result.tools = { [name]: { approval_mode: "approve" }, ...mappingOf(result.tools) };
  }
  return result;
}
