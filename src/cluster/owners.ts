import { RecentMap } from "../util/recent-map.ts";
import type { Cluster } from "./cluster.ts";
import { type Heartbeat, LIVING, type Replica, readReplica } from "./lease.ts";

/** Only so that a dead replica's claims do not pile up: a claim stops counting with its replica's lease. */
const CLAIM_MS = 3_600_000;
const SWEEP_MS = 60_000;
const SWEEPS_PER_RENEWAL = 10;
const CALLERS_PER_SCRIPT = 1000;
const MAX_REMEMBERED = 100_000;

const PRELUDE = `${LIVING}
local self = ARGV[2]
local function serving(id)
  local lease = id and redis.call("GET", prefix .. "lease:" .. id)
  return lease and not cjson.decode(lease).draining and lease
end
local function keyOf(caller) return prefix .. "owner:" .. caller end
local function assign(caller, id) redis.call("SET", keyOf(caller), id, "PX", ${CLAIM_MS}) end`;

const FIND = `${PRELUDE}
local caller, pick = ARGV[3], tonumber(ARGV[4])
local id = redis.call("GET", keyOf(caller))
if not serving(id) then
  if redis.call("EXISTS", prefix .. "settling") == 1 or redis.call("EXISTS", prefix .. "lease:" .. self) == 0 then
    return "unsettled"
  end
  id = self
  if not serving(self) then
    local candidates = {}
    for _, lease in ipairs(living()) do
      local replica = cjson.decode(lease)
      if not replica.draining then candidates[#candidates + 1] = replica.id end
    end
    if #candidates == 0 then return "nobody" end
    id = candidates[1 + math.floor(pick * #candidates)]
  end
end
assign(caller, id)
return serving(id)`;

const RECLAIM = `${PRELUDE}
local lost = {}
for at = 3, #ARGV do
  local id = redis.call("GET", keyOf(ARGV[at]))
  if id ~= self and serving(id) then lost[#lost + 1] = ARGV[at] else assign(ARGV[at], self) end
end
return lost`;

const RELEASE = `${PRELUDE}
for at = 3, #ARGV do
  if redis.call("GET", keyOf(ARGV[at])) == self then redis.call("DEL", keyOf(ARGV[at])) end
end
return {}`;

/** `unsettled`: owners may still be claiming their callers again. `nobody`: every replica is draining. */
export type NoOwner = "unsettled" | "nobody" | "no redis";

/** What the replica holds for its callers. */
export interface CallerState {
  /** How long anything is kept for a caller that sends nothing. */
  idleMs(): number;
  /** The callers that have a request or a stream open. */
  active(): Iterable<string>;
  disconnect(callers: ReadonlySet<string>): void;
  /** Every caller now goes to another replica. */
  handOver(): void;
}

/** Which replica each caller belongs to. Redis decides, and its answers are kept so that it is seldom asked. */
export class Owners {
  /** `idleMs` is advanced by the sweeps, so that a request need not read the clock. */
  private readonly mine = new Map<string, { idleMs: number }>();
  private readonly theirs = new RecentMap<string>(MAX_REMEMBERED);
  private readonly peers = new Map<string, Replica>();
  private readonly finding = new Map<string, Promise<Replica | NoOwner>>();
  private reclaimDue = false;
  private sweeps = 0;
  private readonly sweeper = setInterval(() => this.sweep(), SWEEP_MS).unref();
  private readonly cluster: Cluster;
  private readonly state: CallerState;

  constructor(cluster: Cluster, state: CallerState) {
    this.cluster = cluster;
    this.state = state;
    cluster.lease.on("heartbeat", (heartbeat) => this.follow(heartbeat));
  }

  close(): void {
    clearInterval(this.sweeper);
  }

  /** Whether the caller belongs here. Asking counts as use. */
  owns(caller: string): boolean {
    const held = this.mine.get(caller);
    if (held) held.idleMs = 0;
    return held !== undefined;
  }

  /** The other replica that last had the caller, unless it is known to be draining or gone. */
  remembered(caller: string): Replica | undefined {
    const peer = this.peers.get(this.theirs.get(caller) ?? "");
    return peer?.draining ? undefined : peer;
  }

  /** The living replica with this id, draining or not. */
  named(id: string | undefined): Replica | undefined {
    return this.peers.get(id ?? "");
  }

  isAlive({ id }: Replica): boolean {
    return this.peers.has(id);
  }

  /** Asks Redis. A caller without an owner goes to this replica or, if it is draining, to another. */
  find(caller: string): Promise<Replica | NoOwner> {
    return this.finding.getOrInsertComputed(caller, () => this.ask(caller).finally(() => this.finding.delete(caller)));
  }

  private async ask(caller: string): Promise<Replica | NoOwner> {
    const answer = String(await this.run(FIND, [caller, String(Math.random())]).catch(() => "no redis"));
    if (!answer.startsWith("{")) return answer as NoOwner;
    const owner = readReplica(answer);
    this.theirs.delete(caller);
    if (owner.id === this.cluster.id) this.mine.set(caller, { idleMs: 0 });
    else {
      this.peers.set(owner.id, owner);
      this.theirs.set(caller, owner.id);
    }
    return owner;
  }

  private follow({ lapsed, settling, replicas }: Heartbeat): void {
    if (!settling) this.peers.clear();
    for (const replica of replicas) this.peers.set(replica.id, replica);
    // Only once Redis knows of the drain can another replica take over. Calls that are open here run on.
    if (this.peers.get(this.cluster.id)?.draining) {
      this.mine.clear();
      this.state.handOver();
    }
    if (lapsed || this.reclaimDue) void this.reclaim();
  }

  private async reclaim(): Promise<void> {
    this.reclaimDue = false;
    const lost = await this.runForEach(RECLAIM, [...this.mine.keys()]).catch(() => {
      this.reclaimDue = true;
      return [];
    });
    for (const caller of lost) this.mine.delete(caller);
    if (lost.length > 0) this.state.disconnect(new Set(lost));
  }

  private sweep(): void {
    for (const held of this.mine.values()) held.idleMs += SWEEP_MS;
    for (const caller of this.state.active()) this.owns(caller);
    const longest = this.state.idleMs() + SWEEP_MS;
    const idle = [...this.mine].filter(([, { idleMs }]) => idleMs > longest).map(([caller]) => caller);
    for (const caller of idle) this.mine.delete(caller);
    // A claim that stays behind only leads the caller back here.
    this.runForEach(RELEASE, idle).catch(() => {});
    if (++this.sweeps % SWEEPS_PER_RENEWAL === 0) this.reclaimDue = true;
  }

  /** In parts, so that no one script holds Redis up. */
  private async runForEach(script: string, callers: string[]): Promise<string[]> {
    const parts: Promise<unknown>[] = [];
    for (let at = 0; at < callers.length; at += CALLERS_PER_SCRIPT) {
      parts.push(this.run(script, callers.slice(at, at + CALLERS_PER_SCRIPT)));
    }
    return (await Promise.all(parts)).flat() as string[];
  }

  private run(script: string, args: string[]): Promise<unknown> {
    const { redis, prefix, id } = this.cluster;
    return redis.eval(script, 0, prefix, id, ...args);
  }
}
