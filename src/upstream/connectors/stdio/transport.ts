import type { ChildProcessWithoutNullStreams } from "node:child_process";
import type { StdioLaunch } from "../../../config/types.ts";
import { joined } from "../../../json/pieces.ts";
import type { Fragment } from "../../../json/splice.ts";
import { excerpt } from "../../../json/strings.ts";
import { endTree, spawnTree } from "../../../platform/process-tree.ts";
import { Reaper } from "../../../platform/reaper.ts";
import { type ErrorDetails, GatewayError } from "../../../protocol/errors.ts";
import { LineWriter } from "../../../protocol/line-writer.ts";
import { fail } from "../../../protocol/outcome.ts";
import type { Exchange, Receiver, ServerContext, Transport } from "../../transport.ts";
import { ANCESTORS, childEnvironment } from "./environment.ts";
import { whyNotStarted } from "./launch-failure.ts";
import { readLines } from "./read-lines.ts";

const LONGEST_STDERR_LINE = 16 * 1024;
const QUOTED_LINES = 3;
/** A grandchild may hold the pipes open after the server has gone; what the server wrote arrives well within this. */
const OUTPUT_GRACE_MS = 200;

/** A server that is a child process, one message a line. */
export class StdioTransport implements Transport {
  readonly streamsPerRequest = false;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly writer: LineWriter;
  private readonly stderrTail: string[] = [];
  private exitedAt: number | undefined;
  private ending: Promise<void> | undefined;
  /** Resolves once the receiver has been told how the process ended. */
  private readonly reported = Promise.withResolvers<void>();
  private readonly context: ServerContext;
  private readonly receiver: Receiver;

  constructor(context: ServerContext, launch: StdioLaunch, receiver: Receiver) {
    this.context = context;
    this.receiver = receiver;
    const env = childEnvironment({ [ANCESTORS]: context.ancestors, ...launch.env });
    const startedAt = Date.now();
    const child = spawnTree(launch, env);
    this.child = child;
    child.on("error", (error) => this.lost("could not be started.", "launch", whyNotStarted(error, launch, env)));
    this.writer = new LineWriter(child.stdin);
    if (!child.pid) return;
    context.lifetime.shared(Reaper).add(child.pid, startedAt);

    const frames = readLines(child.stdout, () => context.limits.resultSize, {
      line: (pieces) => receiver.frame(pieces),
      oversized: (edges) => receiver.oversized(edges),
    });
    const diagnostics = readLines(child.stderr, () => LONGEST_STDERR_LINE, {
      line: (pieces) => this.onStderr(joined(pieces).toString()),
      // A cut could split a secret, which scrubbing would then miss.
      oversized: () => this.onStderr(`(a line of more than ${LONGEST_STDERR_LINE} bytes)`),
    });
    // A process that has closed either pipe can no longer serve, even if it lives on.
    child.stdout.on("end", () => void this.close());
    child.stdin.on("error", () => void this.close());
    child.on("exit", (code, signal) => {
      this.exitedAt = Date.now();
      const report = (): void => {
        clearTimeout(grace);
        child.off("close", report);
        frames.flush();
        diagnostics.flush();
        context.noteExit(code ?? String(signal));
        if (code === null) this.lost(`was ended by ${signal}.`);
        else this.lost(`exited with code ${code}.`, "exit");
      };
      const grace = setTimeout(report, OUTPUT_GRACE_MS);
      child.once("close", report);
    });
  }

  send(message: Fragment, exchange?: Exchange): undefined {
    const { config, limits } = this.context;
    // A process that was never started may have no pipes. Its `error` event is on the way, and fails what is open.
    if (!this.child.pid) return;
    if (this.ending) {
      const gone = `Server "${config.name}" has stopped.`;
      if (exchange?.call) this.receiver.settle(exchange, fail("unavailable", gone, { unsent: true }));
    } else if (this.child.stdin.writableLength <= limits.unreadOutput) this.writer.send(message);
    else if (exchange) {
      const stuck = `Server "${config.name}" is not reading its input, and limits.unreadOutput is reached.`;
      this.receiver.settle(exchange, fail("unavailable", stuck, { cause: "limit" }));
    }
  }

  close(): Promise<void> {
    if (!this.ending) {
      if (this.child.pid) this.writer.flush();
      this.ending = this.end();
      this.receiver.expired(new GatewayError("unavailable", `Server "${this.context.config.name}" has stopped.`));
    }
    return this.ending;
  }

  private async end(): Promise<void> {
    const { child, context } = this;
    await endTree(child);
    if (child.pid) context.lifetime.shared(Reaper).delete(child.pid, this.exitedAt);
    await this.reported.promise;
  }

  private onStderr(text: string): void {
    const line = excerpt(this.context.scrub(text.trimEnd()), 1000);
    this.context.noteStderr(line);
    // Stack frames and Node's version line would crowd out the line that names the cause.
    if (/^\s+at |^Node\.js v|^\W*$/.test(line)) return;
    if (this.stderrTail.push(line.trim()) > 50) this.stderrTail.shift();
  }

  private lost(what: string, cause?: ErrorDetails["cause"], why?: string): void {
    const error = this.stderrTail.findLast((line) => /^[\w.]*(Error|Exception)\b/.test(line));
    const output = error ?? this.stderrTail.slice(-QUOTED_LINES).join(" | ");
    const diagnosis = this.context.scrub(why ?? (output && `Its last output: ${excerpt(output, 500)}`));
    this.receiver.closed(
      new GatewayError("crashed", `Server "${this.context.config.name}" ${what}`, { diagnosis, cause }),
    );
    this.reported.resolve();
  }
}
