import { hash } from "node:crypto";
import type { Route } from "../../catalog/route.ts";
import { appliesTo } from "../../config/who.ts";
import type { CallContext } from "../../gateway/call-context.ts";
import type { Feature } from "../../gateway/feature.ts";
import { RuleIndex } from "../../policy/rules.ts";
import type { Caller } from "../../protocol/client.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { DELIVERY_METHODS } from "../../protocol/events.ts";
import { MULTI_ROUND_METHODS, processIdInHandle, staleHandle } from "../../protocol/rounds.ts";
import { MemoryRateCounts, type RateCounts } from "./counts.ts";
import { type RateLimit, settings } from "./settings.ts";

type Counted = RateLimit & { apart?: boolean };
type Limit = RateLimit & { key: string; setting: string };

/** Refuses a call once a rate is used up. A call that never reaches a server uses up nothing. */
export const rateLimits: Feature<RateCounts> = {
  settings,

  shared: {
    name: "rateLimits",
    of: ({ policy }) => policy.rateLimits,
    apply(own, theirs: RateLimit[]) {
      // A limit that both replicas have counts a call once. If theirs is smaller, it gets a count of its own.
      const rateLimits = theirs.flatMap((limit): Counted[] => {
        const same = own.policy.rateLimits.filter((each) => whatIsCounted(each) === whatIsCounted(limit));
        return same.some(({ rate }) => rate.calls <= limit.rate.calls) ? [] : [{ ...limit, apart: same.length > 0 }];
      });
      return { ...own, policy: { ...own.policy, rateLimits } };
    },
  },

  start: async ({ store }) =>
    store ? new (await import("./redis-counts.ts")).RedisRateCounts(store) : new MemoryRateCounts(),

  hooks({ config, state: counts }) {
    if (config.policy.rateLimits.length === 0) return {};
    const index = new RuleIndex(keyed(config.policy.rateLimits));
    const limitsOn = (caller: Caller, route: Route): Limit[] =>
      index.naming(route).filter((limit) => appliesTo(limit, caller));
    return {
      admit(context) {
        const { call, route } = context;
        const counted = MULTI_ROUND_METHODS.has(call.method) || DELIVERY_METHODS.has(call.method);
        const limits = route && counted ? limitsOn(call.client.caller, route) : [];
        return limits.length > 0 ? charge(context, limits, counts) : undefined;
      },
      holdsState: (caller, route) => limitsOn(caller, route).length > 0,
    };
  },
};

async function charge(context: CallContext, limits: Limit[], counts: RateCounts): Promise<void> {
  const { call } = context;
  // A live handle joins its call before this phase. This one is from before a restart, and must not reach the server.
  if (processIdInHandle(call.params.get("requestState")?.string) !== undefined) throw staleHandle();
  const { id } = call.client.caller;
  const charged = await counts.take(
    limits.map(({ key, per, rate, setting }) => ({ ...rate, setting, key: per === "all" ? key : `${key} ${id}` })),
  );
  if ("full" in charged) {
    const seconds = Math.ceil(charged.retryMs / 1000);
    throw new GatewayError("over_limit", `The rate limit of ${charged.full.text} is reached. Retry in ${seconds}s.`, {
      reason: charged.full.setting,
      data: { retryAfterSeconds: seconds },
    });
  }
  // The gateway keeps the round state, so that later rounds resume this call and are not charged again. A server's
  // own `requestState` proves nothing: a client could forge or replay it.
  call.stateless = false;
  context.onEnd(() => call.sent || charged.refund());
}

/** A limit is known by what it counts, so that its count survives a reload that moves it or changes its size. */
function keyed(limits: Counted[]): Limit[] {
  const seen = new Map<string, number>();
  return limits.map((limit, index) => {
    const counts = hash("sha256", whatIsCounted(limit) + (limit.apart ? " apart" : ""));
    seen.set(counts, (seen.get(counts) ?? 0) + 1);
    return { ...limit, key: `${counts.slice(0, 16)}.${seen.get(counts)}`, setting: `policy.rateLimits[${index}]` };
  });
}

function whatIsCounted({ tools, prompts, resources, who, except, per, rate }: RateLimit): string {
  return JSON.stringify([tools, prompts, resources, who, except, per, rate.periodMs]);
}
