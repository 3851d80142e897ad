import * as Byte from "../json/bytes.ts";
import type { Json } from "../json/json.ts";
import { endOfString } from "../json/walk.ts";

/** The engine gives all longer keys of one length the same hash, so a table of them takes quadratic time. */
export const MAX_KEY_BYTES = 16_000;

/** With this bit set, square brackets read as curly ones. */
const CURLY = 0x20;

/** Input that is too much to work on. The message names the limit, and quotes nothing. */
export class TooLargeError extends Error {}

export const keyTooLong = (): TooLargeError => new TooLargeError(`a key is over ${MAX_KEY_BYTES} bytes long`);

/** How many values parsing would build. It builds none, stops once past `most`, and throws at a key that is too long. */
export function countValues(json: Json, most: number): number {
  if (!json.isObject && !json.isArray) return 1;
  const { bytes, end } = json;
  let count = 1;
  let previous = 0;
  let stringBytes = 0;
  for (let at = json.start; at < end && count <= most; at++) {
    const byte = bytes[at] as number;
    if (byte <= Byte.Space) continue;
    if (byte === Byte.Comma || ((previous | CURLY) === Byte.OpenObject && (byte | CURLY) !== Byte.CloseObject)) count++;
    if (byte === Byte.Colon && stringBytes > MAX_KEY_BYTES) throw keyTooLong();
    previous = byte;
    if (byte !== Byte.Quote) continue;
    stringBytes = endOfString(bytes, at) - at - 2;
    at += stringBytes + 1;
  }
  return count;
}
