import type { Socket } from "node:net";
import { Json } from "../../json/json.ts";
import { joined } from "../../json/pieces.ts";
import type { Fragment } from "../../json/splice.ts";
import { LineWriter } from "../../protocol/line-writer.ts";
import { type Message, readMessage } from "../../protocol/message.ts";
import { Timeout } from "../../util/timeout.ts";
import { readLines } from "../connectors/stdio/read-lines.ts";
import { type Attachment, EVENT_MARK, type HostEvent, type Registration } from "./wire.ts";

const GREETING_MS = 5000;
const LONGEST_GREETING = 256;

/** The server that a window is attached to. */
export interface Attached {
  receive(window: Window, message: Message, envelope: Json): void;
  /** Resolves once the process has ended, if it is to end. */
  leave(window: Window): Promise<void> | undefined;
}

/** One window's connection to the host, for one server. */
export class Window {
  attachment!: Attachment;
  /** Whether it has finished a legacy handshake. */
  initialized = false;
  gone = false;
  private isTrusted = false;
  private server: Attached | undefined;
  private readonly writer: LineWriter;
  private readonly socket: Socket;

  constructor(socket: Socket, { secret, reply }: Registration, attach: (window: Window, to: Attachment) => Attached) {
    this.socket = socket;
    this.writer = new LineWriter(socket);
    const greeting = new Timeout(() => this.isTrusted || socket.destroy(), GREETING_MS);
    const read = (line: Buffer): void => {
      if (this.server) {
        const envelope = Json.scan(line);
        this.server.receive(this, readMessage(envelope), envelope);
      } else if (this.isTrusted) {
        this.attachment = JSON.parse(line.toString());
        this.server = attach(this, this.attachment);
      } else if (line.toString() === secret) {
        this.isTrusted = true;
        this.writer.send(reply);
      } else socket.destroy();
    };
    // A window has applied its own limits to what it sends.
    const lines = readLines(socket, () => (this.isTrusted ? Number.POSITIVE_INFINITY : LONGEST_GREETING), {
      line: (pieces) => {
        try {
          if (!this.gone && !socket.destroyed) read(joined(pieces));
        } catch {
          // One window's fault must not end the servers of the others.
          socket.destroy();
        }
      },
      oversized: () => socket.destroy(),
    });
    const leave = async (): Promise<void> => {
      if (this.gone) return;
      lines.drain();
      this.gone = true;
      greeting.clear();
      await this.server?.leave(this);
      this.writer.flush();
      socket.destroySoon();
    };
    socket
      .on("error", () => {})
      .on("end", leave)
      .on("close", leave);
  }

  /** A window that has stopped reading is dropped, so that it holds up no other. */
  send(message: Fragment): void {
    if (this.socket.writableLength > this.attachment.unreadOutput) this.socket.destroy();
    else this.writer.send(message);
  }

  tell(event: HostEvent): void {
    this.send(String.fromCharCode(EVENT_MARK) + JSON.stringify(event));
  }
}
