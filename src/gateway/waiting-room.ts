import type { Call } from "../protocol/call.ts";
import { GatewayError } from "../protocol/errors.ts";

/** The calls that wait for a person's consent. No server has them, so ending the servers would not end them. */
export class WaitingRoom {
  private readonly waits = new Map<Call, Promise<void>>();
  private closed = false;

  /** `wait` must end when the call is aborted. */
  async hold(call: Call, wait: () => Promise<void>): Promise<void> {
    if (this.closed) throw dismissal(call);
    const waiting = wait();
    this.waits.set(call, waiting);
    try {
      await waiting;
    } catch (thrown) {
      throw this.closed ? (call.aborted ?? thrown) : thrown;
    } finally {
      this.waits.delete(call);
    }
  }

  /** Refuses the calls that wait, and all later ones. */
  async close(): Promise<void> {
    this.closed = true;
    for (const call of this.waits.keys()) call.abort(dismissal(call));
    await Promise.allSettled(this.waits.values());
  }
}

function dismissal({ verdict }: Call): GatewayError {
  const message = "The gateway is shutting down and nobody has agreed to this call, so it was not made.";
  return new GatewayError("denied", message, { reason: `${verdict?.reason} (shutdown)` });
}
