// A client's rules name tools by patterns over "prefix + tool". The gateway's `denyTools` names the tool alone.
import { anyGlob } from "../../../config/patterns.ts";
import { ASKS, type Limit, OWN_NAME } from "./limit.ts";

export interface ToolRule {
  /** `*` stands for any text, and `?` for one character. */
  pattern: string;
  effect: "allow" | "ask" | "deny";
  /** Whether it holds only for some arguments, modes or agents. */
  conditional?: boolean;
  place: string;
}

/** `rules` has the weakest first. `prefixesOf` gives what the client may put before a server's tools. */
export function limitOfRules(
  rules: ToolRule[],
  server: string,
  prefixesOf: (server: string) => string[],
): Pick<Limit, "denyTools" | "askTools" | "unportable"> {
  const toolsOf = (pattern: string, name: string): string[] =>
    prefixesOf(name).flatMap((prefix) => afterPrefix(pattern, prefix));
  const denied = new Set<string>();
  const askTools: string[] = [];
  const unportable = new Set<string>();
  for (const { pattern, effect, conditional, place } of rules) {
    const tools = toolsOf(pattern, server);
    if (tools.length === 0) continue;
    const holdsForGateway = toolsOf(pattern, OWN_NAME).includes("*");
    if (effect === "deny" && !conditional) for (const tool of tools) denied.add(tool);
    else if (effect !== "deny" && overlap(tools, [...denied])) unportable.add(`${place} (an exception to a deny)`);
    else if (effect === "allow" || holdsForGateway) continue;
    else if (effect === "deny") unportable.add(`${place} (a deny with a condition)`);
    else {
      // A condition is not carried over, so such a rule asks more often.
      askTools.push(...tools);
      unportable.add(`${place} ${ASKS}`);
    }
  }
  return { denyTools: denied.has("*") ? ["*"] : [...denied], askTools, unportable: [...unportable] };
}

function overlap(one: string[], other: string[]): boolean {
  return one.some(anyGlob(other)) || other.some(anyGlob(one));
}

/** The patterns that the rest of a name must match, if the name starts with `prefix` and is to match `pattern`. */
function afterPrefix(pattern: string, prefix: string): string[] {
  let rests = [pattern.replace(/\*+/g, "*")];
  for (const character of prefix.split("")) {
    const stepped = rests.flatMap((rest) => {
      const open = rest.startsWith("*");
      const next = rest[Number(open)];
      return [...(open ? [rest] : []), ...(next === character || next === "?" ? [rest.slice(Number(open) + 1)] : [])];
    });
    rests = [...new Set(stepped)];
  }
  // The gateway has no `?`, and `*` withholds at least as much.
  return rests.filter(Boolean).map((rest) => rest.replace(/[*?]+/g, "*"));
}
