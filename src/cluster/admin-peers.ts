import type { FastifyInstance } from "fastify";
import { Agent, type Dispatcher } from "undici";
import { fetchAnswer, MISDIRECTED } from "../admin/client.ts";
import { respond } from "../admin/http.ts";
import { type ApiRequest, problem, responseTo } from "../admin/route.ts";
import { PEER_HEADER } from "../downstream/http/router.ts";
import type { Cluster } from "./cluster.ts";
import type { Replica } from "./lease.ts";

const PATH = "/peer/admin";
/** Short, because every view waits for the slowest replica. */
export const TIMEOUT_MS = 2000;
/** A body is read before its signature can be checked. */
const MAX_BYTES = 65_536;

/** A request of a signed-in browser carries its `token` to the replica that issued it, which finds out who it is. */
export type PeerRequest = ApiRequest & { token?: string };

/** Carries admin requests between replicas, signed, on each one's HTTP listener. */
export class AdminPeers {
  private readonly agent = new Agent();
  private known: Replica[] = [];
  private readonly cluster: Cluster;
  private readonly answer: (request: PeerRequest) => Promise<object>;

  constructor(app: FastifyInstance, cluster: Cluster, answer: (request: PeerRequest) => Promise<object>) {
    this.cluster = cluster;
    this.answer = answer;
    cluster.lease.on("heartbeat", ({ replicas }) => {
      this.known = replicas;
    });
    this.listen(app);
  }

  /** With this one. While Redis is down, those last heard of. */
  async all(): Promise<Replica[]> {
    this.known = await this.cluster.replicas().catch(() => this.known);
    const { self } = this.cluster.lease;
    const others = this.known.filter(({ id }) => id !== self.id);
    return [self, ...others].sort((one, other) => one.advertise.localeCompare(other.advertise));
  }

  /** Throws an `ApiError` if the replica refuses. */
  async ask<T>(replica: Replica, request: PeerRequest, timeoutMs = request.timeoutMs ?? TIMEOUT_MS): Promise<T> {
    if (replica.id === this.cluster.id) return this.answer(request) as Promise<T>;
    return askPeer(this.cluster, replica, request, this.agent, timeoutMs);
  }

  private listen(app: FastifyInstance): void {
    app.addHook("onClose", () => this.agent.destroy());
    const options = { config: { access: "replicas" }, bodyLimit: MAX_BYTES } as const;
    app.post<{ Body: Buffer | undefined }>(PATH, options, async ({ headers, body = "" }, reply) => {
      const text = body.toString();
      const signed = this.cluster.check(headers[PEER_HEADER], subjectOf(text));
      const refusal = problem(MISDIRECTED, "The request is not signed by a replica for this process.");
      respond(reply, signed ? await responseTo(this.answer(JSON.parse(text))) : refusal);
      return reply;
    });
  }
}

/** Sends a request to another replica's `AdminPeers`. */
export function askPeer<T>(
  cluster: Cluster,
  { id, advertise }: Replica,
  request: PeerRequest,
  dispatcher: Dispatcher,
  timeoutMs = TIMEOUT_MS,
): Promise<T> {
  const body = JSON.stringify(request);
  const headers = { "content-type": "application/json", [PEER_HEADER]: cluster.sign(id, subjectOf(body)) };
  return fetchAnswer(advertise, advertise + PATH, { method: "POST", headers, body, dispatcher }, timeoutMs);
}

function subjectOf(body: string): string {
  return `${PATH} ${body}`;
}
