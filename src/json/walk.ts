// Steps through JSON text that the scanner has checked, and builds nothing.
import * as Byte from "./bytes.ts";

/** A native search costs as much to start as reading this many bytes. */
const SHORT_RUN = 24;

/** Where the string that opens at `open` has ended. */
export function endOfString(bytes: Buffer, open: number): number {
  for (let at = open + 1; ;) {
    for (let run = 0; run < SHORT_RUN; run++) {
      const byte = bytes[at++];
      if (byte === Byte.Quote) return at;
      if (byte !== Byte.Backslash) continue;
      if (bytes[at++] === Byte.Quote) run = 0;
    }
    const close = bytes.indexOf(Byte.Quote, at);
    let escapes = 0;
    while (bytes[close - 1 - escapes] === Byte.Backslash) escapes++;
    at = close + 1;
    if (escapes % 2 === 0) return at;
  }
}

/** Where the next string from `from` on opens, or -1. */
export function nextString(bytes: Buffer, from: number): number {
  for (let at = from; at < from + SHORT_RUN; at++) if (bytes[at] === Byte.Quote) return at;
  return bytes.indexOf(Byte.Quote, from + SHORT_RUN);
}

/** Where the value that begins at `start` has ended. */
export function endOfValue(bytes: Buffer, start: number): number {
  let at = start;
  let depth = 0;
  do {
    const byte = bytes[at] as number;
    if (byte === Byte.Quote) at = endOfString(bytes, at);
    else if (depth > 0 || opens(byte)) {
      if (opens(byte)) depth++;
      else if (closes(byte)) depth--;
      at++;
    } else while (!endsScalar(bytes[at] ?? Byte.Space)) at++;
  } while (depth > 0);
  return at;
}

/** The next key, value or closing bracket from `from` on. */
export function nextToken(bytes: Buffer, from: number): number {
  for (let at = from; ; at++) {
    const byte = bytes[at] ?? Byte.CloseArray;
    if (byte > Byte.Space && byte !== Byte.Comma && byte !== Byte.Colon) return at;
  }
}

/** Where the value before the key, item or closing bracket at `token` has ended. */
export function endBefore(bytes: Buffer, token: number): number {
  let at = token;
  while ((bytes[at - 1] as number) <= Byte.Space || bytes[at - 1] === Byte.Comma) at--;
  return at;
}

/** Whether the string that ended at `after` is a member's key. */
export function isKey(bytes: Buffer, after: number): boolean {
  let at = after;
  while ((bytes[at] ?? Byte.Quote) <= Byte.Space) at++;
  return bytes[at] === Byte.Colon;
}

export function opens(byte: number | undefined): boolean {
  return byte === Byte.OpenObject || byte === Byte.OpenArray;
}

export function closes(byte: number | undefined): boolean {
  return byte === Byte.CloseObject || byte === Byte.CloseArray;
}

function endsScalar(byte: number): boolean {
  return byte <= Byte.Space || byte === Byte.Comma || closes(byte);
}
