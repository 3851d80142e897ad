// JSON as plain values, with a BigInt for each integer that a number might round.

const { rawJSON } = JSON as unknown as { rawJSON(text: string): object };
const LONG_INTEGER = /[\s:,[+-](\d{16,}|0x[\da-fA-F]{14,})[\s,\]}]/;

/** For JSON or YAML. It may be wrong only in saying yes. */
export const hasLongInteger = (text: string): boolean => LONG_INTEGER.test(` ${text}\n`);

export function parseExactly(text: string): unknown {
  // A reviver makes parsing several times slower.
  if (!hasLongInteger(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, { source = "" }: { source?: string } = {}) =>
    /^-?\d{16,}$/.test(source) ? BigInt(source) : value,
  );
}

export const stringifyExactly = (value: unknown): string =>
  JSON.stringify(value, (_, each) => (typeof each === "bigint" ? rawJSON(String(each)) : each));
