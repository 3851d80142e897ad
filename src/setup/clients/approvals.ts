// Codex's approval modes name a server's own tools, so they would lapse behind the gateway. They become `confirm` rules.

import { mappingOf } from "../../util/mapping.ts";
import { type Entry, listOf } from "./dialects.ts";
import { NotPortable } from "./references.ts";

/** Tools that the client asks about before a call: always, or unless they are annotated as read-only. */
export interface Asking {
  mode: "prompt" | "writes";
  tool: string;
}

const UNLESS_READ_ONLY = "!tool.annotations.readOnlyHint";

/** The modes that an entry sets, by tool. `*` has the default. */
export function approvalModes(written: Entry): [tool: string, mode: unknown][] {
  const own = Object.entries(mappingOf(written.tools)).map(([tool, one]): [string, unknown] => [
    tool,
    mappingOf(one).approval_mode,
  ]);
  return [["*", written.default_tools_approval_mode], ...own];
}

export function askingIn(written: Entry): Asking[] {
  return approvalModes(written).flatMap(([tool, mode = "auto"]) => {
    if (mode === "prompt" || mode === "writes") return { mode, tool };
    if (mode === "auto" || mode === "approve") return [];
    throw new NotPortable(`Its approval mode for ${tool} is not one that the gateway knows.`);
  });
}

/** The rules that gateway.yaml lacks, for its `server` to ask where the client did. */
export function missingRules(settings: Entry, server: string, asking: Asking[]): Entry[] {
  const present = [mappingOf(settings.policy).rules].flat();
  return asking
    .map(({ mode, tool }) => ({
      name: `${server}/${tool} asks first`,
      effect: "confirm",
      tools: [`${server}/${tool}`],
      ...(mode === "writes" && { when: UNLESS_READ_ONLY }),
    }))
    .filter((rule) => !present.some((one) => covers(mappingOf(one), rule)));
}

function covers(
  { name: _any, message: _too, effect, tools, when, ...narrowing }: Entry,
  rule: { tools: string[]; when?: string },
): boolean {
  if (Object.keys(narrowing).length > 0 || effect === "allow" || (when && when !== rule.when)) return false;
  return rule.tools.every((tool) => listOf(tools).includes(tool));
}
