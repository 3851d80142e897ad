import * as Byte from "./bytes.ts";
import { Json } from "./json.ts";
import { excerpt } from "./strings.ts";
import { closes, endOfString, isKey, nextToken, opens } from "./walk.ts";

/** `\uXXXX` is the longest way to write one code unit. */
const LONGEST_ESCAPE = 6;

/** The start of a value as valid JSON of about `most` bytes, at a cost that does not depend on the rest. */
export function prefixOf(value: Json, most: number): Json {
  if (value.size <= most) return value;
  // The quotes after the cut close a string that it falls in, even right after a backslash.
  const bytes = Buffer.concat([value.bytes.subarray(value.start, value.start + most), Buffer.from('"" ')]);
  const closers: string[] = [];
  let end = 0;
  let ending = "null";
  for (let at = 0; at < most; at = nextToken(bytes, at)) {
    const from = at;
    const byte = bytes[at];
    if (byte === Byte.Quote) at = endOfString(bytes, at);
    else if (opens(byte) || closes(byte)) at++;
    else while (at < most && /[\w.+-]/.test(String.fromCharCode(bytes[at] as number))) at++;
    const isComplete = at < most;
    if (isComplete && opens(byte)) closers.push(byte === Byte.OpenObject ? "}" : "]");
    else if (isComplete && closes(byte)) closers.pop();
    if (isComplete && !(byte === Byte.Quote && isKey(value.bytes, value.start + at))) [end, ending] = [at, ""];
    const isValue = closers.at(-1) !== "}" || bytes.subarray(end, from).toString("latin1").trimEnd().endsWith(":");
    if (!isComplete && byte === Byte.Quote && isValue) [end, ending] = [boundary(bytes, from, most), '"'];
  }
  const text = bytes.toString("utf8", 0, end) + ending + closers.reverse().join("");
  return Json.trusted(Buffer.from(text), value.key);
}

/** `excerpt` of a string, without decoding all of it. */
export function excerptOf(value: Json | undefined, most = 200): string | undefined {
  if (!value?.isString) return undefined;
  return excerpt(prefixOf(value, (most + 3) * LONGEST_ESCAPE).string as string, most);
}

/** The last position before `cut`, in the string that opens at `open`, that is inside no escape and no character. */
function boundary(bytes: Buffer, open: number, cut: number): number {
  let last = open + 1;
  for (let at = last; at < cut;) {
    const byte = bytes[at] as number;
    if ((byte & 0xc0) !== 0x80) last = at;
    if (byte !== Byte.Backslash) at++;
    else at += bytes[at + 1] === 0x75 ? LONGEST_ESCAPE : 2;
  }
  return last;
}
