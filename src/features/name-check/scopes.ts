import type { RuleConfig } from "../../config/policy.ts";
import type { Config } from "../../config/types.ts";
import type { Primitive } from "../../protocol/lists.ts";

export interface Scope extends Partial<Pick<RuleConfig, Primitive | "who" | "except">> {
  effect?: RuleConfig["effect"] | "limit";
  /** Whether `tools` may name prompts and resources too. */
  anyKind?: boolean;
}

/** Each setting that holds `SERVER/NAME` patterns, with its title in a finding. */
export function scopesOf({ policy, profiles, alwaysList }: Config): [string, Scope][] {
  return [
    ...policy.rules.map((rule): [string, Scope] => [`Rule "${rule.name}"`, rule]),
    ...policy.rateLimits.map((limit, index): [string, Scope] => [
      `policy.rateLimits[${index}]`,
      { ...limit, effect: "limit" },
    ]),
    ...Object.entries(policy.marks).map(([name, tools]): [string, Scope] => [
      `policy.marks.${name}`,
      { tools, effect: "limit", anyKind: true },
    ]),
    ["alwaysList", { tools: alwaysList }],
    ...[...profiles].flatMap(([name, profile]): [string, Scope][] => [
      // A profile takes a URI as strictly as a rule that allows.
      [`profiles.${name}`, { ...profile, effect: "allow" }],
      [`profiles.${name}.alwaysList`, { tools: profile.alwaysList }],
    ]),
  ];
}
