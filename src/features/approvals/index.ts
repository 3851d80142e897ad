import { appliesTo } from "../../config/who.ts";
import type { Feature } from "../../gateway/feature.ts";
import type { MetricFamily } from "../../telemetry/families.ts";
import { family } from "../../telemetry/families.ts";
import { Approvals } from "./approvals.ts";
import { approve, requireSameApprovers, withReason } from "./approve.ts";
import { confirm } from "./confirm.ts";
import { askWithin } from "./consent.ts";
import { routes } from "./routes.ts";
import { settings } from "./settings.ts";
import { MemoryApprovals } from "./store.ts";

/** Holds a call until a person agrees: the caller's own user for `effect: confirm`, an approver for `effect: approve`. */
export const approvals: Feature<Approvals> = {
  settings,

  async start(gateway) {
    const { store } = gateway;
    return new Approvals(
      gateway,
      store ? new (await import("./redis-store.ts")).RedisApprovals(store) : new MemoryApprovals(),
    );
  },

  adminRoutes: routes,

  hooks({ config, state, gateway }) {
    const { wait, expire } = config.policy.approvals;
    // An approval ends with its process, so a command cannot call again.
    const approvalWait = gateway.mode === "command" ? expire + 1000 : wait;
    const approves = config.policy.rules.some(({ effect, observe }) => effect === "approve" && !observe);
    return {
      consent: (context, verdict) =>
        verdict.effect === "confirm"
          ? askWithin(config.limits.question, context, verdict, confirm)
          : askWithin(approvalWait, context, verdict, (request) => approve(state, context, request)),
      ...(approves && { beforeSend: requireSameApprovers, result: withReason }),
      holdsState: (caller, route) =>
        gateway.snapshot.policy
          .naming(route)
          .some(
            (rule) =>
              !rule.observe && (rule.effect === "confirm" || rule.effect === "approve") && appliesTo(rule, caller),
          ),
      shutOut: (isBlocked) => void state.withdraw(isBlocked).catch(() => {}),
      metrics: () => metricsOf(state),
    };
  },
};

async function metricsOf({ store }: Approvals): Promise<MetricFamily[]> {
  // A scrape matters most while the store is down.
  const waiting = await store.waiting().catch(() => []);
  const oldest = waiting.reduce((age, { requestedAt }) => Math.max(age, Date.now() - Date.parse(requestedAt)), 0);
  return [
    family("gauge", "manifold_approvals_waiting", "Calls that wait for an admin.", waiting.length),
    family("gauge", "manifold_approval_oldest_age_seconds", "How long the oldest of them has waited.", oldest / 1000),
  ];
}
