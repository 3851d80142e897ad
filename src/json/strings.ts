const BACKSLASH = 0x5c;
const LONGEST_KEPT = 64;
const LONG = 4096;

/** Keys, methods and tool names repeat in every message; finding one here is several times cheaper than decoding it. */
const recent: string[] = new Array<string>(2048).fill("");

/** Decodes the JSON string, already checked by the scanner, whose quotes lie at `start` and `end - 1`. */
export function decodeString(bytes: Buffer, start: number, end: number): string {
  const length = end - start - 2;
  if (length > LONGEST_KEPT) return parse(bytes, start, end);
  let hash = length;
  for (let at = start + 1; at < end - 1; at++) {
    const byte = bytes[at] as number;
    if (byte === BACKSLASH || byte > 0x7f) return parse(bytes, start, end);
    hash = (Math.imul(hash, 31) + byte) | 0;
  }
  const slot = hash & (recent.length - 1);
  const known = recent[slot] as string;
  if (known.length === length) {
    let same = 0;
    while (same < length && known.charCodeAt(same) === bytes[start + 1 + same]) same++;
    if (same === length) return known;
  }
  const text = bytes.toString("latin1", start + 1, end - 1);
  recent[slot] = text;
  return text;
}

function parse(bytes: Buffer, start: number, end: number): string {
  // `JSON.parse` would hold a second copy.
  const isPlain = end - start > LONG && !bytes.subarray(start, end).includes(BACKSLASH);
  return isPlain ? bytes.toString("utf8", start + 1, end - 1) : JSON.parse(bytes.toString("utf8", start, end));
}

/** Folds case as the most lenient JSON decoders do when they match keys, "ſ" and the Kelvin sign included. */
export function foldCase(key: string): string {
  return key.toUpperCase().toLowerCase();
}

/** Foreign text, cut to a length that suits a message. It is a copy: a slice would keep all of `text` in memory. */
export function excerpt(text: string, most = 200): string {
  return text.length > most ? structuredClone(`${text.slice(0, most)}…`) : text;
}
