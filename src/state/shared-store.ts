import type { Redis } from "ioredis";
import { GatewayError, messageOf } from "../protocol/errors.ts";

/** What the replicas of a cluster have in common. A feature keeps there whatever they must agree on. */
export interface SharedStore {
  /** This process's name among the replicas. */
  readonly id: string;
  readonly redis: Redis;
  /** Begins every Redis key. Read it at each use: it can change, and throws until Redis has first been reached. */
  readonly prefix: string;
  readonly down: boolean;
  /** The addresses of the replicas whose config is not this one's. */
  readonly differing: readonly string[];
  /** 32 bytes from each `cluster.secret` in force, which differ for each purpose. */
  keys(purpose: string): Buffer[];
}

/** For `catch`: refuses the call that needed the store. */
export function failClosed(needed: string): (error: unknown) => never {
  const message =
    `The gateway cannot check ${needed} while its shared store is unreachable, so the call was not made. ` +
    "Retry in a few seconds.";
  return (error) => {
    throw new GatewayError("denied", message, { reason: "cluster.redis is unreachable", diagnosis: messageOf(error) });
  };
}
