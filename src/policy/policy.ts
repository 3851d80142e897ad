import { EFFECTS } from "../config/schema/policy.ts";
import type { Config } from "../config/types.ts";
import { scopeMatch } from "../config/who.ts";
import type { Caller } from "../protocol/client.ts";
import { PRIMITIVES, type Primitive } from "../protocol/lists.ts";
import { printable } from "../telemetry/printable.ts";
import { concerns, denies, deniesOutright, MAYBE, type Match, match, mayGrant } from "./match.ts";
import { compileRules, type Rule, RuleIndex } from "./rules.ts";
import type { Effect, Seen, Subject, Target, Verdict } from "./subject.ts";
import { isMatchable } from "./uris.ts";

const NO_RULES: readonly Rule[] = [];
export const ASKS: readonly Effect[] = ["confirm", "approve"];
const GROUPS_UNKNOWN =
  "This user's token does not make their groups clear, so a group's rule applies. The gateway's operator can mend that.";

/** Who may use what. One set of rules decides both what a caller is shown and what it may call. */
export class Policy {
  /** Whether callers can be shown different lists. */
  readonly variesByCaller: boolean;
  private readonly index: RuleIndex;
  private readonly byDefault: Verdict;
  readonly rules: readonly Rule[];

  private constructor(rules: readonly Rule[], effect: "allow" | "deny") {
    this.rules = rules;
    this.index = new RuleIndex(rules);
    this.byDefault = { effect, reason: "default" };
    this.variesByCaller = rules.some(
      ({ who, except, condition }) => !who.includes("*") || except.length > 0 || condition?.readsCaller,
    );
  }

  static async compile(config: Config): Promise<Policy> {
    return new Policy(await compileRules(config), config.policy.default);
  }

  /** Whether it can hide anything that the allow and deny lists do not. */
  get restricts(): boolean {
    return this.rules.length > 0 || this.byDefault.effect === "deny";
  }

  /** Whether any call can get this effect from a rule. */
  enforces(effect: Effect): boolean {
    return this.rules.some((rule) => rule.effect === effect && !rule.observe);
  }

  /** Why no arguments could let this caller use the target, if none could. Such a target is not listed. */
  hides(caller: Caller, target: Target): string | undefined {
    if (target.hiddenBy) return target.hiddenBy;
    const rules = this.applying(caller, target);
    if (this.byDefault.effect === "deny" && !isPlain(target)) return "default";
    let reachable = this.byDefault.effect === "allow";
    for (const rule of rules) {
      if (rule.observe) continue;
      const matches = rule.condition?.perCall ? undefined : match(rule, { caller, target, args: undefined });
      if (denies(rule, matches)) return reasonOf(rule, matches);
      reachable ||= mayGrant(rule, caller, matches);
    }
    return reachable ? undefined : "default";
  }

  /** The decision on a call to a target that is not hidden. The strongest effect wins, and a failed condition denies. */
  decide(subject: Subject): Verdict {
    let verdict = this.byDefault;
    let narrowing: Verdict | undefined;
    let missed: string | undefined;
    let observed: string[] | undefined;
    let approving: Rule[] | undefined;
    for (const rule of this.applying(subject.caller, subject.target)) {
      const readsSeen = rule.condition?.readsSeen;
      if (readsSeen && !subject.seen) continue;
      const matches = match(rule, subject);
      if (!matches && !rule.observe && !readsSeen && rule.effect !== "deny") missed ??= rule.message;
      if (!matches) continue;
      const effect = typeof matches === "string" ? "deny" : rule.effect;
      if (effect === "approve" && !rule.observe) approving = [...(approving ?? []), rule];
      if (rule.observe) observed = [...(observed ?? []), `${effect}:${reasonOf(rule, matches)}`];
      else if (matches === MAYBE || readsSeen) {
        if (!narrowing || strength(effect) > strength(narrowing.effect))
          narrowing = verdictOf(rule, effect, matches, subject.seen);
      } else if (verdict === this.byDefault || strength(effect) > strength(verdict.effect)) {
        verdict = verdictOf(rule, effect, matches);
      }
    }
    // Weighed last, since a rule that only may match, or that reads `seen`, must not lift a default deny.
    if (narrowing && strength(narrowing.effect) > strength(verdict.effect)) verdict = narrowing;
    // Whoever is asked anyway must still learn of the marks.
    else if (narrowing?.message && narrowing.effect === verdict.effect && ASKS.includes(verdict.effect))
      verdict = { ...verdict, message: [verdict.message, narrowing.message].join(" ").trim() };
    // The rule that would have allowed the call says best what to do instead.
    if (verdict === this.byDefault && verdict.effect === "deny") verdict = { ...verdict, message: missed };
    if (approving && verdict.effect === "approve")
      verdict = { ...verdict, approveRules: approving.map(({ name, approvers }) => ({ name, approvers })) };
    return observed ? { ...verdict, observed } : verdict;
  }

  /** `hides` and `decide` in one, for `manifold explain` and policy tests. */
  explain(subject: Subject): Verdict & { hidden: boolean } {
    const reason = this.hides(subject.caller, subject.target);
    const verdict = this.decide(subject);
    return reason
      ? { effect: "deny", reason, observed: verdict.observed, hidden: true }
      : { ...verdict, hidden: false };
  }

  /** Whether a caller may learn that a server exists: from its instructions, its log, or an error that says it is down. */
  reveals(caller: Caller, server: string): boolean {
    if (!this.restricts) return true;
    const access = PRIMITIVES.map((primitive) => this.access(caller, server, primitive));
    return access[PRIMITIVES.indexOf("tools")] !== "denied" && access.includes("possible");
  }

  /** What the rules leave a caller of a server's tools, prompts or resources, whatever these turn out to be. */
  access(caller: Caller, server: string, primitive: Primitive): "denied" | "not allowed" | "possible" {
    const target = { server: { name: server }, primitive, name: "", definition: undefined, hiddenBy: undefined };
    let possible = this.byDefault.effect === "allow";
    for (const { rule, matches } of this.index.of(server, primitive)) {
      if (rule.observe || !concerns(rule, caller)) continue;
      const open = rule.condition?.perCall || rule.condition?.readsTool;
      const holds = open ? undefined : match(rule, { caller, target, args: undefined });
      // Only a pattern that matches everything matches the empty name.
      if (denies(rule, holds) && matches("")) return "denied";
      possible ||= mayGrant(rule, caller, holds);
    }
    return possible ? "possible" : "not allowed";
  }

  /**
   * Whether rules deny a caller every tool of every server at this time. A default deny only fails to allow, and does
   * not count.
   */
  shutsOut(caller: Caller, servers: readonly { name: string }[], now?: Date, among = this.rules): boolean {
    const names = servers.length > 0 ? servers.map(({ name }) => name) : [""];
    return names.every((name) =>
      this.index
        .of(name, "tools")
        .some(({ rule, matches }) => matches("") && among.includes(rule) && deniesOutright(rule, caller, now)),
    );
  }

  /** Equal for callers that are shown the same lists. */
  signature(caller: Caller): string {
    if (caller.groupDoubt) return JSON.stringify(caller);
    const own = this.rules.filter((rule) => concerns(rule, caller));
    const personal = own.some(({ condition }) => condition?.readsCaller && !condition.perCall);
    return JSON.stringify(personal ? caller : own.map((rule) => [rule.name, scopeMatch(rule, caller)]));
  }

  /** The rules that name a target, whoever the caller. */
  naming(target: Target): readonly Rule[] {
    return this.rules.length > 0 ? this.index.naming(target) : NO_RULES;
  }

  private applying(caller: Caller, target: Target): readonly Rule[] {
    const rules = this.naming(target);
    return rules.length > 0 ? rules.filter((rule) => concerns(rule, caller)) : rules;
  }
}

/** A URI that servers would read in different ways matches every restricting rule, and must not be let in by one. */
function isPlain({ primitive, name }: Target): boolean {
  return primitive !== "resources" || isMatchable(name);
}

function reasonOf({ name }: Rule, matches: Exclude<Match, false>): string {
  return matches === true ? name : `${name} (${matches === MAYBE ? "groups unknown" : matches})`;
}

function verdictOf(rule: Rule, effect: Effect, matches: Exclude<Match, false>, seen?: Seen): Verdict {
  const reason = reasonOf(rule, matches);
  if (matches === true)
    return { effect, reason, message: [rule.message, seen && originsOf(rule, seen)].join(" ").trim() || undefined };
  const why = matches === MAYBE ? GROUPS_UNKNOWN : `It cannot be checked: ${matches}.`;
  return { effect, reason, message: [why, rule.message].join(" ").trim() };
}

/** Says which calls set the marks that a rule looks for. A name or URI is another's text, so it stays on one line. */
function originsOf({ condition }: Rule, { marks }: Seen): string | undefined {
  const named = marks.filter(({ name }) => condition?.markNames.length === 0 || condition?.markNames.includes(name));
  const parts = named.map(({ name, origins }) => (origins.length > 0 ? `${name} (${origins.join(", ")})` : name));
  return condition?.readsSeen && parts.length > 0
    ? printable(`Earlier calls read what is marked ${parts.join(" and ")}.`)
    : undefined;
}

function strength(effect: Effect): number {
  return EFFECTS.indexOf(effect);
}
