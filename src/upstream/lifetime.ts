import { addAbortListener } from "node:events";
import { SlotTable } from "../util/slot-table.ts";

/** Owns the timers, HTTP agents and helper processes of one pool, so that they end when it closes. */
export class Lifetime {
  private readonly ended = new AbortController();
  private readonly timers = new SlotTable<NodeJS.Timeout>();
  private readonly services = new Map<unknown, AsyncDisposable>();

  get signal(): AbortSignal {
    return this.ended.signal;
  }

  /** A background timer, which does not keep the process alive. Returns the function that cancels it. */
  after(ms: number, action: () => void): () => void {
    if (this.signal.aborted) return () => {};
    const timer = setTimeout(() => this.timers.delete(ticket) && action(), ms).unref();
    const ticket = this.timers.add(timer);
    return () => {
      if (this.timers.delete(ticket)) clearTimeout(timer);
    };
  }

  /** Never resolves if the pool closes first. */
  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  /** Resolves early if the pool closes, for a wait that others wait on in turn. */
  pause(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const finish = (): void => {
        clearTimeout(timer);
        listening[Symbol.dispose]();
        resolve();
      };
      const timer = setTimeout(finish, ms);
      const listening = addAbortListener(this.signal, finish);
    });
  }

  /** The pool's one instance of a class, made at first use. */
  shared<T extends AsyncDisposable>(Service: new () => T): T {
    return this.services.getOrInsertComputed(Service, () => new Service()) as T;
  }

  async close(): Promise<void> {
    this.ended.abort();
    for (const timer of this.timers) clearTimeout(timer);
    await Promise.all(this.services.values().map((service) => service[Symbol.asyncDispose]()));
  }
}
