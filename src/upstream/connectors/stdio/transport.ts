import type { StdioLaunch } from "../../../config/types.ts";
import type { Fragment } from "../../../json/splice.ts";
import { Reaper } from "../../../platform/reaper.ts";
import { failed } from "../../../protocol/outcome.ts";
import { withSandbox } from "../../../sandbox/launch.ts";
import type { Exchange, Receiver, ServerContext, Transport } from "../../transport.ts";
import { ANCESTORS, childEnvironment } from "./environment.ts";
import { ProcessReport } from "./process-report.ts";
import { ServerProcess } from "./server-process.ts";

/** A server that is a child process. */
export class StdioTransport implements Transport {
  readonly streamsPerRequest = false;
  private readonly process: ServerProcess;
  private readonly report: ProcessReport;
  private readonly context: ServerContext;
  private readonly receiver: Receiver;

  constructor(context: ServerContext, launch: StdioLaunch, receiver: Receiver) {
    this.context = context;
    this.receiver = receiver;
    this.report = new ProcessReport(context);
    const env = childEnvironment({ [ANCESTORS]: context.ancestors, ...launch.env });
    this.process = new ServerProcess(withSandbox({ ...launch, env }, context), context.lifetime.shared(Reaper), {
      longestLine: () => context.limits.resultSize,
      line: (pieces) => receiver.frame(pieces),
      oversized: (edges) => receiver.oversized(edges),
      stderr: (line) => this.report.stderr(line),
      stopping: () => receiver.expired(this.report.stopped()),
      ended: (end) => receiver.closed(this.report.ended(end)),
    });
  }

  send(message: Fragment, exchange?: Exchange): undefined {
    if (this.process.isStopping) {
      if (exchange?.call) this.receiver.settle(exchange, failed(this.report.stopped({ unsent: true })));
    } else if (!this.process.send(message, this.context.limits.unreadOutput) && exchange) {
      this.receiver.settle(exchange, failed(this.report.stuck()));
    }
  }

  close(): Promise<void> {
    return this.process.close();
  }
}
