import { ConfigError, type Problem } from "../config/error.ts";
import { anyGlob, type Matcher } from "../config/patterns.ts";
import type { RuleConfig } from "../config/policy.ts";
import { namePatterns } from "../config/targets.ts";
import type { Config } from "../config/types.ts";
import { messageOf } from "../protocol/errors.ts";
import type { Primitive } from "../protocol/lists.ts";
import type { Condition, Target } from "./subject.ts";
import { isMatchable, possiblyAmong, surelyAmong } from "./uris.ts";

export interface Rule extends RuleConfig {
  condition: Condition | undefined;
}

/** CEL is loaded only if some rule has a condition. Throws a `ConfigError` that lists every bad one. */
export async function compileRules({ path, policy, servers }: Config): Promise<Rule[]> {
  const problems: Problem[] = [];
  const rules: Rule[] = [];
  for (const [index, rule] of policy.rules.entries()) {
    try {
      const condition =
        rule.when === undefined
          ? undefined
          : await (await import("./condition.ts")).compileCondition(rule.when, servers);
      if (condition?.readsSeen) checkMarks(condition, Object.keys(policy.marks));
      rules.push({
        ...rule,
        condition,
        message: rule.message ?? (rule.effect === "deny" ? condition?.advice : undefined),
      });
    } catch (error) {
      problems.push({ ...rule.position, message: `policy.rules[${index}].when ${messageOf(error)}` });
    }
  }
  if (problems.length > 0) throw new ConfigError(path, problems);
  // Among equals the first gives its name and message, and that must not depend on their order in the file either.
  return rules.sort((one, other) => (one.name < other.name ? -1 : 1));
}

/** A misspelt mark is never seen, so its rule would silently never match. */
function checkMarks({ markNames }: Condition, known: readonly string[]): void {
  if (known.length === 0) throw new Error("reads seen, but policy.marks has no marks.");
  const unknown = markNames.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new Error(`looks for "${unknown}", which is not in policy.marks. The marks: ${known.join(", ")}.`);
}

/** A rule, a rate limit, a mark or a profile. */
export type Naming = Pick<RuleConfig, Primitive> & Partial<Pick<RuleConfig, "effect">>;

/** Finds the rules that name a target. The answer is kept, so a call pays only for the rules that concern it. */
export class RuleIndex<R extends Naming = Rule> {
  private readonly byServer = new Map<string, { rule: R; matches: Matcher }[]>();
  private readonly byTarget = new WeakMap<Target, R[]>();
  private readonly rules: readonly R[];

  constructor(rules: readonly R[]) {
    this.rules = rules;
  }

  naming(target: Target): R[] {
    let rules = this.byTarget.get(target);
    if (!rules) {
      const { server, primitive, name } = target;
      rules = this.of(server.name, primitive).flatMap(({ rule, matches }) => (matches(name) ? [rule] : []));
      this.byTarget.set(target, rules);
    }
    return rules;
  }

  /** The rules that name anything of this kind on a server. */
  of(server: string, primitive: Primitive): readonly { rule: R; matches: Matcher }[] {
    return this.byServer.getOrInsertComputed(`${primitive} ${server}`, () =>
      this.rules.flatMap((rule) => {
        const patterns = namePatterns(rule[primitive] ?? [], server);
        if (patterns.length === 0) return [];
        return { rule, matches: primitive === "resources" ? uriMatcher(rule, patterns) : anyGlob(patterns) };
      }),
    );
  }
}

/** A rule that allows must be sure of a URI; one that restricts takes any URI that might be the one it names. */
function uriMatcher({ effect }: Naming, patterns: readonly string[]): Matcher {
  if (patterns.includes("*")) return () => true;
  const matches = (effect === "allow" ? surelyAmong : possiblyAmong)(patterns);
  return (uri) => (isMatchable(uri) ? matches(uri) : effect !== "allow");
}
