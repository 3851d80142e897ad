import { Seal } from "../config/seal.ts";
import type { SharedState } from "../gateway/shared-state.ts";
import type { Cluster } from "./cluster.ts";
import { RedisApprovals } from "./redis-approvals.ts";
import { RedisRateCounts } from "./redis-rates.ts";

export function sharedState(cluster: Cluster): SharedState {
  return {
    replica: cluster.id,
    rates: new RedisRateCounts(cluster),
    approvals: new RedisApprovals(cluster),
    seal: async () => new Seal(cluster.key("seal").toString("base64url")),
    get down(): boolean {
      return cluster.failing || cluster.redis.status !== "ready";
    },
  };
}
