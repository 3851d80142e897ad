import { hash } from "node:crypto";
import type { Json } from "../../json/json.ts";

const MAX_REMEMBERED = 10_000;

/**
 * The rounds that clients owe to servers whose `input_required` passed through. Nothing is held for these calls, but a
 * drain has to wait for their next rounds and let them in.
 */
export class RelayedRounds {
  /** Oldest first. Calls may have equal states, or none. */
  private readonly owed = new Map<string, { count: number; at: number }>();
  private readonly timeoutMs: () => number;

  constructor(timeoutMs: () => number) {
    this.timeoutMs = timeoutMs;
  }

  get expected(): boolean {
    this.forgetOld();
    return this.owed.size > 0;
  }

  /** `result` is the `input_required` that answered a request with these `params`. */
  expect(params: Json, result: Json): void {
    const key = keyOf(params, result);
    const count = (this.owed.get(key)?.count ?? 0) + 1;
    this.owed.delete(key);
    this.owed.set(key, { count, at: performance.now() });
    this.forgetOld();
  }

  includes(params: Json): boolean {
    return this.mayInclude(params) && this.owed.has(keyOf(params, params));
  }

  arrived(params: Json): void {
    if (!this.mayInclude(params)) return;
    const key = keyOf(params, params);
    const entry = this.owed.get(key);
    if (entry && --entry.count === 0) this.owed.delete(key);
  }

  private mayInclude(params: Json): boolean {
    return this.owed.size > 0 && (params.get("requestState") ?? params.get("inputResponses")) !== undefined;
  }

  private forgetOld(): void {
    const oldest = performance.now() - this.timeoutMs();
    for (const [key, { at }] of this.owed) {
      if (at > oldest && this.owed.size <= MAX_REMEMBERED) break;
      this.owed.delete(key);
    }
  }
}

function keyOf(params: Json, withState: Json): string {
  const target = params.get("name") ?? params.get("uri");
  return hash("sha256", `${target?.string}\n${withState.get("requestState")?.string}`);
}
