// Reads files of lines, such as logs. Nothing stays open between reads, so any number can be read in turn.
import { isUtf8 } from "node:buffer";
import { open } from "node:fs/promises";

const CHUNK_BYTES = 64 * 1024;
/** Far more than any writer's longest record. */
export const MAX_LINE_BYTES = 4 * 1024 * 1024;
const NEWLINE = 0x0a;

/** Retention may delete a file at any moment, and a folder is not made until its first record. */
export function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT") throw error;
}

export async function readBytes(path: string, position: number, length: number): Promise<Buffer> {
  await using file = await open(path).catch(unlessMissing);
  if (!file) return Buffer.alloc(0);
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

export interface Lines {
  lines: string[];
  /** The offset after the last of the lines. */
  end: number;
  /** Going forward: the lines as they were read. */
  bytes?: Buffer;
  /** At the end of the file: what follows the last line break. */
  unfinished?: string;
  /** The index of the first line, `unfinished` included, that is not UTF-8. Decoding hides which bytes it had. */
  notUtf8?: number;
}

/** Whole lines from an offset to the end of the file, a batch at a time. A line too long for a record comes in pieces. */
export async function* linesForward(path: string, from = 0): AsyncGenerator<Lines> {
  for (let end = from, length = CHUNK_BYTES; ;) {
    const bytes = await readBytes(path, end, length);
    const whole = bytes.lastIndexOf(NEWLINE) + 1 || (bytes.length >= MAX_LINE_BYTES ? bytes.length : 0);
    const last = bytes.length < length;
    end += whole;
    const lines = whole > 0 ? bytes.toString("utf8", 0, whole - 1).split("\n") : [];
    const notUtf8 = firstNotUtf8(last ? bytes : bytes.subarray(0, whole));
    yield {
      lines,
      end,
      bytes: bytes.subarray(0, whole),
      unfinished: last ? bytes.toString("utf8", whole) : undefined,
      notUtf8,
    };
    if (last) return;
    length = whole > 0 ? CHUNK_BYTES : length * 2;
  }
}

function firstNotUtf8(bytes: Buffer): number | undefined {
  if (isUtf8(bytes)) return undefined;
  const lines = bytes.toString("latin1").split("\n");
  return lines.findIndex((line) => !isUtf8(Buffer.from(line, "latin1")));
}

/**
 * Whole lines before the offset `size`, last first. Each batch's `end` is the offset after its first line. A line too
 * long for a record comes as an empty one.
 */
export async function* linesBackward(path: string, size: number): AsyncGenerator<Lines> {
  for (let end = size, length = CHUNK_BYTES; end > 0;) {
    const start = Math.max(0, end - length);
    const bytes = await readBytes(path, start, end - start);
    const first = start === 0 ? 0 : bytes.indexOf(NEWLINE) + 1;
    const last = bytes.lastIndexOf(NEWLINE);
    if (last >= first) {
      yield { lines: bytes.toString("utf8", first, last).split("\n").reverse(), end: start + last + 1 };
      end = start + first;
      length = CHUNK_BYTES;
    } else if (last >= 0 && last < bytes.length - 1) end = start + last + 1;
    else if (start === 0 || length >= MAX_LINE_BYTES) {
      if (last >= 0) yield { lines: [""], end: start + last + 1 };
      end = start;
    } else length *= 2;
  }
}
