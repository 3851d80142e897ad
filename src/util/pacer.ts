import { setImmediate as nextTurn } from "node:timers/promises";

const STRETCH_MS = 5;

/** For a long loop whose steps vary in cost: says when to let other calls run. */
export class Pacer {
  private since = performance.now();

  get isDue(): boolean {
    return performance.now() - this.since > STRETCH_MS;
  }

  async pause(): Promise<void> {
    await nextTurn();
    this.since = performance.now();
  }
}
