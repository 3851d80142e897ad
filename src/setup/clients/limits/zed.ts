import { mappingOf } from "../../../util/mapping.ts";
import { valueAt } from "../dialects.ts";
import { itemsAt, type Limit, type LimitQuery } from "./limit.ts";
import { limitOfRules, type ToolRule } from "./tool-rules.ts";

const EFFECTS: Record<string, ToolRule["effect"]> = { deny: "deny", confirm: "ask" };

export function zedLimits({ server, files }: LimitQuery): Limit {
  const under = (data: unknown, ...path: string[]): [string, unknown][] =>
    Object.entries(mappingOf(valueAt(data, ["agent", ...path])));
  const rules = files.flatMap(({ path: place, data }) =>
    under(data, "tool_permissions", "tools").flatMap(([pattern, rule]): ToolRule[] => {
      const effect = EFFECTS[String(valueAt(rule, ["default"]))];
      if (effect) return [{ pattern, effect, place }];
      const conditional = ["always_deny", "always_confirm"].some((key) => itemsAt(rule, key).length > 0);
      return conditional ? [{ pattern, effect: "deny", conditional, place }] : [];
    }),
  );
  const selective = files
    .flatMap(({ data }) => under(data, "profiles"))
    .filter(([name, profile]) => {
      // A tool without a switch follows the profile, and the built-in "write" has them all.
      const usual = valueAt(profile, ["enable_all_context_servers"]) ?? String(name === "write");
      return Object.values(mappingOf(valueAt(profile, ["context_servers", server, "tools"]))).some(
        (on) => on !== usual,
      );
    });
  const { denyTools, askTools, unportable } = limitOfRules(rules, server, (name) => [`mcp:${name}:`]);
  return {
    disabled: false,
    denyTools,
    askTools,
    unportable: [...unportable, ...selective.map(([name]) => `the profile "${name}"`)],
  };
}
