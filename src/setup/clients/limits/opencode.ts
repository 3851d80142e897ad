import { join } from "node:path";
import { glob } from "../../../config/patterns.ts";
import { isMapping, mappingOf } from "../../../util/mapping.ts";
import { valueAt } from "../dialects.ts";
import { system, upFrom, xdg } from "../folders.ts";
import {
  agentsNaming,
  itemsAt,
  type Limit,
  type LimitQuery,
  OWN_NAME,
  readSettings,
  type Settings,
  spellings,
} from "./limit.ts";
import { limitOfRules, type ToolRule } from "./tool-rules.ts";

const EFFECTS: Record<string, ToolRule["effect"]> = { true: "allow", allow: "allow", false: "deny", deny: "deny" };

const prefixesOf = (server: string): string[] => spellings(server).map((name) => `${name}_`);

export function opencodeLimits({ server, files, project }: LimitQuery): Limit {
  const above = project ? upFrom(project).reverse() : [];
  const adminFolder = system({ linux: "opencode", mac: "opencode", windows: ["ProgramData", "opencode"] });
  const ownFolders = [xdg("opencode"), ...above.map((folder) => join(folder, ".opencode")), adminFolder];
  // In the order in which opencode reads them, since the last rule that matches wins.
  const found = readSettings(
    [xdg("opencode"), ...above, ...ownFolders].flatMap((folder) => [
      join(folder, "opencode.json"),
      join(folder, "opencode.jsonc"),
    ]),
  );
  const all = [...found, ...files.filter(({ path }) => !found.some((file) => file.path === path))];

  // Policies go the other way: the broader file wins, and an administrator's wins over all.
  const isAdmins = ({ path }: Settings): number => Number(path.startsWith(adminFolder));
  const byBreadth = all.toReversed().sort((a, b) => isAdmins(a) - isAdmins(b));
  const statements = (action: string): ToolRule[] => byBreadth.flatMap((file) => policiesIn(file, action));
  const loading = statements("integration.use").findLast(({ pattern }) => glob(pattern)(`mcp:${server}`));
  const blocks = statements("tool.use").map((rule) => ({ ...rule, pattern: rule.pattern.replace(/:\*$/, "") }));

  const rules = [
    ...all.flatMap(({ path, data }) => rulesIn(data, path, server)),
    ...all.flatMap((file) => agentRules(file, server)),
  ];
  const limits = [rules, blocks].map((each) => limitOfRules(each, server, prefixesOf));
  const agentFolders = ownFolders.flatMap((folder) => [join(folder, "agent"), join(folder, "agents")]);
  return {
    disabled: loading?.effect === "deny",
    forbidden: loading?.effect === "deny" && !glob(loading.pattern)(`mcp:${OWN_NAME}`),
    denyTools: limits.flatMap(({ denyTools }) => denyTools),
    askTools: limits.flatMap(({ askTools = [] }) => askTools),
    unportable: [...limits.flatMap(({ unportable }) => unportable), ...agentsNaming(agentFolders, prefixesOf(server))],
  };
}

function policiesIn({ path, data }: Settings, action: string): ToolRule[] {
  return [...itemsAt(data, "experimental", "policies"), ...itemsAt(data, "policies")]
    .filter((statement) => glob(String(statement.action))(action))
    .map(({ resource, effect }) => ruleOf(String(resource), effect, path));
}

/** Version 1 has the mappings `tools` and `permission`, and version 2 the list `permissions`. */
function rulesIn(data: unknown, place: string, server: string): ToolRule[] {
  const mapped = ["tools", "permission"]
    .flatMap((key) => Object.entries(mappingOf(valueAt(data, [key]))))
    .flatMap(([action, verdict]) =>
      Object.entries(isMapping(verdict) ? verdict : { "*": verdict }).map(([resource, effect]) => ({
        action,
        resource,
        effect,
      })),
    );
  return [...mapped, ...itemsAt(data, "permissions")].flatMap(({ action, resource = "*", effect }) => {
    const rule = ruleOf(String(action), effect, place);
    if (!/^opencode_(read|list)_mcp_resource/.test(rule.pattern)) return { ...rule, conditional: resource !== "*" };
    // These two name the server in their resource.
    const named = String(resource).split(":")[0] === server && rule.effect !== "allow";
    return named ? { ...rule, pattern: `${server}_*`, conditional: true } : [];
  });
}

function agentRules({ path, data }: Settings, server: string): ToolRule[] {
  return ["agent", "agents", "mode"]
    .flatMap((key) => Object.entries(mappingOf(valueAt(data, [key]))))
    .flatMap(([name, agent]) => rulesIn(agent, `the agent "${name}" of ${path}`, server))
    .map((rule) => ({ ...rule, conditional: true }));
}

function ruleOf(pattern: string, effect: unknown, place: string): ToolRule {
  return { pattern, effect: EFFECTS[String(effect)] ?? "ask", place };
}
