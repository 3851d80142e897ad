import { hash, randomBytes } from "node:crypto";
import type { CallContext } from "../../gateway/call-context.ts";
import type { Call } from "../../protocol/call.ts";
import type { Outcome } from "../../protocol/outcome.ts";
import { HANDLE_PREFIX, staleHandle } from "../../protocol/rounds.ts";
import { Timeout } from "../../util/timeout.ts";
import type { ParkedCall } from "./parked-call.ts";
import { RelayedRounds } from "./relayed-rounds.ts";

const MAX_SORTED_BYTES = 1024 * 1024;

/** Live calls that wait for their client to come back with answers, each behind a handle that works once. */
export class ParkingLot {
  /** Tells this process's handles from a server's own state, even if that server is another gateway. */
  private readonly prefix: string;
  private readonly parked = new Map<string, { call: ParkedCall; binding: string; expiry: Timeout }>();
  private resumed = 0;
  readonly relayed: RelayedRounds;
  private readonly timeoutMs: () => number;

  constructor(timeoutMs: () => number, holder = randomBytes(6).toString("base64url")) {
    this.timeoutMs = timeoutMs;
    this.relayed = new RelayedRounds(timeoutMs);
    this.prefix = `${HANDLE_PREFIX}${holder}.`;
  }

  /** Whether a client may yet come back. A call that has been resumed may ask again. */
  get expectsRounds(): boolean {
    return this.parked.size + this.resumed > 0;
  }

  /** Returns the handle, which is unguessable and means nothing outside this process. */
  park(call: ParkedCall): string {
    const handle = this.prefix + randomBytes(24).toString("base64url");
    const expiry = new Timeout(() => this.expire(handle), this.timeoutMs()).unref();
    this.parked.set(handle, { call, binding: bindingOf(call.context.call), expiry });
    return handle;
  }

  expire(handle: string): void {
    this.take(handle)?.abandon("The client did not come back within limits.question.");
  }

  issued(state: string | undefined): state is string {
    return state?.startsWith(this.prefix) ?? false;
  }

  async resume(handle: string, round: Call): Promise<Outcome> {
    const call = this.parked.get(handle)?.binding === bindingOf(round) ? this.take(handle) : undefined;
    if (!call) throw staleHandle();
    this.resumed++;
    return call.resume(round).finally(() => this.resumed--);
  }

  /** Gives up the calls that their clients will not be allowed to come back to. */
  evict(barred: (context: CallContext) => boolean): void {
    for (const [handle, { call }] of this.parked) {
      if (barred(call.context)) this.take(handle)?.abandon("The config no longer allows this call.");
    }
  }

  private take(handle: string): ParkedCall | undefined {
    const entry = this.parked.get(handle);
    this.parked.delete(handle);
    entry?.expiry.clear();
    return entry?.call;
  }
}

function bindingOf(call: Call): string {
  const { client, method, params } = call;
  const target = (params.get("name") ?? params.get("uri"))?.string;
  const given = call.arguments;
  // Large arguments must come back byte for byte: sorting their keys would hold up other calls.
  const isLarge = given && given.size > MAX_SORTED_BYTES;
  const args = isLarge ? hash("sha256", given.bytes.subarray(given.start, given.end)) : given?.canonical;
  return hash("sha256", JSON.stringify([client.caller.id, method, target, args]));
}
