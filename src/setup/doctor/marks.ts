import type { Config } from "../../config/types.ts";
import type { Json } from "../../json/json.ts";
import type { Examination } from "./examination.ts";

export interface MarkProposal {
  marks: { private: string[]; untrusted: string[] };
  rule: { name: string; effect: "confirm"; tools: string[]; when: string };
}

/** MCP's default, where a tool does not say. */
const reachesOut = (tool: Json): boolean => tool.get("annotations")?.get("openWorldHint")?.isTrue ?? true;

/**
 * Marks and a rule for a config that has none. A tool of a closed world reads what is private. One that reaches the open
 * world reads what strangers wrote, and can send too: even a fetch can, in its URL.
 */
export function proposeMarks({ policy }: Config, examinations: readonly Examination[]): MarkProposal | undefined {
  const named = (is: (tool: Json) => boolean): string[] =>
    examinations.flatMap(({ server, inventory }) => {
      const tools = inventory?.tools ?? [];
      const chosen = tools.filter(({ definition }) => is(definition));
      const names = chosen.length > 0 && chosen.length === tools.length ? ["*"] : chosen.map(({ name }) => name);
      return [...new Set(names)].map((name) => `${server.name}/${name}`);
    });
  const marks = { private: named((tool) => !reachesOut(tool)), untrusted: named(reachesOut) };
  if (Object.keys(policy.marks).length > 0 || marks.private.length === 0 || marks.untrusted.length === 0)
    return undefined;
  const when = '"private" in seen && "untrusted" in seen';
  return { marks, rule: { name: "no-leaks", effect: "confirm", tools: marks.untrusted, when } };
}
