import { withTimeout } from "../../util/timeout.ts";
import type { Lifetime } from "../lifetime.ts";

/** How long a server gets to ask for its roots. Some ask only in a call, and some never. */
const ASK_MS = 500;
/** The protocol has no receipt for an answer, and a server may check the folders on disk before it takes them up. */
const TAKE_UP_MS = 100;
const PING_MS = 1000;

/** Holds calls back while a legacy server is getting its roots. One that ran first would work in the wrong folder. */
export class RootsExchange {
  /** What a call must wait for, if anything. */
  pending: Promise<unknown> | undefined;
  private readonly waits = new Set<Promise<unknown>>();
  private expected: PromiseWithResolvers<void> | undefined;
  private readonly lifetime: Lifetime;
  private readonly ping: () => Promise<unknown>;

  constructor(lifetime: Lifetime, ping: () => Promise<unknown>) {
    this.lifetime = lifetime;
    this.ping = ping;
  }

  /** The server has been told that there are roots, or that they have changed. */
  expectQuestion(told: Promise<unknown> | undefined): void {
    this.expected?.resolve();
    this.expected = Promise.withResolvers();
    this.waitFor(Promise.race([this.expected.promise, this.giveTime(told, ASK_MS)]));
  }

  /** A question that was not expected is a call's own, and that call waits for the answer by itself. */
  asked(answering: Promise<unknown> | undefined): void {
    if (!this.expected) return;
    this.takeUp(answering);
    this.expected.resolve();
    this.expected = undefined;
  }

  takeUp(answering: Promise<unknown> | undefined): void {
    this.waitFor(this.giveTime(answering, TAKE_UP_MS).then(() => this.roundTrip()));
  }

  /** The time counts from a ping's answer, so that the server's event loop has run, however busy the machine is. */
  private async giveTime(after: Promise<unknown> | undefined, ms: number): Promise<void> {
    await after;
    await this.roundTrip();
    await this.lifetime.pause(ms);
  }

  private roundTrip(): Promise<unknown> {
    return withTimeout(this.ping(), { milliseconds: PING_MS, message: false });
  }

  private waitFor(wait: Promise<unknown>): void {
    const done = Promise.allSettled([wait]).then(() => {
      this.waits.delete(done);
      [this.pending] = this.waits;
    });
    this.waits.add(done);
    this.pending ??= done;
  }
}
