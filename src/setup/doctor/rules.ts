// Rules that cannot do what they say, given what the servers really offer.

import { anyGlob } from "../../config/patterns.ts";
import { namePatterns } from "../../config/targets.ts";
import type { Snapshot } from "../../gateway/snapshot.ts";
import type { Json } from "../../json/json.ts";
import type { Rule } from "../../policy/rules.ts";
import type { Examination, Inventory } from "./examination.ts";
import { didYouMean, type Finding } from "./finding.ts";

type Reached = { server: string; patterns: string[]; inventory: Inventory };

export function* ruleFindings({ policy }: Snapshot, examinations: readonly Examination[]): Generator<Finding> {
  for (const rule of policy.rules) yield* unknownArguments(rule, examinations);
}

/** The servers that the targets name, or `undefined` if one of them could not be read, so that nothing can be said. */
function reach(targets: readonly string[], examinations: readonly Examination[]): Reached[] | undefined {
  const named = examinations
    .map(({ server, inventory }) => ({ server: server.name, patterns: namePatterns(targets, server.name), inventory }))
    .filter(({ patterns }) => patterns.length > 0);
  return named.every((each): each is Reached => each.inventory !== undefined) ? named : undefined;
}

function* unknownArguments(rule: Rule, examinations: readonly Examination[]): Generator<Finding> {
  const definitions: Json[] = [];
  for (const primitive of ["tools", "prompts"] as const) {
    const reached = reach(rule[primitive] ?? [], examinations);
    if (!reached) return;
    for (const { inventory, patterns } of reached) {
      const matches = anyGlob(patterns);
      const items = primitive === "tools" ? [...inventory.tools, ...inventory.events] : inventory[primitive];
      for (const { name, definition } of items) if (matches(name)) definitions.push(definition);
    }
  }
  if (definitions.length === 0) return;
  const known = new Set(definitions.flatMap(argumentsOf));
  for (const name of rule.condition?.argumentNames ?? []) {
    if (known.has(name)) continue;
    const message = `Rule "${rule.name}" reads args.${name}, but nothing that it matches has that argument.`;
    yield { level: "error", message, fix: didYouMean(name, known) };
  }
}

function argumentsOf(definition: Json): string[] {
  const ofTool = definition
    .get("inputSchema")
    ?.get("properties")
    ?.members.map(({ key }) => key);
  return ofTool ?? (definition.get("arguments")?.items ?? []).flatMap((each) => each.get("name")?.string ?? []);
}
