import type { Dispatcher } from "undici";
import { REDIS_HEADER } from "../downstream/http/router.ts";
import { timeoutSignal } from "../util/timeout.ts";
import type { Cluster } from "./cluster.ts";
import { HEARTBEAT_MS, type Replica } from "./lease.ts";

/**
 * Tells a replica that has lost Redis alone from an outage of Redis itself, by asking the peers that it last knew. In an
 * outage all must stay ready, or a balancer would turn away even the requests that need no Redis.
 */
export class RedisOutage {
  private peerIsFit = false;
  private readonly timer = setInterval(() => void this.askPeers(), HEARTBEAT_MS).unref();
  private readonly cluster: Cluster;
  private readonly agent: Dispatcher;

  constructor(cluster: Cluster, agent: Dispatcher) {
    this.cluster = cluster;
    this.agent = agent;
  }

  get onlyHere(): boolean {
    return this.cluster.down && this.peerIsFit;
  }

  close(): void {
    clearInterval(this.timer);
  }

  private async askPeers(): Promise<void> {
    const peers = this.cluster.down ? this.cluster.peers : [];
    this.peerIsFit = (await Promise.all(peers.map((peer) => this.isFit(peer).catch(() => false)))).includes(true);
  }

  private async isFit({ advertise: origin }: Replica): Promise<boolean> {
    const signal = timeoutSignal(HEARTBEAT_MS);
    const { statusCode, headers, body } = await this.agent.request({ origin, path: "/readyz", method: "GET", signal });
    await body.dump();
    return statusCode === 200 && headers[REDIS_HEADER] === "up";
  }
}
