// Vectors on disk: a line of JSON with their keys, and then each one's 32-bit floats in this machine's byte order.
import { readFile } from "node:fs/promises";
import * as z from "zod";
import { writeStateFile } from "../../state/files.ts";

const header = z.object({ version: z.literal(1), dimensions: z.int(), keys: z.array(z.string()) });

/** A file that cannot be read counts as empty, since its vectors can be made again. */
export async function readVectors(path: string): Promise<[string, Float32Array][]> {
  try {
    const bytes = await readFile(path);
    const start = bytes.indexOf("\n") + 1;
    const { dimensions, keys } = header.parse(JSON.parse(bytes.toString("utf8", 0, start)));
    const floats = new Float32Array(new Uint8Array(bytes.subarray(start)).buffer);
    if (floats.length !== keys.length * dimensions) return [];
    return keys.map((key, at) => [key, floats.subarray(at * dimensions, (at + 1) * dimensions)]);
  } catch {
    return [];
  }
}

export function writeVectors(path: string, vectors: ReadonlyMap<string, Float32Array>): Promise<void> {
  const all = [...vectors.values()];
  const first = JSON.stringify({ version: 1, dimensions: all[0]?.length ?? 0, keys: [...vectors.keys()] });
  const rest = all.map(({ buffer, byteOffset, byteLength }) => Buffer.from(buffer, byteOffset, byteLength));
  return writeStateFile(path, Buffer.concat([Buffer.from(`${first}\n`), ...rest]));
}
