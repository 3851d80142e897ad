/** Pieces with commas between them, until they fill about this many bytes. */
export function many(bytes: number, piece: (index: number) => string): string {
  const pieces: string[] = [];
  for (let size = 0; size < bytes;) size += (pieces[pieces.push(piece(pieces.length)) - 1] as string).length + 1;
  return pieces.join(",");
}

const DEPTH = 480;
const nested = (inner: string): string => '{"d":['.repeat(DEPTH / 2) + inner + "]}".repeat(DEPTH / 2);

/** Each gives an object's members, without its braces, of about this many bytes. */
export const shapes = {
  wide: (bytes) => many(bytes, (index) => `"k${index.toString(36)}":0`),
  deep: (bytes) => `"x":${nested(many(bytes, () => "0"))}`,
  "long keys": (bytes) => many(bytes, (index) => `"${"k".repeat(50_000)}${index}":0`),
  "one key": (bytes) => `"${"k".repeat(bytes)}":0`,
  escapes: (bytes) => `"x":"${String.raw`\"\n\u00e9`.repeat(bytes / 10)}"`,
  "small members": (bytes) => `"x":[${many(bytes, (index) => ["{}", '"a"', '{"a":[0]}'][index % 3] as string)}]`,
} satisfies Record<string, (bytes: number) => string>;

export type ShapeName = keyof typeof shapes;
