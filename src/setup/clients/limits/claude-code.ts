import { join } from "node:path";
import { valueAt } from "../dialects.ts";
import { home, pathsIn, system, withRepository } from "../folders.ts";
import {
  agentsNaming,
  itemsAt,
  type Limit,
  type LimitQuery,
  OWN_NAME,
  readSettings,
  recordsOf,
  type Settings,
  spellings,
  textsAt,
} from "./limit.ts";
import { limitOfLists } from "./server-lists.ts";
import { limitOfRules, type ToolRule } from "./tool-rules.ts";

const LISTS = { allow: "allowedMcpServers", deny: "deniedMcpServers", launchFirst: true };

const prefixesOf = (server: string): string[] => spellings(server).map((name) => `mcp__${name}__`);
const anySets = (files: Settings[], key: string): boolean => files.some(({ data }) => valueAt(data, [key]) === "true");

export function claudeCodeLimits(query: LimitQuery): Limit {
  const { server, files, project, shared = false } = query;
  const userFolder = process.env.CLAUDE_CONFIG_DIR || home(".claude");
  const adminFolder = system({ linux: "claude-code", mac: "ClaudeCode", windows: ["ProgramFiles", "ClaudeCode"] });
  const folders = project ? withRepository(project) : [];
  const localFolders = folders.map((folder) => join(folder, ".claude"));
  const records = recordsOf(files, folders);
  const managed = readSettings([
    join(adminFolder, "managed-settings.json"),
    ...pathsIn(join(adminFolder, "managed-settings.d"), ".json"),
  ]);
  const own = [...managed, ...records, ...readSettings([join(userFolder, "settings.json")])];
  const local = localFolders.flatMap((folder) => [join(folder, "settings.json"), join(folder, "settings.local.json")]);
  const all = [...own, ...readSettings(local)];

  const names = (within: Settings[], key: string): boolean =>
    textsAt(within, key).some((name) => spellings(server).includes(name));
  const listed = limitOfLists(query, all, LISTS);
  const shutOut =
    (anySets(managed, "allowManagedMcpServersOnly") && limitOfLists(query, managed, LISTS).disabled) ||
    // While this file exists, no server but its own is loaded.
    readSettings([join(adminFolder, "managed-mcp.json")]).length > 0;
  const { denyTools, askTools, unportable } = limitOfRules(rulesIn(all, server), server, prefixesOf);
  const agentFolders = [userFolder, ...localFolders].map((folder) => join(folder, "agents"));
  return {
    disabled:
      listed.disabled ||
      shutOut ||
      names(all, "disabledMcpServers") ||
      (shared && names(all, "disabledMcpjsonServers")),
    forbidden: listed.forbidden,
    denyTools,
    askTools,
    unportable: [...unportable, ...hooksOn(server, all), ...agentsNaming(agentFolders, prefixesOf(server))],
  };
}

/** A deny wins over an ask, and an allow over neither. */
function rulesIn(files: Settings[], server: string): ToolRule[] {
  return (["ask", "deny"] as const).flatMap((effect) =>
    files.flatMap((file) =>
      textsAt([file], "permissions", effect).map((rule): ToolRule => {
        const [, name = "", condition = "*"] = /^([^(]*)(?:\((.*)\))?/s.exec(rule.trim()) ?? [];
        const wholeServer = prefixesOf(server).includes(`${name}__`);
        const conditional = !["", "*"].includes(condition);
        return { pattern: wholeServer ? `${name}__*` : name, effect, conditional, place: file.path };
      }),
    ),
  );
}

/** A hook can refuse a call. Its matcher is a regular expression, which may name any of the server's tools. */
function hooksOn(server: string, files: Settings[]): string[] {
  const names = spellings(server).map(RegExp.escape).join("|");
  const picksOut = (matcher: string): boolean =>
    (matcher.includes("mcp__") && new RegExp(`(__|[(|])(${names})(?![a-z\\d-])`, "i").test(matcher)) ||
    (matchesSomeTool(matcher, server) && !matchesSomeTool(matcher, OWN_NAME));
  return files
    .filter(({ data }) =>
      ["PreToolUse", "PermissionRequest"]
        .flatMap((event) => itemsAt(data, "hooks", event))
        .some(({ matcher = "" }) => picksOut(String(matcher))),
    )
    .map(({ path }) => `${path} (a hook)`);
}

function matchesSomeTool(matcher: string, server: string): boolean {
  try {
    return prefixesOf(server).some((prefix) => new RegExp(matcher).test(prefix));
  } catch {
    return false;
  }
}
