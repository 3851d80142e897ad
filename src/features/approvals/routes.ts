import * as z from "zod";
import { ApiError, bodyOf, type FeatureRoute } from "../../admin/route.ts";
import { printable } from "../../telemetry/printable.ts";
import type { Approvals, Refusal } from "./approvals.ts";
import type { Ended } from "./store.ts";

const MAX_REASON = 1000;
const decisionBody = z.strictObject({
  reason: z.string().trim().max(MAX_REASON, `must be at most ${MAX_REASON} characters long.`).nullish(),
});

const REFUSALS: Record<Refusal, [status: number, message: string]> = {
  unknown: [404, "No such approval is waiting. It may be decided, or expired."],
  own: [403, "This is your own call. Somebody else must decide it."],
  "not named": [403, "Only the approvers that its rules name can approve this call. An admin can deny it."],
  "already approved": [409, "Your part is approved already. The call waits for the approvers of another rule."],
};

export const routes: FeatureRoute<Approvals>[] = [
  {
    method: "GET",
    path: "/api/approvals",
    merge: "list",
    forApprovers: true,
    answer: async (approvals, { roles }) => ({ approvals: await approvals.visibleTo(roles) }),
  },
  {
    method: "GET",
    path: "/api/approvals/:id/outcome",
    merge: "first",
    forApprovers: true,
    async answer(approvals, { roles }, { id = "" }) {
      const ended = await approvals.ended(id, roles);
      if (!ended) throw new ApiError(404, "No outcome of such an approval is known.");
      return ended;
    },
  },
  { method: "POST", path: "/api/approvals/:id/approve", merge: "first", forApprovers: true, answer: deciding(true) },
  { method: "POST", path: "/api/approvals/:id/deny", merge: "first", forApprovers: true, answer: deciding(false) },
];

function tooLate({ decision }: Ended): string {
  if (!decision) return "Your decision was not applied: the request had expired.";
  const { approved, approver, reason } = decision;
  const why = reason ? ` Reason: ${printable(reason)}` : "";
  return `Your decision was not applied: ${printable(approver)} had already ${approved ? "approved" : "denied"} it.${why}`;
}

function deciding(approved: boolean): FeatureRoute<Approvals>["answer"] {
  return async (approvals, request, { id = "" }) => {
    const reason = bodyOf(request, decisionBody).reason?.toWellFormed() || undefined;
    const decided = await approvals.decide(id, { approved, approver: request.admin, reason }, request.roles);
    const ended = decided === "unknown" && (await approvals.ended(id, request.roles));
    if (ended) throw new ApiError(409, tooLate(ended));
    if (typeof decided === "string") throw new ApiError(...REFUSALS[decided]);
    return decided;
  };
}
