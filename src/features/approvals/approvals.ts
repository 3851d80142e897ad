import { hash, randomBytes } from "node:crypto";
import type { FeatureContext } from "../../gateway/feature.ts";
import { ADMINS } from "../../policy/approver-roles.ts";
import type { Verdict } from "../../policy/subject.ts";
import type { Caller } from "../../protocol/client.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { log } from "../../telemetry/log.ts";
import { RecentMap } from "../../util/recent-map.ts";
import {
  type Approval,
  type ApprovalStore,
  type Decided,
  type Decision,
  type Ended,
  type Grants,
  MAX_APPROVALS,
} from "./store.ts";

export type ApprovalRequest = Omit<Approval, "id" | "requestedAt" | "expiresAt">;

export type Refusal = "unknown" | "own" | "not named" | "already approved";

/** Takes requests for approval and the decisions on them, and audits both. */
export class Approvals {
  readonly store: ApprovalStore;
  /** The dashboard's address, if this gateway serves it. */
  dashboardUrl: (() => string) | undefined;
  /** Who asked through this process. An approval has only the id, and a block may name an email or a group. */
  private readonly requesters = new RecentMap<Caller>(MAX_APPROVALS);
  private readonly gateway: Pick<FeatureContext, "config" | "audit" | "hasAdminBesides" | "closing">;

  constructor(gateway: Approvals["gateway"], store: ApprovalStore) {
    this.gateway = gateway;
    this.store = store;
  }

  async hasApproversFor(caller: Caller, { approveRules = [] }: Verdict): Promise<boolean> {
    const found = await Promise.all(
      approveRules.map(({ approvers }) => this.gateway.hasAdminBesides(caller, approvers)),
    );
    return found.every(Boolean);
  }

  /** Joins the approval of an equal call, or else opens and announces one. Throws if there is no room. */
  async request(request: ApprovalRequest, requester: Caller): Promise<Approval> {
    const { expire, perCaller, webhook } = this.gateway.config.policy.approvals;
    const { caller, method, server, tool } = request;
    const binding = hash("sha256", JSON.stringify([caller, method, server, tool, request.arguments, request.needs]));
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
    if (webhook) {
      const { id, expiresAt } = approval;
      const url = this.dashboardUrl && `${this.dashboardUrl()}/#/approvals?id=${id}`;
      void import("./webhook.ts").then(({ announce }) =>
        announce(this.gateway, this.store, { id, expiresAt }, summary, url),
      );
    }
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

  async visibleTo(roles: readonly string[] | undefined): Promise<Approval[]> {
    return (await this.store.waiting()).filter((approval) => isVisible(approval, roles));
  }

  async ended(id: string, roles: readonly string[] | undefined): Promise<Ended | undefined> {
    const ended = await this.store.ended(id);
    return ended && isVisible(ended, roles) ? ended : undefined;
  }

  /** Whoever sees a request may deny it. A grant counts only for the roles of its approver. */
  async decide(id: string, decision: Decision, roles: readonly string[] | undefined): Promise<Decided | Refusal> {
    const approval = (await this.visibleTo(roles)).find((each) => each.id === id);
    if (!approval) return "unknown";
    if (decision.approver === approval.caller) return "own";
    if (!decision.approved) return this.conclude(approval, decision, decision);
    const { needs = [ADMINS] } = approval;
    const own = needs.filter((role) => roles?.includes(role) ?? true);
    if (own.length === 0) return "not named";
    if (own.length === needs.length) return this.conclude(approval, decision, decision);
    const stored = await this.store.grant(id, Object.fromEntries(own.map((role) => [role, decision])));
    if (!stored) return "unknown";
    const awaiting = needs.filter((role) => !stored.grants[role]);
    if (awaiting.length === 0) return this.conclude(approval, decision, joined(needs, stored.grants));
    return stored.added ? this.record({ approval, ...decision, awaiting }) : "already approved";
  }

  private async conclude(approval: Approval, last: Decision, whole: Decision): Promise<Decided | "unknown"> {
    const wasWaiting = await this.store.decide(approval.id, whole, this.gateway.config.policy.approvals.expire);
    return wasWaiting ? this.record({ approval, ...last }) : "unknown";
  }

  private record(decided: Decided): Decided {
    const { approval, approved, ...facts } = decided;
    this.gateway.audit.event("approval", {
      action: approved ? "approved" : "denied",
      ...summaryOf(approval),
      ...facts,
    });
    return decided;
  }
}

/** An admin sees every request, and an approver those of the rules that name them. The operator has no `roles`. */
function isVisible({ needs }: Pick<Approval, "needs">, roles: readonly string[] | undefined): boolean {
  return !roles || roles.includes(ADMINS) || (needs ?? []).some((role) => roles.includes(role));
}

function joined(needs: readonly string[], grants: Grants): Decision {
  const all = (key: "approver" | "reason"): string[] => [
    ...new Set(needs.flatMap((role) => grants[role]?.[key] ?? [])),
  ];
  return { approved: true, approver: all("approver").join(" and "), reason: all("reason").join("; ") || undefined };
}

/** What may be stored or sent elsewhere: no argument values, and no URI, which can hold some. */
function summaryOf({ id, caller, method, server, tool, rule, needs }: Approval): object {
  return { id, caller, method, server, tool: method === "resources/read" ? undefined : tool, rule, needs };
}
