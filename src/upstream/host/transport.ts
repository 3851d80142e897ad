import type { Socket } from "node:net";
import type { StdioLaunch } from "../../config/types.ts";
import { joined, sizeOf } from "../../json/pieces.ts";
import type { Fragment } from "../../json/splice.ts";
import { edgesOf } from "../../protocol/edges.ts";
import { GatewayError, messageOf } from "../../protocol/errors.ts";
import { LineWriter } from "../../protocol/line-writer.ts";
import { failed } from "../../protocol/outcome.ts";
import { withTimeout } from "../../util/timeout.ts";
import { ProcessReport } from "../connectors/stdio/process-report.ts";
import { readLines } from "../connectors/stdio/read-lines.ts";
import type { Exchange, Receiver, ServerContext, Transport } from "../transport.ts";
import { connectToHost } from "./connect.ts";
import type { Restarts } from "./restarts.ts";
import { type Attachment, EVENT_MARK, type HostEvent } from "./wire.ts";

/** The host hangs up on a server's last window once the process has ended, which takes less than this. */
const HANG_UP_MS = 4000;
/** An event must get through however low `limits.resultSize` is. */
const LONGEST_EVENT = 128 * 1024;

interface SharedLaunch {
  stateDir: string;
  key: string;
  launch: StdioLaunch;
  restarts: Restarts;
}

/** A server whose process belongs to the host. A connection that breaks is never resumed, so nothing is sent twice. */
export class HostTransport implements Transport {
  readonly streamsPerRequest = false;
  private connection: { socket: Socket; writer: LineWriter } | undefined;
  /** The handshake's first messages, until the host has a process for them. */
  private readonly early: Fragment[] = [];
  private process: string | undefined;
  private isRetiring = false;
  private replaced: GatewayError | undefined;
  private readonly closing = new AbortController();
  private readonly hungUp = Promise.withResolvers<void>();
  private readonly report: ProcessReport;
  private readonly restarts: Restarts;
  private readonly context: ServerContext;
  private readonly receiver: Receiver;

  constructor(context: ServerContext, shared: SharedLaunch, receiver: Receiver) {
    this.context = context;
    this.receiver = receiver;
    this.restarts = shared.restarts;
    this.report = new ProcessReport(context);
    connectToHost(shared.stateDir, this.closing.signal)
      .then((socket) => this.attach(socket, shared))
      .catch((error) => {
        if (!this.closing.signal.aborted) receiver.closed(this.report.ended({ notStarted: messageOf(error) }));
        this.hungUp.resolve();
      });
  }

  send(message: Fragment, exchange?: Exchange): undefined {
    const { connection } = this;
    if (this.closing.signal.aborted) {
      if (exchange?.call) this.receiver.settle(exchange, failed(this.report.stopped({ unsent: true })));
    } else if (!connection || !this.process) this.early.push(message);
    else if (connection.socket.writableLength <= this.context.limits.unreadOutput) connection.writer.send(message);
    else if (exchange) this.receiver.settle(exchange, failed(this.report.stuck()));
  }

  retiring(): void {
    if (this.process && !this.isRetiring && !this.replaced) this.restarts.retiring(this.process);
    this.isRetiring = true;
  }

  async close(): Promise<void> {
    if (!this.closing.signal.aborted) {
      this.closing.abort();
      this.connection?.writer.flush();
      this.connection?.socket.end();
      this.receiver.expired(this.report.stopped());
    }
    await withTimeout(this.hungUp.promise, { milliseconds: HANG_UP_MS, message: false });
    this.connection?.socket.destroy();
  }

  private attach(socket: Socket, { key, launch }: SharedLaunch): void {
    const { context, receiver } = this;
    if (this.closing.signal.aborted || socket.destroyed) {
      socket.destroy();
      throw new Error("the host of shared servers hung up.");
    }
    const writer = new LineWriter(socket);
    this.connection = { socket, writer };
    const lines = readLines(socket, () => Math.max(context.limits.resultSize, LONGEST_EVENT), {
      line: (pieces) => {
        if (pieces[0]?.[0] === EVENT_MARK) this.onEvent(JSON.parse(joined(pieces).toString("utf8", 1)));
        else if (sizeOf(pieces) > context.limits.resultSize) receiver.oversized(edgesOf(pieces));
        else receiver.frame(pieces);
      },
      oversized: (edges) => receiver.oversized(edges),
    });
    socket.on("close", () => {
      // A line that the host did not finish is no message.
      lines.drain();
      const lost = `The connection to the shared process of server "${context.config.name}" was lost.`;
      receiver.closed(this.replaced ?? new GatewayError("crashed", lost));
      this.hungUp.resolve();
    });
    const { resultSize, unreadOutput } = context.limits;
    const { startTimeout } = context.config;
    const replaces = this.restarts.unwanted;
    writer.send(JSON.stringify({ key, launch, replaces, startTimeout, resultSize, unreadOutput } satisfies Attachment));
  }

  private onEvent(event: HostEvent): void {
    const { receiver, report } = this;
    if (event.type === "attached") {
      this.process = event.process;
      for (const message of this.early.splice(0)) this.send(message);
    } else if (event.type === "stderr") report.stderr(event.line, event.id);
    else if (event.type === "oversized") receiver.oversized(edgesOf([Buffer.from(`{"id":${event.id},"result":`)]));
    else if (event.type === "ended") {
      const reason = report.ended(event.end);
      receiver.closed(this.replaced ?? reason);
    } else if (event.type === "stopping") receiver.expired(report.stopped());
    else if (!this.isRetiring) {
      this.restarts.replaced();
      const message = `Server "${this.context.config.name}" was restarted from another window.`;
      this.replaced = new GatewayError("crashed", message);
      receiver.expired(this.replaced);
    }
  }
}
