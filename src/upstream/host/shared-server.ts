import { randomBytes } from "node:crypto";
import type { StdioLaunch } from "../../config/types.ts";
import type { Json } from "../../json/json.ts";
import type { Reaper } from "../../platform/reaper.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { Message } from "../../protocol/message.ts";
import { type ProcessEnd, ServerProcess } from "../connectors/stdio/server-process.ts";
import { Multiplexer } from "./multiplexer.ts";
import type { Attached, Window } from "./window.ts";
import type { HostEvent } from "./wire.ts";

/** One process of a server, which lives for as long as any window is attached to it. */
export class SharedServer implements Attached {
  takesWindows = true;
  private readonly ending = Promise.withResolvers<void>();
  /** Resolves once nothing of the process is left. */
  readonly gone = this.ending.promise;
  private readonly windows = new Set<Window>();
  private readonly multiplexer = new Multiplexer(
    this.windows,
    (message) => !this.process || this.process.isStopping || this.process.send(message, this.limits.unreadOutput),
  );
  /** The most generous of its windows'. Each of them applies its own as well. */
  private readonly limits = { resultSize: 0, unreadOutput: 0 };
  private process: ServerProcess | undefined;
  private startedAt = Number.POSITIVE_INFINITY;
  readonly id: string;

  constructor(id: string) {
    this.id = id;
  }

  start(launch: StdioLaunch, reaper: Reaper): void {
    if (this.windows.size === 0) return void this.ending.resolve();
    const { multiplexer } = this;
    const stream = randomBytes(6).toString("base64url");
    let lines = 0;
    this.startedAt = performance.now();
    this.tellAll({ type: "attached", process: this.id });
    try {
      this.process = new ServerProcess(launch, reaper, {
        longestLine: () => this.limits.resultSize,
        line: (pieces) => multiplexer.fromServer(pieces),
        oversized: (edges) => multiplexer.oversized(edges),
        stderr: (line) => this.tellAll({ type: "stderr", line, id: `${stream}${++lines}` }),
        stopping: () => this.retire({ type: "stopping" }),
        ended: (end) => this.ended(end),
      });
    } catch (error) {
      this.ended({ notStarted: messageOf(error) });
    }
  }

  join(window: Window): void {
    const { limits } = this;
    limits.resultSize = Math.max(limits.resultSize, window.attachment.resultSize);
    limits.unreadOutput = Math.max(limits.unreadOutput, window.attachment.unreadOutput);
    this.windows.add(window);
    if (this.process) window.tell({ type: "attached", process: this.id });
  }

  receive(window: Window, message: Message, envelope: Json): void {
    this.multiplexer.fromWindow(window, message, envelope);
  }

  leave(window: Window): Promise<void> | undefined {
    this.multiplexer.left(window);
    const isLast = this.windows.values().every(({ gone }) => gone);
    // It stays to hear how the process ends.
    if (this.process && (isLast || this.process.isStopping)) return this.stop();
    this.windows.delete(window);
    return undefined;
  }

  /** Whether it has gone this long without finishing a handshake. */
  isLate(startTimeout: number): boolean {
    return !this.multiplexer.session.era && performance.now() - this.startedAt > startTimeout;
  }

  /** Sends its windows on to a new process. This one ends when their open calls have. */
  replace(): void {
    if (this.takesWindows) this.retire({ type: "replaced" });
  }

  private retire(event: HostEvent): void {
    this.takesWindows = false;
    this.tellAll(event);
  }

  private ended(end: ProcessEnd): void {
    this.retire({ type: "ended", end });
    void this.stop();
  }

  private async stop(): Promise<void> {
    await this.process?.close();
    this.ending.resolve();
  }

  private tellAll(event: HostEvent): void {
    for (const window of this.windows) window.tell(event);
  }
}
