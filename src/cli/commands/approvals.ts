import type { AdminClient } from "../../admin/client.ts";
import type { Approvals } from "../../admin/model.ts";
import { firstAnswer, uniqueById } from "../../admin/process-set.ts";
import type { Approval, Decided } from "../../features/approvals/store.ts";
import { messageOf } from "../../protocol/errors.ts";
import { printable } from "../../telemetry/printable.ts";
import { gatewaysFor, type RemoteOptions } from "../gateways.ts";
import { complain, EXIT, print, printJson } from "../output.ts";

export async function listApprovals(options: RemoteOptions): Promise<void> {
  const gateways = await gatewaysFor(options);
  const lists = gateways.map((gateway) =>
    // One process that is stuck must not hide what waits in the others.
    waitingAt(gateway).catch((error) => {
      complain(messageOf(error));
      process.exitCode = EXIT.failed;
      return [];
    }),
  );
  const approvals = uniqueById((await Promise.all(lists)).flat());
  if (options.json) printJson(JSON.stringify({ approvals }));
  else if (approvals.length > 0) print(approvals.map(described).join("\n\n"));
  else if (!process.exitCode) print(gateways.length > 0 ? "No call waits for approval." : "No gateway is running.");
}

async function waitingAt(gateway: AdminClient): Promise<Approval[]> {
  const { approvals, unlisted } = await gateway.send<Approvals>("GET", "/api/approvals");
  if (unlisted) {
    complain(unlisted);
    process.exitCode = EXIT.failed;
  }
  return approvals;
}

export async function decideApproval(
  verb: "approve" | "deny",
  id: string,
  options: RemoteOptions & { reason?: string },
): Promise<void> {
  const path = `/api/approvals/${encodeURIComponent(id)}/${verb}`;
  const body = JSON.stringify({ reason: options.reason });
  const asked = (await gatewaysFor(options)).map((each) => each.send<Decided>("POST", path, undefined, body));
  const decided = await firstAnswer(asked);
  if (options.json) printJson(JSON.stringify(decided));
  else if (decided.awaiting)
    print(printable(`Approved your part of ${id}. It still needs ${decided.awaiting.join(", ")}.`));
  else print(`${decided.approved ? "Approved" : "Denied"} ${described(decided.approval)}`);
}

/** The arguments are never cut to fit: what is approved must be what was read. */
function described(approval: Approval): string {
  const { id, caller, server, tool, rule, message, needs = [], grants, expiresAt, cancelledAt } = approval;
  return [
    `${id}  ${server}/${tool}`,
    `  caller     ${caller}`,
    `  rule       ${rule}${message ? `: ${message}` : ""}`,
    ...needs.map((role) => `  needs      ${role}${grants?.[role] ? `, approved by ${grants[role].approver}` : ""}`),
    `  expires    ${expiresAt}`,
    ...(cancelledAt ? [`  cancelled  ${cancelledAt}; a decision applies only if the caller calls again`] : []),
    `  arguments  ${approval.arguments}`,
  ]
    .map(printable)
    .join("\n");
}
