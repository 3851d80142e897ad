import { addAbortListener } from "node:events";
import type { Plugin, PluginCall } from "../../api.ts";
import type { Route } from "../../catalog/route.ts";
import type { Json } from "../../json/json.ts";
import type { Call } from "../../protocol/call.ts";
import { GatewayError, messageOf } from "../../protocol/errors.ts";
import { secretScrubber } from "../../secrets/formats.ts";
import { log } from "../../telemetry/log.ts";
import { formatDuration } from "../../util/duration.ts";
import { withTimeout } from "../../util/timeout.ts";
import { LazyResult, pluginCall } from "./values.ts";

/** Runs the plug-ins' hooks for one call. Whatever goes wrong in a hook fails closed. */
export class PluginRun {
  private readonly call: Call;
  private readonly shown: PluginCall;
  private readonly controller = new AbortController();
  private readonly timeoutMs: number;

  private readonly closing: AbortSignal;

  constructor(call: Call, route: Route, timeoutMs: number, closing: AbortSignal) {
    this.closing = closing;
    this.call = call;
    this.timeoutMs = timeoutMs;
    this.shown = pluginCall(call, route, this.controller);
    call.onAbort((reason) => this.controller.abort(reason));
  }

  /** Throws the first denial. */
  async before(plugins: readonly Plugin[]): Promise<void> {
    for (const plugin of plugins) {
      let denial: string | undefined;
      try {
        const answer = await this.limited(() => plugin.beforeCall?.(this.shown));
        denial = denialIn(answer);
        if (denial === undefined && !isNothing(answer)) throw new Error("It must return nothing, or { deny: TEXT }.");
      } catch (error) {
        throw this.call.aborted ?? failure(plugin, "beforeCall", error, "so the call was not made");
      }
      if (denial !== undefined) throw denied(plugin, `does not allow this call. ${denial}`);
    }
  }

  /** Returns the result to send, or throws if it is withheld. */
  async after(plugins: readonly Plugin[], given: Json): Promise<Json> {
    let result = given;
    for (const plugin of plugins) {
      let denial: string | undefined;
      try {
        const shown = new LazyResult(result);
        const answer = await this.limited(() => plugin.afterCall?.(this.shown, shown.value));
        if (isNothing(answer) || answer === shown.value) continue;
        if (Object.getPrototypeOf(answer) !== Object.prototype)
          throw new Error("It must return nothing, or a plain object.");
        denial = denialIn(answer);
        if (denial === undefined) result = shown.replacedBy(answer as object);
      } catch (error) {
        throw (
          this.call.aborted ?? failure(plugin, "afterCall", error, "so the result is withheld. The call itself ran")
        );
      }
      if (denial !== undefined) throw denied(plugin, `withholds the result. The call itself ran. ${denial}`);
    }
    return result;
  }

  /** A hook that blocks cannot be interrupted, but its answer is still late. */
  private async limited(hook: () => unknown): Promise<unknown> {
    const { timeoutMs, controller } = this;
    const started = performance.now();
    let answer = hook();
    const blockedMs = performance.now() - started;
    if (typeof (answer as Partial<Promise<unknown>> | null | undefined)?.then === "function") {
      using _listening = addAbortListener(this.closing, () => controller.abort(this.closing.reason));
      const options = { milliseconds: timeoutMs, signal: controller.signal, fallback: () => LATE };
      answer = await withTimeout(Promise.resolve(answer), options);
    }
    if (answer !== LATE && blockedMs <= timeoutMs) return answer;
    const late = new Error(`It took longer than limits.plugin (${formatDuration(timeoutMs)}).`);
    controller.abort(late);
    throw late;
  }
}

const LATE = Symbol("late");

function isNothing(answer: unknown): answer is null | undefined {
  return answer === undefined || answer === null;
}

function denialIn(answer: unknown): string | undefined {
  if (typeof answer !== "object" || answer === null || !("deny" in answer)) return undefined;
  if (typeof answer.deny !== "string") throw new Error('Its "deny" must be text.');
  return answer.deny;
}

function denied({ name }: Plugin, predicate: string, note = ""): GatewayError {
  return new GatewayError("denied", `Plug-in "${name}" ${predicate}`.trim(), { reason: `plugin:${name}${note}` });
}

/** The cause goes to the log alone, since it may hold an address or a key of the plug-in's. */
function failure(plugin: Plugin, hook: string, error: unknown, consequence: string): GatewayError {
  // `fetch` says only "fetch failed", and keeps the reason in `cause`.
  const cause = error instanceof Error && error.cause ? ` (${messageOf(error.cause)})` : "";
  log.error(`The ${hook} of plug-in "${plugin.name}" failed. ${secretScrubber()(messageOf(error) + cause)}`);
  return denied(plugin, `failed, ${consequence}. The gateway's log says why.`, " (failed)");
}
