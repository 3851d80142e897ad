import { GatewayError } from "../protocol/errors.ts";
import { formatDuration } from "../util/duration.ts";
import { Timeout } from "../util/timeout.ts";
import type { ServerCall } from "./call-context.ts";

/** Aborts a call once it has run, or been silent, for too long. Progress costs no timer: one is set again when due. */
export class Deadline {
  private readonly context: ServerCall;
  private readonly started = performance.now();
  private readonly pausedBefore: number;
  private timer: Timeout;

  constructor(context: ServerCall) {
    const { call, route } = context;
    this.context = context;
    this.pausedBefore = call.clock.pausedMs(this.started);
    call.clock.lastActivityAt = this.started;
    this.timer = new Timeout(() => this.check(), Math.min(route.timeout, route.stallTimeout), this.started);
  }

  clear(): void {
    this.timer.clear();
  }

  private check(): void {
    const { call, route } = this.context;
    const { clock } = call;
    const now = performance.now();
    const untilTimeout = route.timeout - (now - this.started - (clock.pausedMs(now) - this.pausedBefore));
    // A server that has not been sent the call is not being silent about it.
    const untilStall = route.stallTimeout - (clock.paused || !call.sent ? 0 : now - clock.lastActivityAt);
    const left = Math.min(untilTimeout, untilStall);
    if (left > 0) {
      this.timer = new Timeout(() => this.check(), clock.paused ? Math.max(left, 100) : Math.ceil(left));
      return;
    }
    const what =
      untilTimeout <= 0
        ? `did not finish within the timeout of ${formatDuration(route.timeout)}`
        : `was silent for the stallTimeout of ${formatDuration(route.stallTimeout)}`;
    call.abort(new GatewayError("timeout", `The call timed out: server "${route.server.name}" ${what}.`));
  }
}
