import type { Writable } from "node:stream";

/**
 * On Windows, Node writes to a piped stdout or stderr synchronously, so a reader that pauses would stop every call.
 * No option turns that off, so this undoes what `net.Socket` sets up for it: a blocking handle, and write methods of
 * the stream's own. Output is then queued, as on other systems, where this changes nothing.
 */
export function queueWrites(stream: Writable & { _handle?: { setBlocking?(blocking: boolean): void } }): void {
  if (!Object.hasOwn(stream, "_write") || !stream._handle?.setBlocking) return;
  stream._handle.setBlocking(false);
  for (const method of ["_write", "_writev"]) Reflect.deleteProperty(stream, method);
}
