import type { FeatureContext } from "../../gateway/feature.ts";
import type { Seen } from "../../policy/subject.ts";
import { GatewayError, messageOf } from "../../protocol/errors.ts";
import { SealedRecords } from "../../state/records/sealed.ts";
import { log } from "../../telemetry/log.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { addsTo, type CallerMarks, NOTHING_SEEN, type Read, seenIn, withRead } from "./caller-marks.ts";

const MAX_CALLERS = 100_000;
/** The time of the last call is stored this often at most, so marks may last that much longer after a restart. */
const LONGEST_UNSTORED_MS = 60_000;

interface Known {
  seen: Seen;
  lastCall: number;
  storedAt: number;
}

/**
 * Every caller's marks. A window keeps its own in memory. `serve` stores them, so that a restart sheds none, and a
 * replica reads them for each call, since any other may have added one.
 */
export class Marks {
  private readonly known = new RecentMap<Known>(MAX_CALLERS);
  private readonly records: SealedRecords<CallerMarks> | undefined;
  private readonly gateway: FeatureContext;

  constructor(gateway: FeatureContext) {
    this.gateway = gateway;
    this.records = gateway.mode === "serve" ? new SealedRecords(gateway.storage, "marks") : undefined;
  }

  /** Notes a call, and gives what its caller has seen. Nothing if `load` must be asked. */
  atCall(caller: string): Seen | undefined {
    const known = this.gateway.store ? undefined : this.known.get(caller);
    if (known) return this.touch(caller, known);
    return this.records ? undefined : NOTHING_SEEN;
  }

  async load(caller: string): Promise<Seen> {
    const record = await this.records?.get(caller).catch(refuse);
    const lastCall = record ? record.lastCall + this.unstoredMs : 0;
    const loaded = { seen: seenIn(record), lastCall, storedAt: record?.lastCall ?? 0 };
    // A call that began later may have marked the caller meanwhile.
    const known = (!this.gateway.store && this.known.get(caller)) || loaded;
    if (!this.gateway.store) this.known.set(caller, known);
    return this.touch(caller, known);
  }

  /** Returns a promise only if there is something to store. `seen` is what the call found. */
  add({ caller, names, origin }: Read, seen: Seen): Promise<void> | undefined {
    const current = this.known.get(caller)?.seen ?? seen;
    if (!addsTo(current, names, origin)) return undefined;
    const now = Date.now();
    const marks = withRead(current.marks, names, origin);
    if (!this.gateway.store)
      this.known.set(caller, { seen: { names: marks.map(({ name }) => name), marks }, lastCall: now, storedAt: now });
    // Merged with what is stored, which another replica or an earlier call may have added to.
    const storing = this.store(caller, (stored) => withRead([...marks, ...stored], names, origin));
    return this.gateway.store ? storing?.catch(refuse) : storing?.catch(warn);
  }

  /** Resolves to whether it had any. */
  async clear(caller: string): Promise<boolean> {
    const had = (await this.records?.get(caller))?.marks ?? this.known.get(caller)?.seen.marks ?? [];
    await this.records?.delete(caller);
    this.known.delete(caller);
    return had.length > 0;
  }

  async list(): Promise<CallerMarks[]> {
    const all = new Map(this.records ? await Array.fromAsync(this.records.entries()) : []);
    for (const [caller, { seen, lastCall }] of this.known)
      all.set(caller, { version: 1, caller, lastCall, marks: [...seen.marks] });
    return [...all.values()].filter(({ marks, lastCall }) => marks.length > 0 && !this.hasLapsed(lastCall, Date.now()));
  }

  private get unstoredMs(): number {
    return Math.min(this.gateway.config.policy.markIdle / 10, LONGEST_UNSTORED_MS);
  }

  private hasLapsed(lastCall: number, now: number): boolean {
    return now - lastCall > this.gateway.config.policy.markIdle;
  }

  private touch(caller: string, known: Known): Seen {
    if (known.seen.names.length === 0) return known.seen;
    const now = Date.now();
    if (this.hasLapsed(known.lastCall, now)) known.seen = NOTHING_SEEN;
    else if (Math.abs(now - known.storedAt) > this.unstoredMs) {
      known.storedAt = now;
      void this.store(caller, (stored) => stored)?.catch(warn);
    }
    known.lastCall = now;
    return known.seen;
  }

  private store(
    caller: string,
    change: (stored: CallerMarks["marks"]) => CallerMarks["marks"],
  ): Promise<void> | undefined {
    const lastCall = Date.now();
    const expires = lastCall + this.gateway.config.policy.markIdle + this.unstoredMs;
    return this.records
      ?.update(caller, (record) => ({ version: 1, caller, lastCall, marks: change(record?.marks ?? []) }), expires)
      .then(() => {});
  }
}

function refuse(error: unknown): never {
  const message =
    "The gateway cannot check what this caller has read, so the call was not made. Retry in a few seconds.";
  throw new GatewayError("denied", message, {
    reason: "policy.marks (store unreachable)",
    diagnosis: messageOf(error),
  });
}

/** One process has them in memory too. */
function warn(error: unknown): void {
  log.warn(`A caller's marks could not be stored: ${messageOf(error)}`);
}
