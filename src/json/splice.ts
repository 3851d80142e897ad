import { Json } from "./json.ts";
import { SMALL_BYTES } from "./pieces.ts";
import { endBefore, nextToken } from "./walk.ts";

/** JSON text in pieces: the gateway's own strings around spans of what it received. Large spans are never copied. */
export type Fragment = string | Json | Buffer | readonly Fragment[];
export type Chunk = string | Buffer;
/** New values by key; `undefined` removes the member. Keys are the gateway's own and need no escaping. */
export type Changes = Readonly<Record<string, Fragment | undefined>>;

/** Up to this size a span travels as text, so that a small message is one string and one write. */
const SMALL = 4096;

function span(bytes: Buffer, start: number, end: number): Chunk {
  return end - start > SMALL ? bytes.subarray(start, end) : bytes.toString("utf8", start, end);
}

/** Appends a fragment to `chunks`, joining neighbouring strings. */
export function toChunks(fragment: Fragment, chunks: Chunk[] = []): Chunk[] {
  if (typeof fragment === "string") {
    const last = chunks.length - 1;
    if (last >= 0 && typeof chunks[last] === "string") chunks[last] += fragment;
    else chunks.push(fragment);
  } else if (Array.isArray(fragment)) for (const part of fragment) toChunks(part, chunks);
  else if (fragment instanceof Json) toChunks(span(fragment.bytes, fragment.start, fragment.end), chunks);
  else chunks.push(fragment as Buffer);
  return chunks;
}

export function byteLength(chunks: readonly Chunk[]): number {
  let length = 0;
  for (const chunk of chunks) length += typeof chunk === "string" ? Buffer.byteLength(chunk) : chunk.length;
  return length;
}

export function piecesOf(fragment: Fragment): Buffer[] {
  return toChunks(fragment).map((chunk) => (typeof chunk === "string" ? Buffer.from(chunk) : chunk));
}

export function toBuffer(fragment: Fragment): Buffer {
  const buffers = piecesOf(fragment);
  return buffers.length === 1 ? (buffers[0] as Buffer) : Buffer.concat(buffers);
}

export function toJson(fragment: Fragment): Json {
  return fragment instanceof Json ? fragment : Json.trusted(toBuffer(fragment));
}

/** `{ ...one, ...other }` for the path of a call, where a second spread takes a slow path in V8. */
export function merged<T extends object>(one: T | undefined, other: T | undefined): T {
  return Object.assign({}, one, other);
}

export function quote(text: string): string {
  return JSON.stringify(text);
}

/** An object with some members replaced, removed or added. All the others keep their bytes and their order. */
export function withMembers(object: Json | undefined, changes: Changes): Fragment {
  const parts: Fragment[] = ["{"];
  if (object?.isObject) {
    const { bytes } = object;
    let kept = nextToken(bytes, object.start + 1);
    for (const { key, keyStart, end } of touched(object, changes)) {
      if (!Object.hasOwn(changes, key)) continue;
      if (kept < keyStart) parts.push(parts.length > 1 ? "," : "", span(bytes, kept, endBefore(bytes, keyStart)));
      const value = changes[key];
      if (value !== undefined) parts.push(parts.length > 1 ? `,"${key}":` : `"${key}":`, value);
      kept = nextToken(bytes, end);
    }
    const close = object.end - 1;
    if (kept < close) parts.push(parts.length > 1 ? "," : "", span(bytes, kept, endBefore(bytes, close)));
  }
  for (const key in changes) {
    const value = changes[key];
    if (value !== undefined && !object?.get(key)) parts.push(parts.length > 1 ? `,"${key}":` : `"${key}":`, value);
  }
  parts.push("}");
  return parts;
}

/** The members that `changes` may name, in order. A wide object's others are visited only if it repeats a key. */
function touched(object: Json, changes: Changes): Iterable<Json> {
  if (!object.isWide) return object.members;
  if (object.keys?.hasRepeats) return object.each();
  const named = Object.keys(changes).flatMap((key) => object.get(key) ?? []);
  return named.sort((one, other) => one.start - other.start);
}

/** `withMembers`, for a value that will be read again. */
export function amend(object: Json | undefined, changes: Changes): Json {
  const chunks = toChunks(withMembers(object, changes));
  if (object?.isWide || byteLength(chunks) <= SMALL_BYTES) return toJson(chunks);
  // A large value keeps what is known of where its members lie, which saves a second scan.
  const own = (object?.members ?? []).map((member): [string, Fragment | undefined] => [member.key, member]);
  const members = [...new Map([...own, ...Object.entries(changes)])].flatMap(([key, value]): [string, Json][] =>
    value === undefined ? [] : [[key, toJson(value)]],
  );
  // As bytes: text would change the length of a member that is not valid UTF-8.
  const amended = toJson(objectOf(members.map(([key, { bytes, start, end }]) => [key, bytes.subarray(start, end)])));
  let keyStart = 1;
  amended.noted = members.map(([key, value]) => {
    const member = value.movedTo(amended.bytes, key, keyStart, keyStart + Buffer.byteLength(quote(key)) + 1);
    keyStart = member.end + 1;
    return member;
  });
  return amended;
}

export function arrayOf(items: readonly Fragment[]): Fragment {
  return ["[", items.map((item, index) => (index ? [",", item] : item)), "]"];
}

export function objectOf(entries: readonly (readonly [string, Fragment])[]): Fragment {
  return ["{", entries.map(([key, value], index) => [`${index ? "," : ""}${quote(key)}:`, value]), "}"];
}
