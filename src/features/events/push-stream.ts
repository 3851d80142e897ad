import type { Route } from "../../catalog/route.ts";
import { LONGEST_TIMER } from "../../config/schema/values.ts";
import type { ServerCall } from "../../gateway/call-context.ts";
import { failureOf } from "../../gateway/failures.ts";
import type { Json } from "../../json/json.ts";
import { amend, type Changes, type Fragment, quote, withMembers } from "../../json/splice.ts";
import type { Call } from "../../protocol/call.ts";
import { META } from "../../protocol/eras.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { complete, type Outcome } from "../../protocol/outcome.ts";
import { asEventsError } from "./errors.ts";

const PREFIX = "notifications/events/";
/** The specification takes a stream for dead after this many heartbeat intervals of silence. */
const MISSED_HEARTBEATS = 3;

/** One `events/stream` request. Its notifications go to that request alone, under the client's id and name for it. */
export class PushStream {
  /** It has no `timeout`, and its `stallTimeout` grows to suit the heartbeat that the server grants. */
  readonly route: { -readonly [Key in keyof Route]: Route[Key] };
  private send: ((method: string, params: Fragment) => boolean) | undefined;
  private readonly call: Call;

  constructor(call: Call, route: Route) {
    this.call = call;
    this.route = { ...route, timeout: Infinity, stallTimeout: Math.min(route.timeout, route.stallTimeout) };
    call.onStreamed = (method, params) => this.relay(method, params);
  }

  /** The request's last message, which names the stream too. */
  finish(outcome: Outcome): Outcome {
    const { result } = outcome.kind === "complete" ? outcome : {};
    return result ? complete(amend(result, { _meta: this.tagged(result) })) : outcome;
  }

  /** Ends the stream if `check` throws. */
  recheck(context: ServerCall, check: (context: ServerCall) => void): void {
    if (this.call.aborted) return;
    try {
      check(context);
    } catch (thrown) {
      const { error } = failureOf(thrown);
      const final = asEventsError(error, this.route.exposed);
      if (final) this.send?.(`${PREFIX}terminated`, withMembers(undefined, { error: final, _meta: this.tagged() }));
      this.call.abort(error);
    }
  }

  private relay(method: string, params: Json): void {
    const { call, route } = this;
    if (call.aborted || !method.startsWith(PREFIX)) return;
    call.clock.resetStallTimeout();
    const granted = method === `${PREFIX}active` ? (params.get("heartbeatMs")?.number ?? 0) : 0;
    route.stallTimeout = Math.min(Math.max(route.stallTimeout, granted * MISSED_HEARTBEATS), LONGEST_TIMER);
    const renamed: Changes = method === `${PREFIX}event` ? { name: quote(route.exposed) } : {};
    this.send ??= call.channel.openStream?.(() => this.interrupt("The gateway is stopping, or the token has expired."));
    // Skipping one event would lose it for good, since the next one's cursor lies past it.
    if (!this.send?.(method, withMembers(params, { ...renamed, _meta: this.tagged(params) })))
      this.interrupt("The client is not reading its events.");
  }

  interrupt(why: string): void {
    this.call.abort(new GatewayError("unavailable", `${why} Open the stream again with the last cursor.`));
  }

  private tagged(holder?: Json): Fragment {
    return withMembers(holder?.get("_meta"), { [META.subscription]: this.call.source.id });
  }
}
