import pTimeout from "p-timeout";

/** Timers are this late even in an idle process. */
const ON_TIME_MS = 2;
const GRACE_FACTOR = 10;
/** The grace of a short timeout may be this long, which is enough to read a large answer. */
const READING_MS = 1000;
/** A process that is always behind must still time out. */
const MAX_GRACES = 3;

/**
 * A timer for giving up on a peer. After a suspension or a stall, Node runs the timers that are due before it reads the
 * answers that are waiting. So one that fires late waits again: the later, the longer, up to its own length.
 */
export class Timeout {
  private timer: NodeJS.Timeout;
  private dueAt: number;
  private graces = 0;
  private readonly expire: () => void;
  private readonly ms: number;

  constructor(expire: () => void, ms: number, now = performance.now()) {
    this.expire = expire;
    this.ms = ms;
    this.dueAt = now + ms;
    this.timer = setTimeout(() => this.fire(), ms);
  }

  clear(): void {
    clearTimeout(this.timer);
  }

  unref(): this {
    this.timer.unref();
    return this;
  }

  private fire(): void {
    const now = performance.now();
    const late = now - this.dueAt;
    if (late <= ON_TIME_MS || this.graces++ === MAX_GRACES) {
      this.expire();
      return;
    }
    const grace = Math.ceil(Math.min(late * GRACE_FACTOR, Math.max(this.ms, READING_MS)));
    const keepsProcessAlive = this.timer.hasRef();
    this.dueAt = now + grace;
    this.timer = setTimeout(() => this.fire(), grace);
    if (!keepsProcessAlive) this.timer.unref();
  }
}

type Options = Parameters<typeof pTimeout>[1];

const customTimers = {
  setTimeout: (expire: () => void, ms: number) => new Timeout(expire, ms),
  clearTimeout: (timeout: Timeout) => timeout.clear(),
} as unknown as Options["customTimers"];

/** `pTimeout` on a `Timeout`. */
export const withTimeout = ((input: PromiseLike<unknown>, options: Options) =>
  pTimeout(input, { ...options, customTimers })) as typeof pTimeout;

/** `AbortSignal.timeout` on a `Timeout`. */
export function timeoutSignal(ms: number): AbortSignal {
  const controller = new AbortController();
  const expire = (): void => controller.abort(new DOMException("The operation timed out.", "TimeoutError"));
  new Timeout(expire, ms).unref();
  return controller.signal;
}
