import type { AuditLog } from "../audit/log.ts";
import type { Route } from "../catalog/route.ts";
import type { Verdict } from "../policy/subject.ts";
import { CallClock } from "../protocol/call-clock.ts";
import { GatewayError } from "../protocol/errors.ts";
import { type Outcome, outcomeName, outcomeSize } from "../protocol/outcome.ts";
import { type CallContext, ServerCall } from "./call-context.ts";
import type { CallRecorder } from "./call-recorder.ts";
import { Deadline } from "./deadline.ts";
import { consentDenied, failureOf } from "./failures.ts";
import { type BuiltInTool, type Hooks, hooksNamed, type Phases } from "./hooks.ts";

type Next = (context: CallContext) => Promise<Outcome>;
type PhaseLists = { readonly [Name in keyof Phases]-?: NonNullable<Phases[Name]>[] };
/** The step that follows the audit record. `began` has each feature's hooks as they were when the call began. */
type Action<C> = (context: C, began: readonly Hooks[]) => Promise<Outcome>;

/**
 * Takes each call through the phases of `hooks.ts`. It knows no feature, and none of its promises rejects. Each of these
 * methods calls the next: `toServer`, `logged`, `authorize`, the `round` hooks, `execute`, `deliver`, `send`.
 * Most are not `async`, and wait only when a hook does: each further promise shows in the cost of a small call.
 */
export class Pipeline {
  /** Read afresh after each wait, so that a call which waited through a reload meets the new settings. */
  private phases!: PhaseLists;
  private hooks!: readonly Hooks[];
  private runRoundHooks!: Next;
  private readonly audit: AuditLog;
  private readonly recorder: CallRecorder;
  /** The calls that wait in `admit` or `consent`. No server has them, so stopping the servers would not end them. */
  private readonly waiting = new Set<CallContext>();
  /** Nor would it end these. */
  private readonly scripts = new Set<CallContext>();
  private running = 0;
  /** Set while closing. It resolves when no call is running. */
  private idle: PromiseWithResolvers<void> | undefined;

  constructor(audit: AuditLog, recorder: CallRecorder) {
    this.audit = audit;
    this.recorder = recorder;
  }

  /** `hooks` has an entry for each feature, in the same order at every reload. */
  configure(hooks: readonly Hooks[]): void {
    this.hooks = hooks;
    const names = [
      "log",
      "authorize",
      "round",
      "admit",
      "consent",
      "prepare",
      "beforeSend",
      "send",
      "result",
      "scriptResult",
      "revealed",
    ] as const;
    this.phases = Object.fromEntries(names.map((name) => [name, hooksNamed(hooks, name)])) as unknown as PhaseLists;
    this.runRoundHooks = this.inRounds((context) => this.execute(context as ServerCall, this.deliver));
  }

  private inRounds(start: Next): Next {
    return this.phases.round.reduceRight<Next>((next, hook) => (context) => hook(context, next), start);
  }

  toServer(context: ServerCall): Promise<Outcome> {
    return this.logged(context, this.authorize);
  }

  toBuiltIn(context: CallContext, tool: BuiltInTool): Promise<Outcome> {
    if (!tool.runsScript) return this.logged(context, () => this.execute(context, async () => tool.run(context)));
    const run = async (): Promise<Outcome> => {
      if (this.idle) throw shuttingDown(context);
      this.scripts.add(context);
      context.onEnd(() => this.scripts.delete(context));
      let outcome = await tool.run(context);
      for (const hook of this.phases.scriptResult) outcome = await hook(context, outcome);
      return outcome;
    };
    return this.logged(
      context,
      this.inRounds(() => this.execute(context, run)),
    );
  }

  /** For a name that leads nowhere. */
  refuse(context: CallContext, error: GatewayError): Promise<Outcome> {
    return this.logged(context, () => Promise.reject(error));
  }

  /** Throws if a call that has waited may no longer be sent. */
  readonly beforeSend = (context: ServerCall): void => {
    for (const hook of this.phases.beforeSend) hook(context);
  };

  async reveal(context: CallContext, route: Route): Promise<void> {
    for (const hook of this.phases.revealed) await hook(context, route);
  }

  /** Refuses the calls that wait to be let in. Resolves once all have ended, for which the servers must be stopped. */
  close(): Promise<void> {
    this.idle ??= Promise.withResolvers();
    for (const context of this.waiting) context.call.abort(shuttingDown(context));
    for (const { call } of this.scripts)
      call.abort(new GatewayError("unavailable", "The gateway is shutting down, so the script was stopped."));
    if (this.running === 0) this.idle.resolve();
    return this.idle.promise;
  }

  /** One request, from its arrival to its answer. */
  private logged<C extends CallContext>(context: C, answer: (context: C) => Promise<Outcome>): Promise<Outcome> {
    const observers = this.phases.log.map((hook) => hook(context));
    const end = (outcome: Outcome): Outcome => {
      for (const observer of observers) observer(outcome);
      return outcome;
    };
    return attempt(answer, context).then(end, async (thrown) => {
      this.running++;
      const digesting = this.recorder.digest(context);
      if (digesting) await digesting;
      const outcome = this.refused(context, thrown);
      if (--this.running === 0) this.idle?.resolve();
      return end(outcome);
    });
  }

  private readonly authorize = (context: ServerCall): Promise<Outcome> => {
    for (const hook of this.phases.authorize) hook(context);
    return this.runRoundHooks(context);
  };

  /** One call, which may outlive the request that began it. It is audited once, as refused or before it acts. */
  private async execute<C extends CallContext>(context: C, act: Action<C>): Promise<Outcome> {
    const began = this.hooks;
    this.running++;
    let record: number | undefined;
    let started = 0;
    let outcome: Outcome;
    try {
      const digesting = this.recorder.digest(context);
      if (digesting) await digesting;
      const admission = this.admit(context, this.phases.admit, 0);
      if (admission) await admission;
      record = this.recorder.record(context);
      context.record = record;
      started = performance.now();
      // Audit before action: a call goes on only once the operating system has its record.
      const problem = await this.audit.written();
      if (problem) throw auditFailed(problem);
      outcome = await act(context, began);
    } catch (thrown) {
      outcome = record === undefined ? this.refused(context, thrown) : failureOf(thrown);
    }
    const ended = outcomeName(outcome);
    if (record !== undefined && ended !== "audit_failed") {
      const durationMs = performance.now() - started;
      this.audit.result({ call: record, outcome: ended, durationMs, resultBytes: outcomeSize(outcome) });
    }
    const ending = context.end();
    if (ending) await ending;
    if (--this.running === 0) this.idle?.resolve();
    return outcome;
  }

  /** Runs `hooks` from the one at `first`, and then gets consent. Returns a promise only if the call has to wait. */
  private admit(context: CallContext, hooks: PhaseLists["admit"], first: number): Promise<void> | undefined {
    for (let at = first; at < hooks.length; at++) {
      const wait = hooks[at]?.(context);
      if (wait) return this.waitFor(context, wait).then(() => this.admit(context, hooks, at + 1));
    }
    if (!(context instanceof ServerCall)) return undefined;
    const { verdict } = context;
    if (verdict && verdict.effect !== "allow") return this.obtainConsent(context, verdict);
    if (context.view.snapshot !== context.snapshot) this.beforeSend(context);
    return undefined;
  }

  private async obtainConsent(context: ServerCall, verdict: Verdict): Promise<void> {
    if (this.idle) throw shuttingDown(context);
    const asking = this.phases.consent
      .values()
      .map((hook) => hook(context, verdict))
      .find(Boolean);
    if (!asking)
      throw consentDenied(verdict, "nobody to ask", "This call needs a person to agree, and none can be asked.");
    const note = await this.waitFor(context, CallClock.pauseFor([context.call], asking));
    if (context.call.aborted) throw context.call.aborted;
    this.beforeSend(context);
    if (context.instance.dropped) {
      throw consentDenied(verdict, "reloaded", "The server's settings changed while this call waited. Call again.");
    }
    context.verdict = { ...verdict, reason: `${verdict.reason} (${note})` };
    // The gateway holds a modern server's state from here on, so that later rounds join this call and are not asked again.
    context.call.stateless = false;
  }

  /** `wait` must end soon after the call is aborted. */
  private async waitFor<T>(context: CallContext, wait: Promise<T>): Promise<T> {
    const { call } = context;
    this.waiting.add(context);
    try {
      const value = await wait;
      if (this.idle && call.aborted) throw call.aborted;
      return value;
    } catch (thrown) {
      throw (this.idle && call.aborted) ?? thrown;
    } finally {
      this.waiting.delete(context);
    }
  }

  private readonly deliver: Action<ServerCall> = (context, began) => {
    const deadline = new Deadline(context);
    const finish = (outcome: Outcome): Outcome | Promise<Outcome> => {
      deadline.clear();
      return runResultHooks(
        context,
        outcome,
        began === this.hooks ? this.phases.result : this.resultHooksSince(began),
        0,
      );
    };
    return attempt(this.send, context).then(finish, (thrown) => finish(failureOf(thrown)));
  };

  /** A result meets the hooks in force when it returns. A feature that a reload has turned off still sees its own calls out. */
  private resultHooksSince(began: readonly Hooks[]): PhaseLists["result"] {
    return this.hooks.flatMap(({ result }, at) => result ?? began[at]?.result ?? []);
  }

  /** Runs the `prepare` hooks from the one at `first`, and then sends the call. */
  private readonly send = (context: ServerCall, prepare = this.phases.prepare, first = 0): Promise<Outcome> => {
    for (let at = first; at < prepare.length; at++) {
      const wait = prepare[at]?.(context);
      if (!wait) continue;
      return wait.then(() => {
        this.beforeSend(context);
        return this.send(context, prepare, at + 1);
      });
    }
    let sending: Promise<Outcome> | undefined;
    for (const hook of this.phases.send) sending ??= hook(context);
    return sending ?? context.instance.call(context, this.beforeSend);
  };

  private refused(context: CallContext, thrown: unknown): Outcome {
    const outcome = failureOf(thrown);
    try {
      this.recorder.record(context, outcome.error);
    } catch (bug) {
      // Making the record may be the very step that threw, and the call must still end.
      return failureOf(bug);
    }
    return outcome;
  }
}

function attempt<C>(step: (context: C) => Promise<Outcome>, context: C): Promise<Outcome> {
  try {
    return step(context);
  } catch (thrown) {
    return Promise.reject(thrown);
  }
}

function runResultHooks(
  context: ServerCall,
  given: Outcome,
  hooks: PhaseLists["result"],
  first: number,
): Outcome | Promise<Outcome> {
  let outcome = given;
  for (let at = first; at < hooks.length; at++) {
    const next = hooks[at]?.(context, outcome) ?? outcome;
    if (next instanceof Promise) return next.then((each) => runResultHooks(context, each, hooks, at + 1));
    outcome = next;
  }
  return withOutputSchema(context, outcome);
}

function shuttingDown({ verdict }: CallContext): GatewayError {
  const message = "The gateway is shutting down, so this call was not made.";
  return new GatewayError("denied", message, { reason: `${verdict?.reason ?? "default"} (shutdown)` });
}

function auditFailed({ code = "see the gateway's log" }: NodeJS.ErrnoException): GatewayError {
  return new GatewayError("audit_failed", `The call was refused because the audit log cannot be written (${code}).`);
}

function withOutputSchema({ route }: ServerCall, outcome: Outcome): Outcome {
  if (outcome.kind !== "complete" || !outcome.result.get("structuredContent")) return outcome;
  return { ...outcome, outputSchema: route.definition?.get("outputSchema") };
}
