import library from "rate-limiter-flexible";
import { failClosed, type SharedStore } from "../../state/shared-store.ts";
import { type Charge, type ChargeResult, type RateCounts, takeFrom, UNUSED_RATE } from "./counts.ts";

const refuse = failClosed("a rate limit");

/** The counts of every replica. */
export class RedisRateCounts implements RateCounts {
  private readonly limiter: library.RateLimiterRedis;
  private readonly store: SharedStore;

  constructor(store: SharedStore) {
    this.store = store;
    this.limiter = new library.RateLimiterRedis({ ...UNUSED_RATE, storeClient: store.redis });
  }

  async take<C extends Charge>(charges: readonly C[]): Promise<ChargeResult<C>> {
    const charged = await Promise.try(() => {
      this.limiter.keyPrefix = `${this.store.prefix}rate`;
      return takeFrom(this.limiter, charges);
    }).catch(refuse);
    // A count that cannot be given back errs on the safe side, and must not hide how the call ended.
    return "full" in charged ? charged : { refund: () => charged.refund().catch(() => {}) };
  }
}
