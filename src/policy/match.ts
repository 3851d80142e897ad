// Whether one rule matches one use, for a caller whose groups may be in doubt.
import { mayBeIn, scopeMatch } from "../config/who.ts";
import type { Caller } from "../protocol/client.ts";
import { messageOf } from "../protocol/errors.ts";
import type { Rule } from "./rules.ts";
import type { Subject, Target } from "./subject.ts";

/** The rule matches or not, depending on groups that the caller's token leaves open. It restricts, but never grants. */
export const MAYBE = Symbol("maybe");

const ANY_TOOL: Target = {
  server: { name: "" },
  primitive: "tools",
  name: "",
  definition: undefined,
  hiddenBy: undefined,
};

/** A string says why the condition could not be evaluated. */
export type Match = boolean | typeof MAYBE | string;

/** Whether a rule must be considered for this caller at all. */
export function concerns(rule: Rule, caller: Caller): boolean {
  const scope = scopeMatch(rule, caller);
  return rule.effect === "allow" ? scope === true : scope !== false;
}

/** For a rule that `concerns` the caller. */
export function match(rule: Rule, subject: Subject): Match {
  const known = holds(rule, subject);
  if (typeof known === "string") return known;
  if (rule.condition?.readsCaller && turnsOnOpenGroups(rule, subject, known)) {
    subject.caller.groupDoubt?.report();
    return rule.effect === "allow" ? false : MAYBE;
  }
  return known && rule.effect !== "allow" && scopeMatch(rule, subject.caller) !== true ? MAYBE : known;
}

/** Whether a rule can let the caller in. `matches` is undefined where that depends on the call. */
export function mayGrant(rule: Rule, caller: Caller, matches: Match | undefined): boolean {
  return rule.effect !== "deny" && !rule.condition?.readsSeen && (matches ?? scopeMatch(rule, caller)) === true;
}

/** Whether a match refuses the caller, whatever other rules say. */
export function denies({ effect }: Rule, matches: Match | undefined): matches is Exclude<Match, false> {
  return typeof matches === "string" || (Boolean(matches) && effect === "deny");
}

/** Whether a rule refuses the caller all that it names at this time, whatever the tool and the arguments. */
export function deniesOutright(rule: Rule, caller: Caller, now?: Date): boolean {
  const { readsArgs, readsTool, readsSeen } = rule.condition ?? {};
  if (rule.observe || readsArgs || readsTool || readsSeen || !concerns(rule, caller)) return false;
  return denies(rule, match(rule, { caller, target: ANY_TOOL, args: undefined, now }));
}

function holds({ condition }: Rule, subject: Subject): boolean | string {
  try {
    return condition?.holds(subject) ?? true;
  } catch (error) {
    return messageOf(error);
  }
}

/** CEL's `&&` and `||` absorb an error on a side that does not matter, so throwing gives an answer only if it is sure. */
function turnsOnOpenGroups(rule: Rule, subject: Subject, known: boolean): boolean {
  const { groups, groupDoubt } = subject.caller;
  const possible = groupDoubt?.possible ?? [];
  const named = rule.condition?.words.filter((word) => !groups.includes(word) && mayBeIn(subject.caller, word)) ?? [];
  if (!groupDoubt && named.length === 0) return false;
  const caller = {
    ...subject.caller,
    get groups(): string[] {
      if (possible === "any") throw new Error("unknown");
      return [...groups, ...possible, ...named];
    },
  };
  return holds(rule, { ...subject, caller }) !== known;
}
