import type { CallContext } from "../../../gateway/call-context.ts";
import type { Dispatcher } from "../../../gateway/dispatch.ts";
import type { Json } from "../../../json/json.ts";
import { inTurns, scannedInSlices } from "../../../json/pieces.ts";
import { amend, quote } from "../../../json/splice.ts";
import { excerpt } from "../../../json/strings.ts";
import type { Call } from "../../../protocol/call.ts";
import { GatewayError, messageOf } from "../../../protocol/errors.ts";
import { type Outcome, outcomeName } from "../../../protocol/outcome.ts";
import { excessIn } from "../../../protocol/request-limits.ts";
import { toolError } from "../../../protocol/tool-results.ts";
import { runInnerCall } from "../call-tool.ts";
import { RUN_CODE } from "../definitions.ts";

const LISTED_CALLS = 50;

/** The calls of one script. Each is a child of the `run_code` call, and passes the whole pipeline. */
export class ScriptCalls {
  readonly made: { label: string; outcome?: string }[] = [];
  private readonly open = new Map<Call, (typeof this.made)[number]>();
  private isOver = false;
  private readonly context: CallContext;
  private readonly dispatcher: Dispatcher;

  constructor(context: CallContext, dispatcher: Dispatcher) {
    this.context = context;
    this.dispatcher = dispatcher;
  }

  /** Gives the tool's result, or one with `isError` that says why there is none. */
  async make(name: string, json: string): Promise<Json> {
    let child: Call;
    try {
      child = await this.childFor(name, json);
      if (this.isOver) throw new Error("The script has ended.");
    } catch (thrown) {
      return toolError(`${excerpt(name)} was not called: ${messageOf(thrown)}`).result;
    }
    // Arguments are left out, since redaction has not seen them and they may be long.
    const entry: (typeof this.made)[number] = { label: excerpt(name) };
    this.made.push(entry);
    this.open.set(child, entry);
    const outcome = await runInnerCall(child, this.context.view, this.dispatcher);
    child.detach?.();
    this.open.delete(child);
    entry.outcome ??= outcomeName(outcome);
    return resultOf(outcome);
  }

  /** Cancels the calls that are still open. */
  close(): void {
    this.isOver = true;
    for (const [child, entry] of this.open) {
      entry.outcome = child.sent ? "cancelled, but may have taken effect" : "cancelled before it was sent";
      child.abort(new GatewayError("cancelled", "The script that made this call has ended."));
    }
  }

  /** In order, with each run of like calls on one line. */
  get summary(): string {
    const runs: { text: string; count: number }[] = [];
    for (const { label, outcome } of this.made) {
      const [text, last] = [`${label}: ${outcome}`, runs.at(-1)];
      if (last?.text === text) last.count++;
      else runs.push({ text, count: 1 });
    }
    const lines = runs.map(({ text, count }) => `- ${text}${count > 1 ? ` (${count} times)` : ""}`);
    if (lines.length > LISTED_CALLS) lines.splice(LISTED_CALLS / 2, lines.length - LISTED_CALLS, "- …");
    if (lines.length === 0) return "No calls were made.";
    return [`Calls already made (${this.made.length}), which are not undone:`, ...lines].join("\n");
  }

  /** The arguments are checked as a client's are. */
  private async childFor(name: string, json: string): Promise<Call> {
    const { call, view, record } = this.context;
    const { limits } = view.snapshot.config;
    const { nesting, nameSize, requestSize } = limits;
    const bytes = Buffer.from(json);
    if (name === RUN_CODE) throw new Error("A script cannot run another.");
    if (bytes.length > requestSize) throw new Error("Its arguments are larger than limits.requestSize.");
    const args = await inTurns(scannedInSlices(bytes, { nesting, nameSize, uniqueKeys: true }));
    if (!args.isObject) throw new Error("Its arguments must be one object.");
    // The progress of several calls under one token would run backwards.
    const meta = call.params.get("_meta");
    const _meta = meta?.isObject ? amend(meta, { progressToken: undefined }) : undefined;
    const params = amend(undefined, { name: quote(name), arguments: args, _meta });
    const excess = excessIn(params, limits);
    if (excess) throw new Error(excess);
    const source = { ...call.source, size: params.size, mirrorsArguments: false, script: record };
    const child = call.child(call.method, params, source);
    // The client cannot carry a server's state for it: its next round would run the script again.
    child.stateless = false;
    return child;
  }
}

function resultOf(outcome: Outcome): Json {
  if (outcome.kind === "complete") return outcome.result;
  if (outcome.kind === "failed") return toolError(outcome.error.message).result;
  if (outcome.kind === "input_required") return toolError(`The user must act first: ${outcome.result.text}`).result;
  const data = outcome.error.get("data");
  return toolError([outcome.error.get("message")?.string, data?.text].filter(Boolean).join(" ")).result;
}
