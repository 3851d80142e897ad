import type { AuditLog } from "../audit/log.ts";
import { log } from "../telemetry/log.ts";
import type { Cluster } from "./cluster.ts";

/** Moving a caller ends its sessions, which a single failed write is not worth. */
const FAILING_HEARTBEATS = 3;

/** Hands this replica's callers over while its audit log cannot be written and a peer's can. Peers would go on forwarding. */
export function standAsideWhileAuditFails(cluster: Cluster, audit: AuditLog): void {
  const { lease } = cluster;
  let failingFor = 0;
  lease.on("heartbeat", () => {
    failingFor = audit.failure ? failingFor + 1 : 0;
    lease.self.auditFailing = failingFor > 0 || undefined;
    const aside =
      failingFor >= FAILING_HEARTBEATS && cluster.peers.some((peer) => !peer.draining && !peer.auditFailing);
    if (aside && !lease.standsAside) log.warn("Other replicas take over this one's callers until its audit log works.");
    lease.standsAside = aside;
  });
}
