import type { ChildProcessWithoutNullStreams } from "node:child_process";
import type { StdioLaunch } from "../../../config/types.ts";
import { joined } from "../../../json/pieces.ts";
import type { Fragment } from "../../../json/splice.ts";
import { endTree, spawnTree } from "../../../platform/process-tree.ts";
import type { Reaper } from "../../../platform/reaper.ts";
import { LineWriter } from "../../../protocol/line-writer.ts";
import type { LineSink } from "../../../protocol/lines.ts";
import { whyNotStarted } from "./launch-failure.ts";
import { readLines } from "./read-lines.ts";

const LONGEST_STDERR_LINE = 16 * 1024;
/** A grandchild may hold the pipes open after the server has gone; what the server wrote arrives well within this. */
const OUTPUT_GRACE_MS = 200;

/** An exit code or a signal's name, or why there never was a process. */
export type ProcessEnd = { exit: number | string } | { notStarted: string };

/** Nothing that it is given has been masked. */
export interface ProcessSink extends LineSink {
  longestLine(): number;
  stderr(line: string): void;
  /** The process takes no more input, though answers may still come. */
  stopping(): void;
  ended(end: ProcessEnd): void;
}

/** A server's process tree and its pipes, one message a line. */
export class ServerProcess {
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly writer: LineWriter;
  private exitedAt: number | undefined;
  private ending: Promise<void> | undefined;
  /** Resolves once the sink has been told how the process ended. */
  private readonly reported = Promise.withResolvers<void>();
  private readonly reaper: Reaper;
  private readonly sink: ProcessSink;

  /** `launch.env` is the whole environment. */
  constructor(launch: StdioLaunch, reaper: Reaper, sink: ProcessSink) {
    this.reaper = reaper;
    this.sink = sink;
    const startedAt = Date.now();
    const child = spawnTree(launch, launch.env);
    this.child = child;
    child.on("error", (error) => this.report({ notStarted: whyNotStarted(error, launch, launch.env) }));
    this.writer = new LineWriter(child.stdin);
    if (!child.pid) return;
    reaper.add(child.pid, startedAt);

    const frames = readLines(child.stdout, () => sink.longestLine(), sink);
    const diagnostics = readLines(child.stderr, () => LONGEST_STDERR_LINE, {
      line: (pieces) => sink.stderr(joined(pieces).toString()),
      // A cut could split a secret, which scrubbing would then miss.
      oversized: () => sink.stderr(`(a line of more than ${LONGEST_STDERR_LINE} bytes)`),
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
        this.report({ exit: code ?? String(signal) });
      };
      const grace = setTimeout(report, OUTPUT_GRACE_MS);
      child.once("close", report);
    });
  }

  get isStopping(): boolean {
    return this.ending !== undefined;
  }

  /** Returns false if the process has left more than `mostUnread` bytes of its input unread. */
  send(message: Fragment, mostUnread: number): boolean {
    // A process that was never started may have no pipes. Its `error` event is on the way, and fails what is open.
    if (!this.child.pid) return true;
    if (this.child.stdin.writableLength > mostUnread) return false;
    this.writer.send(message);
    return true;
  }

  close(): Promise<void> {
    if (!this.ending) {
      if (this.child.pid) this.writer.flush();
      this.ending = this.end();
      this.sink.stopping();
    }
    return this.ending;
  }

  private async end(): Promise<void> {
    const { child } = this;
    await endTree(child);
    if (child.pid) this.reaper.delete(child.pid, this.exitedAt);
    await this.reported.promise;
  }

  private report(end: ProcessEnd): void {
    this.sink.ended(end);
    this.reported.resolve();
  }
}
