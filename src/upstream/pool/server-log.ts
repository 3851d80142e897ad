import { log } from "../../telemetry/log.ts";

const MAX_LINES = 100;

/** What a server's processes have written to stderr. */
export class ServerLog {
  /** The latest lines, masked. */
  readonly lines: string[] = [];
  private readonly server: string;

  constructor(server: string, _stateDir: string) {
    this.server = server;
  }

  write(line: string): void {
    if (this.lines.push(line) > MAX_LINES) this.lines.shift();
    log.debug(line, { server: this.server });
  }

  async close(): Promise<void> {}
}
