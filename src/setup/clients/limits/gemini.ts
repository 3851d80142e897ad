import { dirname, join } from "node:path";
import { absolutePath } from "../../../config/files.ts";
import { mappingOf } from "../../../util/mapping.ts";
import { type Entry, listOf, valueAt } from "../dialects.ts";
import { gemini, pathsIn, sameFolder, system, upFrom } from "../folders.ts";
import {
  agentsNaming,
  itemsAt,
  type Limit,
  type LimitQuery,
  readSettings,
  type Settings,
  spellings,
  textsAt,
} from "./limit.ts";
import { limitOfRules, type ToolRule } from "./tool-rules.ts";

const EFFECTS: Record<string, ToolRule["effect"]> = { allow: "allow", ask_user: "ask", deny: "deny" };
const CONDITIONS = ["argsPattern", "modes", "subagent", "interactive", "toolAnnotations"];

const namesOf = (server: string): string[] => [...new Set([...spellings(server), server.replace(/[^\w.:-]/g, "_")])];
/** Earlier releases wrote `SERVER__TOOL`. A server whose name starts with `mcp_` does not get that twice. */
const prefixesOf = (server: string): string[] =>
  namesOf(server).flatMap((name) => [`mcp_${name}_`, `${name}__`, ...(name.startsWith("mcp_") ? [`${name}_`] : [])]);

export function geminiLimits({ server, files, project, shared }: LimitQuery): Limit {
  const { GEMINI_CLI_SYSTEM_SETTINGS_PATH, GEMINI_CLI_SYSTEM_DEFAULTS_PATH } = process.env;
  const adminFolder = system({ linux: "gemini-cli", mac: "GeminiCli", windows: ["ProgramData", "gemini-cli"] });
  const adminFile = GEMINI_CLI_SYSTEM_SETTINGS_PATH || join(adminFolder, "settings.json");
  const defaultsFile = GEMINI_CLI_SYSTEM_DEFAULTS_PATH || join(dirname(adminFile), "system-defaults.json");
  const folders = [...(project ? [join(project, ".gemini")] : []), gemini()];
  const all = [...files, ...readSettings([defaultsFile, adminFile, gemini("settings.json")])];

  const id = server.trim().toLowerCase();
  const has = (list: string[]): boolean => list.some((name) => name.trim().toLowerCase() === id);
  const listsAt = (key: string, former: string): string[][] =>
    all.map((file) => [...textsAt([file], "mcp", key), ...textsAt([file], former)]).filter((list) => list.length > 0);
  const forbidden = listsAt("excluded", "excludeMCPServers").some(has);
  const switchedOff = readSettings([gemini("mcp-server-enablement.json")]).some(
    ({ data }) => valueAt(data, [id, "enabled"]) === "false",
  );

  const named = (key: string): string[] => textsAt(all, key).map((path) => absolutePath(path, project));
  const rules = [
    ...policiesIn([...folders.map((folder) => join(folder, "policies")), ...named("policyPaths")], server),
    ...all.flatMap((file) => rulesInSettings(file, server)),
    ...policiesIn([join(adminFolder, "policies"), ...named("adminPolicyPaths")], server),
  ];
  // Gemini CLI puts "..." in place of the middle of a long name.
  const whole = rules.map((rule) => ({ ...rule, pattern: rule.pattern.replace("...", "*") }));
  const { denyTools, askTools, unportable } = limitOfRules(whole, server, prefixesOf);
  const agentFolders = folders.map((folder) => join(folder, "agents"));
  return {
    disabled: forbidden || switchedOff || !listsAt("allowed", "allowMCPServers").every(has),
    forbidden,
    unapproved: shared && project !== undefined && isDistrusted(project),
    denyTools,
    askTools,
    unportable: [...unportable, ...hooksOn(server, all), ...agentsNaming(agentFolders, prefixesOf(server))],
  };
}

function rulesInSettings(file: Settings, server: string): ToolRule[] {
  const rules = (effect: ToolRule["effect"], ...path: string[]): ToolRule[] =>
    textsAt([file], ...path).map((rule) => ({
      pattern: rule === server ? `mcp_${server}_*` : rule.replace(/\(.*/s, ""),
      effect,
      conditional: rule.includes("("),
      place: file.path,
    }));
  return [
    ...rules("ask", "tools", "confirmationRequired"),
    ...rules("deny", "tools", "exclude"),
    ...rules("deny", "excludeTools"),
  ];
}

/** The rules of one tier, by rising priority. Each path is a TOML file or a folder of them. */
function policiesIn(paths: string[], server: string): ToolRule[] {
  const files = readSettings(paths.flatMap((path) => (path.endsWith(".toml") ? path : pathsIn(path, ".toml"))));
  return files
    .flatMap(({ path, data }) => itemsAt(data, "rule").map((rule) => ({ rule, path })))
    .sort((a, b) => Number(a.rule.priority ?? 0) - Number(b.rule.priority ?? 0))
    .flatMap(({ rule, path }) =>
      patternsOf(rule, server).map((pattern) => ({
        pattern,
        effect: EFFECTS[String(rule.decision)] ?? "ask",
        conditional: CONDITIONS.some((key) => Object.keys(rule[key] ?? {}).length > 0),
        place: path,
      })),
    );
}

function patternsOf({ toolName = "*", mcpName }: Entry, server: string): string[] {
  const tools = listOf([toolName].flat());
  if (mcpName === undefined) return tools;
  if (mcpName !== "*" && !namesOf(server).includes(String(mcpName))) return [];
  // Not `mcp_*_TOOL`, which would also match the end of a longer name.
  return tools.map((tool) => (mcpName === "*" && tool === "*" ? "mcp_*" : `mcp_${server}_${tool}`));
}

function hooksOn(server: string, files: Settings[]): string[] {
  const picksOut = ({ matcher = "" }: Entry): boolean =>
    prefixesOf(server).some((prefix) => String(matcher).includes(prefix));
  return files
    .filter(({ data }) => itemsAt(data, "hooks", "BeforeTool").some(picksOut))
    .map(({ path }) => `${path} (a hook)`);
}

/** The nearest folder that the user has decided on counts. */
function isDistrusted(project: string): boolean {
  const decisions = readSettings([gemini("trustedFolders.json")]).flatMap(({ data }) =>
    Object.entries(mappingOf(data)),
  );
  const [nearest] = upFrom(project).flatMap((folder) => decisions.filter(([path]) => sameFolder(path, folder)));
  return nearest?.[1] === "DO_NOT_TRUST";
}
