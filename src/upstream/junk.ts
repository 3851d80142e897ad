import * as Byte from "../json/bytes.ts";
import type { Pieces } from "../json/pieces.ts";
import { excerpt } from "../json/strings.ts";
import { opens } from "../json/walk.ts";
import { log } from "../telemetry/log.ts";
import type { ServerContext } from "./transport.ts";

const WINDOW_MS = 1000;
const LOGGED_IN_A_WINDOW = 20;
const MESSAGE_KEYS = ['"jsonrpc"', '"result"', '"error":'].map((key) => Buffer.from(key));
const QUOTED_BYTES = 16 * 1024;

/** Logs what a server sends that is not JSON-RPC: the first lines of each second, and then only their number. */
export class JunkLog {
  /** The last line that was logged. */
  last: string | undefined;
  private count = 0;
  private readonly context: ServerContext;

  constructor(context: ServerContext) {
    this.context = context;
  }

  note(bytes: Buffer): void {
    if (this.count++ === 0) this.context.lifetime.after(WINDOW_MS, () => this.report());
    if (this.count > LOGGED_IN_A_WINDOW) return;
    this.last = excerpt(this.context.scrub(bytes.toString("utf8", 0, QUOTED_BYTES)));
    log.warn("Skipped output that is not a JSON-RPC message.", { server: this.context.config.name, output: this.last });
  }

  /** In a flood, counts a line that is plainly no message. Finding out what is wrong with it would cost far more. */
  takes(pieces: Pieces): boolean {
    if (this.count < LOGGED_IN_A_WINDOW || pieces.length > 1) return false;
    const line = pieces[0] as Buffer;
    if (opens(line.find((byte) => byte > Byte.Space)) && MESSAGE_KEYS.some((key) => line.includes(key))) return false;
    this.count++;
    return true;
  }

  report(): void {
    const lines = this.count - LOGGED_IN_A_WINDOW;
    this.count = 0;
    if (lines > 0) log.warn("Skipped more output that is not JSON-RPC.", { server: this.context.config.name, lines });
  }
}
