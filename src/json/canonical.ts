import * as Byte from "./bytes.ts";
import { decodeString } from "./strings.ts";
import { closes, endOfString, endOfValue, nextToken, opens } from "./walk.ts";

/**
 * The canonical text of the checked value at `start`, in one pass. Text is only ever appended, which copies nothing:
 * a `join` at each level would cost the depth times the size.
 */
export function canonicalText(bytes: Buffer, start: number): string {
  let at = start;

  function value(): string {
    const from = at;
    if (bytes[from] === Byte.OpenObject) return object();
    if (bytes[from] === Byte.OpenArray) return array();
    at = endOfValue(bytes, from);
    if (bytes[from] !== Byte.Quote) return bytes.toString("latin1", from, at);
    return JSON.stringify(decodeString(bytes, from, at));
  }

  function array(): string {
    let text = "";
    for (at = nextToken(bytes, at + 1); !closes(bytes[at]); at = nextToken(bytes, at)) {
      text += (text && ",") + (isScalar(at) ? scalars() : value());
    }
    at++;
    return `[${text}]`;
  }

  /** A run of numbers and literals with no spacing is canonical as it stands. */
  function scalars(): string {
    const from = at;
    at = endOfValue(bytes, at);
    while (bytes[at] === Byte.Comma && isScalar(at + 1)) at = endOfValue(bytes, at + 1);
    return bytes.toString("latin1", from, at);
  }

  function isScalar(position: number): boolean {
    const byte = bytes[position] as number;
    return byte > Byte.Space && byte !== Byte.Quote && !opens(byte);
  }

  function object(): string {
    const members: [key: string, value: string][] = [];
    for (at = nextToken(bytes, at + 1); !closes(bytes[at]); at = nextToken(bytes, at)) {
      const afterKey = endOfString(bytes, at);
      const key = JSON.stringify(decodeString(bytes, at, afterKey));
      at = nextToken(bytes, afterKey);
      members.push([key, value()]);
    }
    at++;
    members.sort((one, other) => order(one[0], other[0]) || order(one[1], other[1]));
    return `{${members.reduce((text, [key, each]) => `${text}${text && ","}${key}:${each}`, "")}}`;
  }

  return value();
}

function order(one: string, other: string): number {
  return one < other ? -1 : Number(one > other);
}
