import type { Profile } from "../../catalog/profile.ts";
import type { Route } from "../../catalog/route.ts";
import type { Policy } from "../../policy/policy.ts";
import type { Verdict } from "../../policy/subject.ts";
import type { Caller } from "../../protocol/client.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { GET_SKILL, READ_DIRECTORY } from "../../protocol/skills.ts";
import { TASK_METHODS } from "../../protocol/tasks.ts";
import type { ServerCall } from "../call-context.ts";
import { notFound } from "../failures.ts";
import type { Feature } from "../feature.ts";
import type { Snapshot } from "../snapshot.ts";

/** These bring no arguments for a rule to read. They need only that the caller could use their target at all. */
const ABOUT_A_TARGET = ["completion/complete", GET_SKILL, READ_DIRECTORY, ...TASK_METHODS];

const INSTEAD = "Do not repeat it. Do the task another way that is permitted, or tell the user what was refused.";

/** Refuses what the allow and deny lists, the profile or the rules forbid. Any other verdict is left for `consent`. */
export const judge: Feature = {
  hooks: () => ({ authorize: decideNow, beforeSend: decideAgain }),
};

export function decideNow(context: ServerCall): void {
  const { view, route } = context;
  decide(context, route, view.snapshot.policy, view.profile, view.caller);
}

function decide(context: ServerCall, target: Route, policy: Policy, profile: Profile, caller: Caller): void {
  const { call, requestedName } = context;
  const subject = { caller, target, args: call.arguments, seen: context.seen, instance: context.instance };
  const hiddenBy = policy.hides(subject.caller, target) ?? profile.hides(target);
  if (hiddenBy) {
    // A rule that only observes is recorded here too: it may be the one that would let this caller in.
    context.verdict = policy.explain(subject);
    throw notFound(target.primitive, requestedName, hiddenBy);
  }
  if (ABOUT_A_TARGET.includes(call.method)) return;
  context.verdict = policy.decide(subject);
  const { effect, reason, message } = context.verdict;
  if (effect === "deny") {
    throw new GatewayError("denied", `Policy does not allow this call. ${message ?? INSTEAD}`, { reason });
  }
}

function decideAgain(context: ServerCall): void {
  const { view, verdict } = context;
  const now = verdictUnder(context, view.snapshot, view.profile, view.caller);
  if (!now || now.effect === "allow" || now.effect === verdict?.effect) return;
  throw new GatewayError("denied", "The policy changed while this call waited. Call again.", { reason: now.reason });
}

/** Judges by this snapshot and the tool's present definition, and throws to deny. The first verdict stays, for the audit log. */
export function verdictUnder(
  context: ServerCall,
  { catalog, policy }: Snapshot,
  profile: Profile,
  caller: Caller,
): Verdict | undefined {
  const { route, verdict, requestedName } = context;
  const { server, primitive, name, exposed, kind } = route;
  const section = catalog.sections.get(server.name);
  if (!section) throw notFound(primitive, requestedName, "unknown");
  try {
    const target = section.route(primitive, name, exposed, context.latestDefinition ?? route.definition, kind);
    decide(context, target, policy, profile, caller);
    return context.verdict;
  } finally {
    context.verdict = verdict;
  }
}
