import type { SharedStore } from "../../state/shared-store.ts";

/**
 * Lua: starts a new generation, without approvals, if Redis may have gone back to an earlier state. That is so if
 * - it is another process or primary than the generation's, by its run and replication ids;
 * - it refuses to give those, and this replica has just connected;
 * - it lacks a write of this replica's, as when keys are restored in place.
 */
const CHECK = `
local state = ARGV[1] .. "approvals:generation"
local replica, seenSince, seenWrites, connected = unpack(cjson.decode(table.remove(ARGV)))
local function info(section, field)
  local text = redis.pcall("INFO", section)
  return type(text) == "string" and text:match(field .. ":(%x+)") or ""
end
local server = info("server", "run_id") .. info("replication", "master_replid")
local itsServer, since, writes = unpack(redis.call("HMGET", state, "server", "since", replica))
since, writes = tonumber(since) or 0, tonumber(writes) or 0
if server ~= itsServer or (server == "" and connected) or since < seenSince or (since == seenSince and writes < seenWrites) then
  dropAll()
  local time = redis.call("TIME")
  since, writes = math.max(time[1] * 1000 + math.floor(time[2] / 1000), since + 1, seenSince + 1), 0
  redis.call("DEL", state)
  redis.call("HSET", state, "server", server, "since", since)
end
local function countWrite() writes = redis.call("HINCRBY", state, replica, 1) end`;

/**
 * Runs scripts on approvals, which are first dropped if Redis may have been restored, have crashed or have failed over:
 * an earlier state would bring back those that have been decided or used since.
 */
export class RollbackGuard {
  private seen = { prefix: "", since: 0, writes: 0 };
  private justConnected = false;
  private readonly store: SharedStore;
  private readonly prelude: string;

  /** `prelude` defines `dropAll`. */
  constructor(store: SharedStore, prelude: string) {
    this.store = store;
    this.prelude = prelude + CHECK;
    const check = (): void => {
      this.justConnected = true;
      // At once, so that approvals which others open from now on are not dropped later.
      this.run("return 0", []).catch(() => {});
    };
    store.redis.on("ready", check);
    check();
  }

  /** ARGV is the prefix, then `args`. A script that decides or uses an approval calls `countWrite`. */
  async run<T>(script: string, args: (string | number)[]): Promise<T> {
    const { redis, prefix, id } = this.store;
    const seen = this.seen.prefix === prefix ? this.seen : { since: 0, writes: 0 };
    const known = JSON.stringify([id, seen.since, seen.writes, this.justConnected]);
    const guarded = `${this.prelude}\nlocal result = (function() ${script} end)()\nreturn { since, writes, result }`;
    const [since, writes, result] = (await redis.eval(guarded, 0, prefix, ...args, known)) as [number, number, T];
    this.seen = { prefix, since, writes };
    this.justConnected = false;
    return result;
  }
}
