import type { Config } from "../../config/types.ts";
import { scopeMatch } from "../../config/who.ts";
import { Json } from "../../json/json.ts";
import { allowlist } from "../../policy/allowlists.ts";
import { denies, type Match, match } from "../../policy/match.ts";
import type { Policy } from "../../policy/policy.ts";
import { type Rule, RuleIndex } from "../../policy/rules.ts";
import type { Effect, Seen, Subject, Target } from "../../policy/subject.ts";
import type { Primitive } from "../../protocol/lists.ts";
import { RecentMap } from "../../util/recent-map.ts";
import type { AuditRecord } from "../parts.ts";
import type { Entry } from "../reader.ts";
import { type Lack, mayBeAltered, NOT_RECORDED, pastArguments, pastCaller, ruleIn } from "./past-call.ts";

const MAX_TARGETS = 10_000;
const READ_ONLY = Json.of({ annotations: { readOnlyHint: true } });
/** Other methods, such as a poll of a task, only follow from one of these. */
const PRIMITIVE_OF = new Map<unknown, Primitive>([
  ["tools/call", "tools"],
  ["prompts/get", "prompts"],
  ["resources/read", "resources"],
  ["resources/subscribe", "resources"],
]);

export type Finding = { rule: string; effect: Effect } | { rule: string; lack: Lack };

export interface Judgement {
  finding: Finding;
  /** One for each rule that only observes, if it matches or cannot be judged. */
  observed: (Finding & { effect: Effect })[];
}

/** Puts past calls to the policy. Where the answer turns on something that the record lacks, it says so instead. */
export class ReplayJudge {
  private readonly config: Config;
  private readonly policy: Policy;
  private readonly index: RuleIndex;
  private readonly targets = new RecentMap<Target>(MAX_TARGETS);

  constructor(config: Config, policy: Policy) {
    this.config = config;
    this.policy = policy;
    this.index = new RuleIndex(policy.rules);
  }

  /** Nothing for a record that rules do not decide, such as that of a built-in tool or an unknown name. */
  targetOf({ method, server: serverName, tool: name, annotations }: AuditRecord): Target | undefined {
    const primitive = PRIMITIVE_OF.get(method);
    if (!primitive || typeof serverName !== "string" || typeof name !== "string") return undefined;
    const key = JSON.stringify([primitive, serverName, name, annotations]);
    const known = this.targets.get(key);
    if (known) return known;
    const server = this.config.servers.find((each) => each.name === serverName);
    const definition = annotations === undefined ? undefined : Json.of({ annotations });
    const hiddenBy = server ? allowlist(server, primitive)(name, definition ?? READ_ONLY) : "no such server";
    const target = { server: server ?? { name: serverName }, primitive, name, definition, hiddenBy };
    this.targets.set(key, target);
    return target;
  }

  /** `seen` has each set of marks that the caller may have had. */
  judge(entry: Entry, target: Target, seen: readonly Seen[]): Judgement {
    const { caller, lacks } = pastCaller(entry.record);
    const needingUri = this.needingUri(target).filter((rule) => scopeMatch(rule, caller) || lacks.includes("email"));
    const rules = [...new Set([...this.policy.naming(target), ...needingUri])];
    const args = rules.some(({ condition }) => condition?.readsArgs) ? pastArguments(entry) : undefined;
    if (!args) lacks.push("arguments");
    if (target.primitive === "tools" && !target.definition) lacks.push("annotations");
    const subject = { caller, target, args, seen: seen[0], now: new Date(entry.record.time) };

    const observed: Judgement["observed"] = [];
    let open = this.openSetting(target);
    let denial = open && "lack" in open && open.lack === "uri" ? undefined : target.hiddenBy;
    for (const rule of rules) {
      const { name, effect } = rule;
      const answer = needingUri.includes(rule) ? { lack: "uri" as const } : tryRule(rule, subject, lacks, seen);
      if (typeof answer === "object") {
        if (rule.observe) observed.push({ rule: name, effect, ...answer });
        else open ??= { rule: name, ...answer };
      } else if (rule.observe && answer) observed.push({ rule: name, effect: denies(rule, answer) ? "deny" : effect });
      else if (denies(rule, answer)) denial ??= name;
    }
    // Any rule might deny, if its condition fails, so only a denial is sure while one is open.
    if (denial) return { finding: { rule: denial, effect: "deny" }, observed };
    if (open) return { finding: open, observed };
    const { effect, reason } = this.policy.explain(subject);
    return { finding: { rule: ruleIn(reason), effect }, observed };
  }

  /** The rules that would need the part of a URI which was masked or cut. */
  private needingUri({ server, primitive, name }: Target): Rule[] {
    if (primitive !== "resources" || !mayBeAltered(name)) return [];
    return this.index
      .of(server.name, primitive)
      .flatMap(({ rule, matches }) => (!matches("") || rule.condition?.readsTool ? rule : []));
  }

  /** The server's own setting that would need what the record lacks. */
  private openSetting({ server: { name: serverName }, primitive, name, definition }: Target): Finding | undefined {
    const server = this.config.servers.find((each) => each.name === serverName);
    if (primitive === "tools" && !definition && server?.readOnly) return { rule: "readOnly", lack: "annotations" };
    if (primitive !== "resources" || !mayBeAltered(name)) return undefined;
    if (server?.denyResources.length) return { rule: "denyResources", lack: "uri" };
    return server?.allowResources && { rule: "allowResources", lack: "uri" };
  }
}

function tryRule(rule: Rule, subject: Subject, lacks: readonly Lack[], seen: readonly Seen[]): Match | { lack: Lack } {
  const byEmail = lacks.includes("email") && [...rule.who, ...rule.except].some((who) => who.startsWith("email:"));
  const scope = byEmail ? "maybe" : scopeMatch(rule, subject.caller);
  // `maybe` also stands for a group in another letter case, which the policy has an answer for.
  const isScopeOpen = scope === "maybe" && (byEmail || lacks.includes("groups"));
  if (!scope || (scope === "maybe" && !isScopeOpen && rule.effect === "allow")) return false;
  const lack = lacks.find((each) => reads(rule, each, subject.target));
  if (lack) return { lack };
  const answer = match(rule, subject);
  if (answer === NOT_RECORDED) return { lack: "arguments" };
  if (rule.condition?.readsSeen && seen.slice(1).some((other) => match(rule, { ...subject, seen: other }) !== answer))
    return { lack: "marks" };
  return answer && isScopeOpen ? { lack: byEmail ? "email" : "groups" } : answer;
}

function reads({ condition }: Rule, lack: Lack, { primitive }: Target): boolean {
  if (!condition) return false;
  if (lack === "arguments") return condition.readsArgs && primitive !== "resources";
  return (lack === "annotations" ? condition.readsTool : condition.readsCaller) && condition.words.includes(lack);
}
