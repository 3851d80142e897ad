import type { ClusterConfig } from "../config/schema/cluster.ts";
import { messageOf } from "../protocol/errors.ts";
import type { SharedStore } from "../state/shared-store.ts";
import { findPrefix } from "./prefix.ts";
import { redisAt } from "./redis.ts";

/** The replicas' Redis, for a command that is not one of them. */
export async function connectToStore(
  config: Pick<ClusterConfig, "redis" | "secret">,
): Promise<Pick<SharedStore, "redis" | "prefix"> & Disposable> {
  const redis = redisAt(config.redis);
  const prefix = await redis
    .connect()
    .then(() => findPrefix(redis, config.secret))
    .catch((error) => {
      redis.disconnect();
      throw new Error(`cluster.redis cannot be reached: ${messageOf(error)}`);
    });
  return { redis, prefix, [Symbol.dispose]: () => redis.disconnect() };
}
