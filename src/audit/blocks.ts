// A file as blocks of whole lines, each readable alone and in any order, for searching before anything is parsed.
import { stat } from "node:fs/promises";
import { MAX_LINE_BYTES, readBytes, unlessMissing } from "../util/line-files.ts";
import type { Part } from "./parts.ts";

const BLOCK_BYTES = 1024 * 1024;
/** Read past a block's end, to finish its last line. */
const OVERHANG_BYTES = 64 * 1024;

/** The lines that begin within `BLOCK_BYTES` of `start`. */
export interface Block {
  part: Part;
  start: number;
}

export async function blocksOf(part: Part): Promise<Block[]> {
  const size = (await stat(part.path).catch(unlessMissing))?.size ?? 0;
  return Array.from({ length: Math.ceil(size / BLOCK_BYTES) }, (_, at) => ({ part, start: at * BLOCK_BYTES }));
}

/** One character a byte, which takes no decoding. Every line ends in a line break; one too long for a record is empty. */
export async function readBlock(block: Block, overhang = OVERHANG_BYTES): Promise<string> {
  // The byte before the block tells whether a line begins at its start.
  const from = Math.max(0, block.start - 1);
  const own = block.start + BLOCK_BYTES - from;
  const bytes = await readBytes(block.part.path, from, own + overhang);
  const first = block.start === 0 ? 0 : bytes.indexOf("\n") + 1 || own;
  if (first >= own) return "";
  const end = bytes.indexOf("\n", own - 1) + 1;
  const cut = end === 0 && bytes.length === own + overhang;
  if (cut && overhang < MAX_LINE_BYTES) return readBlock(block, MAX_LINE_BYTES);
  return bytes.toString("latin1", first, end || bytes.lastIndexOf("\n") + 1) + (cut ? "\n" : "");
}

/** From the second block on, the next is read while this one is searched. Most pages need only the first. */
export async function* readBlocks(blocks: Block[]): AsyncGenerator<[Block, string]> {
  let next: Promise<string> | undefined;
  for (const [at, block] of blocks.entries()) {
    const text = next ?? readBlock(block);
    const following = at > 0 ? blocks[at + 1] : undefined;
    next = following && readBlock(following);
    // The reader may stop before it gets there.
    next?.catch(() => {});
    yield [block, await text];
  }
}

export function startOfLine(text: string, at: number): number {
  return at === 0 ? 0 : text.lastIndexOf("\n", at - 1) + 1;
}

/** Decoded, and a copy, so that it does not keep the block in memory. */
export function lineAt(text: string, start: number): string {
  return Buffer.from(text.slice(start, text.indexOf("\n", start)), "latin1").toString();
}

/** Where the lines begin that every pattern occurs in. Each pattern in turn skips to its next line, so the rarest sets the pace. */
export function linesWith(text: string, patterns: readonly RegExp[]): number[] {
  const starts: number[] = [];
  for (let start = 0, agreed = 0, turn = 0; start < text.length;) {
    if (agreed === patterns.length) {
      starts.push(start);
      start = text.indexOf("\n", start) + 1;
      agreed = 0;
      continue;
    }
    const pattern = patterns[turn++ % patterns.length] as RegExp;
    pattern.lastIndex = start;
    if (!pattern.test(text)) break;
    const found = startOfLine(text, pattern.lastIndex - 1);
    agreed = found === start ? agreed + 1 : 1;
    start = found;
  }
  return starts;
}
