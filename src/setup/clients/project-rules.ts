// What one project withholds of a server, as policy rules that hold only there.
import { existsSync, realpathSync } from "node:fs";
import { sep } from "node:path";
import type { Asking } from "./approvals.ts";
import { type Entry, listOf } from "./dialects.ts";
import { policyOf } from "./gateway-file.ts";
import { literal } from "./references.ts";

export interface ProjectLimit {
  project: string;
  disabled: boolean;
  denyTools: string[];
  allowTools?: string[];
  asking: Asking[];
}

/** The rules that gateway.yaml lacks for its `entry` to be limited so. */
export function missingProjectRules(entry: Entry, limits: ProjectLimit[]): Entry[] {
  const { server, rules } = policyOf(entry);
  const missing: Entry[] = [];
  for (const rule of limits.flatMap((limit) => rulesOf(server, limit)))
    if (![...rules, ...missing].some((present) => covers(present, rule))) missing.push(rule);
  return missing;
}

function rulesOf(server: string, { project, disabled, denyTools, allowTools, asking }: ProjectLimit): Entry[] {
  const here = inProject(project);
  const rule = (effect: string, tool: string, says: string, condition?: string): Entry => ({
    name: literal(`${server}/${tool} ${says} in ${project}`),
    effect,
    tools: [`${server}/${tool}`],
    when: literal(condition ? `${here} && ${condition}` : here),
  });
  if (disabled) return [{ ...rule("deny", "*", "is off"), prompts: [`${server}/*`], resources: [`${server}/*`] }];
  const unlisted = `!(tool.name in ${JSON.stringify(allowTools)})`;
  return [
    ...denyTools.map((tool) => rule("deny", tool, "is denied")),
    ...(allowTools ? [rule("deny", "*", `is limited to [${allowTools.join(", ")}]`, unlisted)] : []),
    ...asking.map(({ mode, tool }) =>
      mode === "writes"
        ? rule("confirm", tool, "asks before it writes", "!tool.annotations.readOnlyHint")
        : rule("confirm", tool, "asks first"),
    ),
  ];
}

function inProject(project: string): string {
  // `caller.project` has its links resolved.
  const folder = existsSync(project) ? realpathSync.native(project) : project;
  // `within` refuses a folder whose name looks like a pattern.
  if (/[*?[\]{}]/.test(folder))
    return `(caller.project + ${JSON.stringify(sep)}).startsWith(${JSON.stringify(folder + sep)})`;
  return `within(caller.project, ${JSON.stringify(folder)})`;
}

/** The user may have renamed a rule, widened it, or joined it with another. */
function covers(present: Entry, rule: Entry): boolean {
  const { effect, when = rule.when, who, except, observe } = present;
  if (who || except || observe === "true" || when !== rule.when || ![rule.effect, "deny"].includes(effect))
    return false;
  return ["tools", "prompts", "resources"].every((kind) =>
    listOf(rule[kind]).every((target) => listOf(present[kind]).includes(target)),
  );
}
