import { excerpt } from "../../../json/strings.ts";
import { type ErrorDetails, GatewayError } from "../../../protocol/errors.ts";
import { SETUP_FAILED } from "../../../sandbox/spec.ts";
import type { ServerContext } from "../../transport.ts";
import type { ProcessEnd } from "./server-process.ts";

const QUOTED_LINES = 3;

/** Masks and notes a process's stderr, and words the errors that its state causes. */
export class ProcessReport {
  private readonly stderrTail: string[] = [];
  private readonly context: ServerContext;

  constructor(context: ServerContext) {
    this.context = context;
  }

  stderr(text: string, id?: string): void {
    const line = excerpt(this.context.scrub(text.trimEnd()), 1000);
    this.context.noteStderr(line, id);
    // Stack frames and Node's version line would crowd out the line that names the cause.
    if (/^\s+at |^Node\.js v|^\W*$/.test(line)) return;
    if (this.stderrTail.push(line.trim()) > 50) this.stderrTail.shift();
  }

  stopped(details?: ErrorDetails): GatewayError {
    return new GatewayError("unavailable", `Server "${this.context.config.name}" has stopped.`, details);
  }

  stuck(): GatewayError {
    const stuck = `Server "${this.context.config.name}" is not reading its input, and limits.unreadOutput is reached.`;
    return new GatewayError("unavailable", stuck, { cause: "limit" });
  }

  ended(end: ProcessEnd): GatewayError {
    if ("notStarted" in end) return this.lost("could not be started.", "launch", end.notStarted);
    const { exit } = end;
    const refusal = exit === SETUP_FAILED && /^SandboxError: (.*)/.exec(this.stderrTail.at(-1) ?? "")?.[1];
    if (refusal) return this.lost("could not be started in its sandbox.", "launch", refusal);
    this.context.noteExit(exit);
    return typeof exit === "string"
      ? this.lost(`was ended by ${exit}.`)
      : this.lost(`exited with code ${exit}.`, "exit");
  }

  private lost(what: string, cause?: ErrorDetails["cause"], why?: string): GatewayError {
    const error = this.stderrTail.findLast((line) => /^[\w.]*(Error|Exception)\b/.test(line));
    const output = error ?? this.stderrTail.slice(-QUOTED_LINES).join(" | ");
    const diagnosis = this.context.scrub(why ?? (output && `Its last output: ${excerpt(output, 500)}`));
    return new GatewayError("crashed", `Server "${this.context.config.name}" ${what}`, { diagnosis, cause });
  }
}
