import { setTimeout as sleep } from "node:timers/promises";
import { failClosed, type SharedStore } from "../../state/shared-store.ts";
import { RollbackGuard } from "./rollback-guard.ts";
import {
  type Approval,
  type ApprovalStore,
  type Decision,
  type Ended,
  endedOf,
  type Grants,
  MAX_APPROVALS,
  type Taken,
} from "./store.ts";

/** A person decides, so looking this often feels immediate, and no message can be missed. */
const POLL_INTERVAL_MS = 200;
/** Long enough for every other taker to look again. */
const TAKEN_MS = 60_000;
/** How long after its expiry a request's outcome can be looked up. */
const ENDED_MS = 3_600_000;

/** Each approval is a hash that expires by itself. The set of their ids is pruned as it is read. */
const COMMON = `
local ids = ARGV[1] .. "approvals"
local function key(id) return ARGV[1] .. "approval:" .. id end
local function endedKey(id) return ARGV[1] .. "approval-ended:" .. id end
local function dropAll()
  for _, id in ipairs(redis.call("SMEMBERS", ids)) do redis.call("DEL", key(id), endedKey(id)) end
  redis.call("DEL", ids)
end
local function each(first, second, visit)
  for _, id in ipairs(redis.call("SMEMBERS", ids)) do
    local fields = redis.call("HMGET", key(id), first, second)
    if fields[1] then visit(id, fields[1], fields[2]) else redis.call("SREM", ids, id) end
  end
end`;

const OPEN = `
local id, caller, binding, approval, ms, mostPerCaller, summary = unpack(ARGV, 2)
local own, known = 0, nil
each("caller", "binding", function(other, itsCaller, itsBinding)
  if itsCaller == caller and redis.call("HEXISTS", key(other), "decision") == 0 then own = own + 1 end
  if itsBinding == binding then known = other end
end)
if known then return redis.call("HGET", key(known), "approval") end
if own >= tonumber(mostPerCaller) or redis.call("SCARD", ids) >= ${MAX_APPROVALS} then return false end
redis.call("HSET", key(id), "caller", caller, "binding", binding, "approval", approval)
redis.call("PEXPIRE", key(id), ms)
redis.call("SADD", ids, id)
redis.call("HSET", endedKey(id), "summary", summary)
redis.call("PEXPIRE", endedKey(id), ms + ${ENDED_MS})
return approval`;

const WAITING = `
local found = {}
each("approval", "decision", function(id, approval, decision)
  if not decision then found[#found + 1] = { approval, unpack(redis.call("HMGET", key(id), "grants", "cancelledAt")) } end
end)
return found`;

const ENDED = `
local id = ARGV[2]
local summary, decision = unpack(redis.call("HMGET", endedKey(id), "summary", "decision"))
if not summary or (not decision and redis.call("EXISTS", key(id)) == 1) then return false end
return { summary, decision }`;

const CANCEL = `
local id, time = unpack(ARGV, 2)
if redis.call("HEXISTS", key(id), "approval") == 1 then redis.call("HSET", key(id), "cancelledAt", time) end
return 0`;

const GRANT = `
local id, given = unpack(ARGV, 2)
local caller, decision, before = unpack(redis.call("HMGET", key(id), "caller", "decision", "grants"))
if not caller or decision then return false end
local grants, added = cjson.decode(before or "{}"), false
for role, grant in pairs(cjson.decode(given)) do
  if not grants[role] then grants[role], added = grant, true end
end
redis.call("HSET", key(id), "grants", cjson.encode(grants))
countWrite()
return cjson.encode({ grants = grants, added = added })`;

const DECIDE = `
local id, decision, ms = unpack(ARGV, 2)
if redis.call("HEXISTS", key(id), "approval") == 0 or redis.call("HSETNX", key(id), "decision", decision) == 0 then
  return 0
end
countWrite()
if redis.call("EXISTS", endedKey(id)) == 1 then redis.call("HSET", endedKey(id), "decision", decision) end
return redis.call("PEXPIRE", key(id), ms)`;

const TAKE = `
local id = ARGV[2]
local caller, decision, taken = unpack(redis.call("HMGET", key(id), "caller", "decision", "taken"))
if taken then return '"taken"' end
if not caller then return '"expired"' end
if not decision then
  redis.call("HDEL", key(id), "cancelledAt")
  return '"pending"'
end
redis.call("DEL", key(id))
redis.call("HSET", key(id), "taken", 1)
redis.call("PEXPIRE", key(id), ${TAKEN_MS})
countWrite()
return decision`;

const refuse = failClosed("an approval");

function tellAdmin(): never {
  throw new Error("Approvals cannot be listed or decided while cluster.redis is unreachable.");
}

/** The approvals of every replica. */
export class RedisApprovals implements ApprovalStore {
  private readonly guard: RollbackGuard;

  constructor(store: SharedStore) {
    this.guard = new RollbackGuard(store, COMMON);
  }

  async open(binding: string, fresh: Approval, mostPerCaller: number): Promise<Approval | undefined> {
    const ms = Date.parse(fresh.expiresAt) - Date.parse(fresh.requestedAt);
    const args = [
      fresh.id,
      fresh.caller,
      binding,
      JSON.stringify(fresh),
      ms,
      mostPerCaller,
      JSON.stringify(endedOf(fresh)),
    ];
    const stored = await this.guard.run<string | null>(OPEN, args).catch(refuse);
    return stored ? JSON.parse(stored) : undefined;
  }

  async waiting(): Promise<Approval[]> {
    const approvals = (
      await this.guard.run<[string, string | null, string | null][]>(WAITING, []).catch(tellAdmin)
    ).map(
      ([approval, grants, cancelledAt]): Approval => ({
        ...JSON.parse(approval),
        ...(grants && { grants: JSON.parse(grants) }),
        ...(cancelledAt && { cancelledAt }),
      }),
    );
    return approvals.sort((one, other) => one.requestedAt.localeCompare(other.requestedAt));
  }

  async ended(id: string): Promise<Ended | undefined> {
    const [summary, decision] =
      (await this.guard.run<[string, string | null] | null>(ENDED, [id]).catch(tellAdmin)) ?? [];
    return summary ? { ...JSON.parse(summary), ...(decision && { decision: JSON.parse(decision) }) } : undefined;
  }

  async grant(id: string, grants: Grants): ReturnType<ApprovalStore["grant"]> {
    const answer = await this.guard.run<string | null>(GRANT, [id, JSON.stringify(grants)]).catch(tellAdmin);
    return answer ? JSON.parse(answer) : undefined;
  }

  async decide(id: string, decision: Decision, keepMs: number): Promise<boolean> {
    return (await this.guard.run(DECIDE, [id, JSON.stringify(decision), Math.ceil(keepMs)]).catch(tellAdmin)) === 1;
  }

  async take(id: string, signal: AbortSignal, givenUp: () => boolean): Promise<Taken> {
    while (!givenUp()) {
      const last = signal.aborted;
      const taken: Taken = JSON.parse(await this.guard.run<string>(TAKE, [id]).catch(refuse));
      if (taken !== "pending" || last) return taken;
      await sleep(POLL_INTERVAL_MS, undefined, { signal }).catch(() => {});
    }
    // An equal call that still waits removes the note at its next look.
    await this.guard.run(CANCEL, [id, new Date().toISOString()]).catch(() => {});
    return "pending";
  }
}
