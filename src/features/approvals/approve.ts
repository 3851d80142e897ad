import type { ServerCall } from "../../gateway/call-context.ts";
import { verdictUnder } from "../../gateway/core/judge.ts";
import { consentDenied } from "../../gateway/failures.ts";
import { amend, arrayOf, quote, withMembers } from "../../json/splice.ts";
import { ADMINS, rolesNeeded } from "../../policy/approver-roles.ts";
import type { Outcome } from "../../protocol/outcome.ts";
import { textBlock } from "../../protocol/tool-results.ts";
import { printable } from "../../telemetry/printable.ts";
import type { Approvals } from "./approvals.ts";
import type { ConsentRequest } from "./consent.ts";

const reasons = new WeakMap<ServerCall, string>();

/** Asks the approvers of each matching rule, or an admin for a rule that names none. Never the caller. */
export async function approve(approvals: Approvals, context: ServerCall, request: ConsentRequest): Promise<string> {
  const { call, route, verdict, args, signal } = request;
  const { method, client } = call;
  const { reason: rule, message } = verdict;
  const refuse = (note: string, text: string): Error => consentDenied(verdict, note, [text, message].join(" ").trim());
  const needs = rolesNeeded(verdict);
  const who = needs.every((role) => role === ADMINS) ? "admin" : "approver";
  if (!(await approvals.hasApproversFor(client.caller, verdict))) {
    throw refuse("nobody to ask", `This call needs an ${who}'s approval, and there is nobody to ask.`);
  }
  const target = { method, server: route.server.name, tool: route.name };
  const { id } = await approvals.request(
    { caller: client.caller.id, ...target, arguments: args, rule, message, needs },
    client.caller,
  );
  const taken = await approvals.store.take(id, signal, () => call.aborted !== undefined);
  if (typeof taken === "string") {
    const text = {
      pending: `Approval ${id} is pending: an ${who} has yet to decide. Call again with the same arguments to wait for it.`,
      taken: `The decision on approval ${id} went to an equal call, so this one was not made.`,
      expired: `Nobody decided approval ${id} in time, or it was withdrawn, so the call was not made.`,
    };
    throw refuse(`approval ${id} ${taken}`, text[taken]);
  }
  const { approved, approver, reason } = taken;
  if (approved && reason) reasons.set(context, reason);
  if (approved) return `approval ${id} granted by ${approver}`;
  const why = reason ? ` Reason: ${printable(reason)}${message ? "\n" : ""}` : "";
  throw refuse(`approval ${id} denied by ${approver}`, `An ${who} denied this call, so it was not made.${why}`);
}

/** Refuses a call that has come to match another rule while it waited, if that rule's approvers were not asked. */
export function requireSameApprovers(context: ServerCall): void {
  const { verdict, view } = context;
  if (verdict?.effect !== "approve") return;
  const now = verdictUnder(context, view.snapshot, view.profile, view.caller);
  const asked = rolesNeeded(verdict);
  if (now && rolesNeeded(now).some((role) => !asked.includes(role)))
    throw consentDenied(
      now,
      "other approvers",
      "This call has come to need other approvers while it waited. Call again.",
    );
}

/** Adds the reason of a grant to the call's result. A model reads only a tool's `content`. */
export function withReason(context: ServerCall, outcome: Outcome): Outcome {
  const reason = reasons.get(context);
  if (reason === undefined || outcome.kind !== "complete") return outcome;
  const { result } = outcome;
  const blocks = context.call.method === "tools/call" ? result.get("content") : undefined;
  const note = textBlock(`This call was approved. Reason: ${printable(reason)}`);
  const _meta = withMembers(result.get("_meta"), { "manifold/approvalReason": quote(reason) });
  return {
    ...outcome,
    result: amend(result, { _meta, ...(blocks?.isArray && { content: arrayOf([...blocks.items, note]) }) }),
  };
}
