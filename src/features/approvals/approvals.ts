import { hash, randomBytes } from "node:crypto";
import type { FeatureContext } from "../../gateway/feature.ts";
import type { Caller } from "../../protocol/client.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { log } from "../../telemetry/log.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { type Approval, type ApprovalStore, type Decision, MAX_APPROVALS } from "./store.ts";

export type ApprovalRequest = Omit<Approval, "id" | "requestedAt" | "expiresAt">;

/** Takes requests for approval and admins' decisions on them, and audits both. */
export class Approvals {
  readonly store: ApprovalStore;
  /** Who asked through this process. An approval has only the id, and a block may name an email or a group. */
  private readonly requesters = new RecentMap<Caller>(MAX_APPROVALS);
  private readonly gateway: Pick<FeatureContext, "config" | "audit" | "hasAdminBesides" | "closing">;

  constructor(gateway: Approvals["gateway"], store: ApprovalStore) {
    this.gateway = gateway;
    this.store = store;
  }

  hasApproverFor(caller: Caller): Promise<boolean> {
    return this.gateway.hasAdminBesides(caller);
  }

  /** Joins the approval of an equal call, or else opens and announces one. Throws if there is no room. */
  async request(request: ApprovalRequest, requester: Caller): Promise<Approval> {
    const { expire, perCaller, webhook } = this.gateway.config.policy.approvals;
    const { caller, method, server, tool } = request;
    const binding = hash("sha256", JSON.stringify([caller, method, server, tool, request.arguments]));
    const fresh: Approval = {
      id: randomBytes(6).toString("hex"),
      ...request,
      requestedAt: new Date().toISOString(),
      expiresAt: new Date(Date.now() + expire).toISOString(),
    };
    const approval = await this.store.open(binding, fresh, perCaller);
    if (!approval) {
      const message = `Too many calls wait for approval: policy.approvals.perCaller is ${perCaller}. Try again later.`;
      throw new GatewayError("over_limit", message, { reason: "policy.approvals.perCaller" });
    }
    this.requesters.set(approval.id, requester);
    if (approval.id !== fresh.id) return approval;
    const summary = summaryOf(approval);
    this.gateway.audit.event("approval", { action: "requested", ...summary, expiresAt: approval.expiresAt });
    log.info(`A call waits for approval ${approval.id}. "manifold approvals list" shows it.`);
    if (webhook)
      void import("./webhook.ts").then(({ announce }) => announce(webhook, approval, summary, this.gateway.closing));
    return approval;
  }

  /** Denies what these callers wait for. */
  async withdraw(matches: (caller: Caller) => boolean): Promise<void> {
    for (const approval of await this.store.waiting()) {
      if (!matches(this.requesters.get(approval.id) ?? { id: approval.caller, groups: [] })) continue;
      if (await this.store.decide(approval.id, { approved: false, approver: "a block" }, 1))
        this.gateway.audit.event("approval", { action: "withdrawn", ...summaryOf(approval) });
    }
  }

  /** Returns the approval, or why this approver cannot decide it. */
  async decide(id: string, decision: Decision): Promise<Approval | "unknown" | "own"> {
    const approval = (await this.store.waiting()).find((each) => each.id === id);
    if (!approval) return "unknown";
    const { approved, approver } = decision;
    if (approver === approval.caller) return "own";
    if (!(await this.store.decide(id, decision, this.gateway.config.policy.approvals.expire))) return "unknown";
    this.gateway.audit.event("approval", {
      action: approved ? "approved" : "denied",
      ...summaryOf(approval),
      approver,
    });
    return approval;
  }
}

/** What may be stored or sent elsewhere: no argument values, and no URI, which can hold some. */
function summaryOf({ id, caller, method, server, tool, rule }: Approval): object {
  return { id, caller, method, server, tool: method === "resources/read" ? undefined : tool, rule };
}
