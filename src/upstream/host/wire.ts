// What a window and the host say to each other, a line at a time. A connection serves one server. The window sends the
// registration's `secret` and gets its `reply`, and then sends an `Attachment`. From `attached` on, lines are JSON-RPC
// as if the window had the server to itself, with the host's events between them.
import type { StdioLaunch } from "../../config/types.ts";
import type { ProcessEnd } from "../connectors/stdio/server-process.ts";

/** Raise it with any change to this file's formats. */
export const WIRE_VERSION = 2;
/** The first byte of an event's line. No JSON text begins with it. */
export const EVENT_MARK = 0x01;

/** The file that says how to reach a host. */
export interface Registration {
  version: number;
  id: string;
  pid?: number;
  socket: string;
  /** Each side proves that it can read this file, which a Windows pipe's permissions and name do not show. */
  secret: string;
  reply: string;
}

export interface Attachment {
  /** Windows with equal keys get one process. */
  key: string;
  /** With the whole environment. */
  launch: StdioLaunch;
  /** The process that the window has been told to restart. */
  replaces: string | undefined;
  startTimeout: number;
  resultSize: number;
  unreadOutput: number;
}

export type HostEvent =
  | { type: "attached"; process: string }
  /** Every window logs the line, and `id` tells the copies from a line that was written twice. */
  | { type: "stderr"; line: string; id: string }
  /** The answer to this request was too large to keep. */
  | { type: "oversized"; id: number }
  /** Open calls may finish, but new ones need another process. */
  | { type: "stopping" | "replaced" }
  | { type: "ended"; end: ProcessEnd };
