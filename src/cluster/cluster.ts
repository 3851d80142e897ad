import { randomBytes } from "node:crypto";
import type { Redis } from "ioredis";
import type { ClusterConfig } from "../config/schema/cluster.ts";
import type { Gateway } from "../gateway/gateway.ts";
import { messageOf } from "../protocol/errors.ts";
import type { SharedStore } from "../state/shared-store.ts";
import { log } from "../telemetry/log.ts";
import { warnUnlessDurable } from "./durability.ts";
import { Lease, type Replica } from "./lease.ts";
import { OwnConfig, sameDigest } from "./own-config.ts";
import { clusterKeys, ownPrefixes } from "./prefix.ts";
import { redisAt } from "./redis.ts";
import { Signatures } from "./signatures.ts";

/** This process as one of several replicas. Import it on demand: it loads the Redis client. */
export class Cluster implements SharedStore {
  /** New at each start. */
  readonly id = randomBytes(9).toString("base64url");
  readonly redis: Redis;
  readonly lease: Lease;
  readonly ownConfig = new OwnConfig();
  /** As of the latest heartbeat. */
  private living: Replica[] = [];
  private readonly signatures = new Signatures([], this.id);
  private secrets: readonly string[] = [];
  /** From an error of Redis until the lease is next renewed. */
  failing = false;
  readonly config: ClusterConfig;

  /** Resolves after the first attempt to reach Redis, whether or not it worked. */
  static async join(config: ClusterConfig): Promise<Cluster> {
    const cluster = new Cluster(config);
    await cluster.redis.connect().catch(() => {});
    await cluster.lease.renew();
    return cluster;
  }

  private constructor(config: ClusterConfig) {
    this.config = config;
    this.redis = redisAt(config.redis);
    this.lease = new Lease(this.redis, { id: this.id, advertise: config.advertise, draining: false });
    this.useSecrets(config.secret);
    this.lease.once("heartbeat", () => void warnUnlessDurable(this.redis));
    this.redis.on("error", (error: NodeJS.ErrnoException) => {
      // A system error's message holds the address.
      const cause = error.code ?? messageOf(error);
      if (!this.failing) log.error("Redis (cluster.redis) cannot be used. Trying again until it can.", { cause });
      this.failing = true;
    });
    this.lease.on("heartbeat", ({ replicas }) => {
      this.living = replicas;
      if (this.failing) log.info("Redis can be used again.");
      this.failing = false;
    });
  }

  get prefix(): string {
    return this.lease.prefix;
  }

  get down(): boolean {
    return this.failing || this.redis.status !== "ready";
  }

  /** The other replicas, as of the latest heartbeat. */
  get peers(): Replica[] {
    return this.living.filter(({ id }) => id !== this.id);
  }

  get differing(): string[] {
    const { digest } = this.ownConfig;
    const others = this.peers.filter(({ config }) => config !== undefined && !sameDigest(config, digest));
    return others.map(({ advertise }) => advertise).sort();
  }

  /** Takes up the config's secrets, and tells the other replicas which config this one has. */
  publish({ snapshot, features }: Gateway): void {
    this.useSecrets(snapshot.config.cluster?.secret ?? this.secrets);
    this.ownConfig.adopt(snapshot, features.all, this.keys("config"));
    this.lease.self.config = this.ownConfig.digest;
    void this.lease.renew();
  }

  keys(purpose: string): Buffer[] {
    return clusterKeys(this.secrets, purpose);
  }

  /** Those that are alive, with this one. Rejects while Redis is down. */
  replicas(): Promise<Replica[]> {
    return this.lease.replicas();
  }

  /** The value of `PEER_HEADER` for one request to the replica `to`. `subject` says what is asked, such as a method and a path. */
  sign(to: string, subject: string): string {
    return this.signatures.sign(to, subject);
  }

  /** Whether a replica signed this subject for this process. A signature is good once. */
  check(signature: string | string[] | undefined, subject: string): boolean {
    return this.signatures.check(signature, subject);
  }

  /** Gives up the lease, and closes the connection to Redis. */
  async leave(): Promise<void> {
    await this.lease.end();
    this.redis.disconnect();
  }

  private useSecrets(secrets: readonly string[]): void {
    this.secrets = secrets;
    this.signatures.keys = this.keys("peer");
    this.lease.ownPrefixes = ownPrefixes(secrets);
  }
}
