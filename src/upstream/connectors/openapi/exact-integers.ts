import { parse } from "yaml";
import { withoutByteOrderMark } from "../../../config/files.ts";
import { parseDocument } from "../../../config/openapi.ts";

const { rawJSON } = JSON as unknown as { rawJSON(text: string): object };
const LONG_INTEGER = /[\s:,[+-](\d{16,}|0x[\da-fA-F]{14,})[\s,\]}]/;

/** Parses a document, and gives an integer that a number would round as a BigInt. */
export function parseExactly(written: string): unknown {
  // A reviver makes parsing several times slower.
  if (!LONG_INTEGER.test(`${written}\n`)) return parseDocument(written);
  const text = withoutByteOrderMark(written);
  try {
    return JSON.parse(text, (_, value, { source = "" }: { source?: string } = {}) =>
      /^-?\d{16,}$/.test(source) ? BigInt(source) : value,
    );
  } catch {
    return parse(text, { merge: true, uniqueKeys: false, logLevel: "error", prettyErrors: false, intAsBigInt: true });
  }
}

export const stringifyExactly = (value: unknown): string =>
  JSON.stringify(value, (_, each) => (typeof each === "bigint" ? rawJSON(String(each)) : each));
