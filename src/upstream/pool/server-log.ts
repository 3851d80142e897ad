import { delimiter } from "node:path";
import { folderOf, type Project } from "../../config/project.ts";
import { excerpt } from "../../json/strings.ts";
import type { LineMask } from "../../secrets/line-mask.ts";
import { log } from "../../telemetry/log.ts";
import type { LogLine, LogOrigin } from "../logs/files.ts";
import type { LogWriter } from "../logs/writer.ts";
import type { Supervisor } from "./supervisor.ts";

const MAX_LINES = 100;
const LONGEST_EVENT = 1000;
/** Of lines that wait to be written, in characters. Past it the older half is dropped: last words matter most. */
const MAX_PENDING = 512 * 1024;
/** What a line counts for besides its text. */
const LINE_OVERHEAD = 48;
const SHORTEST_PAUSE_MS = 100;
/** After a full batch, so that a flood takes a small share of the thread. */
const LONGEST_PAUSE_MS = 1000;
const MAX_ROUTINE = 2;

/** The gateway process that keeps the log. */
interface LogContext {
  readonly mode: string;
  readonly stateDir: string;
  /** Config files, its own last. */
  readonly ancestors: string;
  readonly window: { readonly project: Project; readonly client?: string };
}

/** What a server's processes have written to stderr, and how they began and ended. It is kept in the state folder. */
export class ServerLog {
  /** The latest lines of stderr, masked. */
  lines: string[] = [];
  private pending: LogLine[] = [];
  private pendingSize = 0;
  private dropped = 0;
  /** Starts and clean exits are held back until there is more to tell, so that a silent server needs no file. */
  private routine: LogLine[] | undefined = [];
  private lastEvent = "";
  private pause = SHORTEST_PAUSE_MS;
  private timer: NodeJS.Timeout | undefined;
  private flushing: Promise<void> | undefined;
  private output: { mask: LineMask; writer: LogWriter } | undefined;
  private warned = false;
  private closed = false;
  private readonly server: string;
  private readonly context: LogContext;

  constructor(server: string, context: LogContext) {
    this.server = server;
    this.context = context;
  }

  /** Takes a line of stderr from which the configured secrets have been removed. */
  write(text: string, id?: string): void {
    this.lastEvent = "";
    this.add({ time: Date.now(), kind: "stderr", text, id });
    log.debug(text, { server: this.server });
  }

  exited(exit: number | string): void {
    const text = typeof exit === "number" ? `Exited with code ${exit}.` : `Ended by ${exit}.`;
    this.event(text, exit === 0 || exit === "SIGTERM");
  }

  stateChanged({ state, failure }: Pick<Supervisor, "state" | "failure">): void {
    if (state === "starting") this.event("Starting.", true);
    else if (state === "ready") this.event("Ready.", true);
    else if (state !== "failed" || !failure) return;
    // An exit has its line already.
    else if (failure.details.cause === "exit") this.releaseRoutine();
    else this.event(failure.withDiagnosis, false);
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.timer);
    await this.flushing;
    await this.flush();
  }

  private event(text: string, isRoutine: boolean): void {
    // A server that cannot be reached is tried again without end.
    if (text === this.lastEvent) return;
    this.lastEvent = text;
    const line: LogLine = { time: Date.now(), kind: "event", text: excerpt(text, LONGEST_EVENT) };
    if (isRoutine && this.routine) this.routine = [...this.routine, line].slice(-MAX_ROUTINE);
    else this.add(line);
  }

  private releaseRoutine(): void {
    const { routine } = this;
    if (!routine) return;
    this.routine = undefined;
    for (const line of routine) this.add(line);
  }

  private add(line: LogLine): void {
    if (this.closed) return;
    this.releaseRoutine();
    this.pending.push(line);
    this.pendingSize += line.text.length + LINE_OVERHEAD;
    if (this.pendingSize > MAX_PENDING) {
      for (const { text } of this.pending.splice(0, this.pending.length / 2)) {
        this.pendingSize -= text.length + LINE_OVERHEAD;
        this.dropped++;
      }
    }
    this.schedule();
  }

  private schedule(): void {
    if (this.timer || this.closed || this.pending.length === 0) return;
    this.timer = setTimeout(() => {
      this.flushing = this.flush().then(() => {
        this.timer = undefined;
        this.schedule();
      });
    }, this.pause).unref();
  }

  /** Never rejects. */
  private async flush(): Promise<void> {
    if (this.pending.length === 0) return;
    try {
      this.output ??= await this.open();
      await this.output.writer.append(this.origin, this.takeBatch(this.output.mask));
    } catch (error) {
      if (!this.warned) log.warn("The server's log cannot be written.", { server: this.server, error });
      this.warned = true;
    }
  }

  private async open(): Promise<{ mask: LineMask; writer: LogWriter }> {
    const { LineMask } = await import("../../secrets/line-mask.ts");
    const { LogWriter } = await import("../logs/writer.ts");
    return { mask: new LineMask(), writer: new LogWriter(this.context.stateDir, this.server) };
  }

  private takeBatch(mask: LineMask): LogLine[] {
    const { pending, dropped } = this;
    const fullness = dropped > 0 ? 1 : this.pendingSize / MAX_PENDING;
    this.pause = Math.max(SHORTEST_PAUSE_MS, fullness * LONGEST_PAUSE_MS);
    [this.pending, this.pendingSize, this.dropped] = [[], 0, 0];
    const texts = mask.mask(pending.map(({ text }) => text));
    const batch = pending.map((line, at) => ({ ...line, text: texts[at] ?? "" }));
    const stderr = batch.filter(({ kind }) => kind === "stderr").map(({ text }) => text);
    this.lines = [...this.lines, ...stderr].slice(-MAX_LINES);
    const text = `${dropped} lines came too fast, and were dropped.`;
    return dropped > 0 ? [{ time: batch[0]?.time ?? Date.now(), kind: "event", text }, ...batch] : batch;
  }

  private get origin(): LogOrigin {
    const { mode, ancestors, window } = this.context;
    const client = window.client ? excerpt(window.client) : undefined;
    return {
      pid: process.pid,
      mode,
      config: ancestors.split(delimiter).at(-1),
      client,
      project: folderOf(window.project),
    };
  }
}
