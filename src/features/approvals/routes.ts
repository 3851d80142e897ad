import * as z from "zod";
import { ApiError, bodyOf, type FeatureRoute } from "../../admin/route.ts";
import type { Approvals, Refusal } from "./approvals.ts";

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
  { method: "POST", path: "/api/approvals/:id/approve", merge: "first", forApprovers: true, answer: deciding(true) },
  { method: "POST", path: "/api/approvals/:id/deny", merge: "first", forApprovers: true, answer: deciding(false) },
];

function deciding(approved: boolean): FeatureRoute<Approvals>["answer"] {
  return async (approvals, request, { id = "" }) => {
    const reason = bodyOf(request, decisionBody).reason?.toWellFormed() || undefined;
    const decided = await approvals.decide(id, { approved, approver: request.admin, reason }, request.roles);
    if (typeof decided === "string") throw new ApiError(...REFUSALS[decided]);
    return decided;
  };
}
