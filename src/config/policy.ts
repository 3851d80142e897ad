import type * as z from "zod";
import { PRIMITIVES, type Primitive } from "../protocol/lists.ts";
import type { Position } from "./error.ts";
import { nearest } from "./nearest.ts";
import type { policySchema } from "./schema/policy.ts";
import type { Section } from "./section.ts";
import type { Path } from "./setting.ts";
import { namePatterns } from "./targets.ts";

type Written = z.output<typeof policySchema>;

/** Conditions are compiled, and tests run, after the file is read; a problem then must still point into it. */
export type RuleConfig = Written["rules"][number] & { position: Position };
export type PolicyTest = Written["tests"][number] & { position: Position };

/** Checks what the schema cannot: a misspelt server would make a deny rule match nothing, silently. */
export function checkTargets(file: Section, path: Path, patterns: readonly string[] = []): void {
  const servers = file.source.serverNames;
  patterns.forEach((pattern, index) => {
    const server = pattern.split("/")[0] as string;
    if (server.includes("*") || servers.some((name) => namePatterns([pattern], name).length > 0)) return;
    const [match] = nearest(server, servers);
    file.report([...path, index], `names no server in this file.${match ? ` Did you mean "${match}"?` : ""}`);
  });
}

/** `checkTargets` for the tools, prompts and resources of a rule, a rate limit or a profile. */
export function checkScope(file: Section, path: Path, scope: Partial<Record<Primitive, string[]>>): void {
  for (const primitive of PRIMITIVES) checkTargets(file, [...path, primitive], scope[primitive]);
}

export function readPolicy(file: Section, policy: Written): { rules: RuleConfig[]; tests: PolicyTest[] } {
  for (const [name, patterns] of Object.entries(policy.marks)) checkTargets(file, ["policy", "marks", name], patterns);
  const names = new Set<string>();
  const rules = policy.rules.map((rule, index) => {
    const path = ["policy", "rules", index];
    if (names.size === names.add(rule.name).size) file.report([...path, "name"], "is the name of an earlier rule.");
    checkScope(file, path, rule);
    if (rule.approvers && rule.effect !== "approve")
      file.report([...path, "approvers"], `is only for "effect: approve", and this rule has "effect: ${rule.effect}".`);
    return { ...rule, position: file.positionOf([...path, "when"]) };
  });
  const tests = policy.tests.map((test, index) => {
    const path = ["policy", "tests", index];
    for (const [at, mark] of test.seen.entries())
      if (!Object.hasOwn(policy.marks, mark)) file.report([...path, "seen", at], "is not in policy.marks.");
    const [args, claims] = (["args", "claims"] as const).map((key) =>
      Object.keys(test[key]).length > 0 ? file.data([...path, key]) : {},
    );
    const project = test.project && file.source.resolve(test.project);
    return { ...test, args, claims, project, position: file.positionOf(path) } as PolicyTest;
  });
  return { rules, tests };
}
