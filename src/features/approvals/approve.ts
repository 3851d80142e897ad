import { consentDenied } from "../../gateway/failures.ts";
import type { Approvals } from "./approvals.ts";
import type { ConsentRequest } from "./consent.ts";

/** Asks an admin other than the caller. */
export async function approve(approvals: Approvals, request: ConsentRequest): Promise<string> {
  const { call, route, verdict, args, signal } = request;
  const { method, client } = call;
  const { reason: rule, message } = verdict;
  const refuse = (note: string, text: string): Error => consentDenied(verdict, note, [text, message].join(" ").trim());
  if (!(await approvals.hasApproverFor(client.caller))) {
    throw refuse("nobody to ask", "This call needs an admin's approval, and there is nobody to ask.");
  }
  const target = { method, server: route.server.name, tool: route.name };
  const { id } = await approvals.request(
    { caller: client.caller.id, ...target, arguments: args, rule, message },
    client.caller,
  );
  const taken = await approvals.store.take(id, signal, () => call.aborted !== undefined);
  if (typeof taken === "string") {
    const text = {
      pending: `Approval ${id} is pending: an admin has yet to decide. Call again with the same arguments to wait for it.`,
      taken: `The decision on approval ${id} went to an equal call, so this one was not made.`,
      expired: `Nobody decided approval ${id} in time, or it was withdrawn, so the call was not made.`,
    };
    throw refuse(`approval ${id} ${taken}`, text[taken]);
  }
  if (taken.approved) return `approval ${id} granted by ${taken.approver}`;
  throw refuse(`approval ${id} denied by ${taken.approver}`, "An admin denied this call, so it was not made.");
}
