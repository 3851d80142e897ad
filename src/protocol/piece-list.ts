import type { Pieces } from "../json/pieces.ts";

/** A shorter piece is copied. */
const MIN_SHARED_BYTES = 4096;
/** So is one that would keep a chunk of more than this many times its size in memory. */
const MAX_OVERHEAD = 16;
const BLOCK_BYTES = 64 * 1024;
const NO_BLOCK = Buffer.alloc(0);

/**
 * Collects a frame as it arrives. Short pieces are copied side by side into blocks: a `Buffer` costs about 100 bytes
 * of heap, so a frame that comes a byte at a time would otherwise take 100 times its size.
 */
export class PieceList {
  size = 0;
  private pieces: Buffer[] = [];
  private block: Buffer = NO_BLOCK;
  /** The span of `block` that is filled, and not yet among `pieces`. */
  private start = 0;
  private end = 0;

  add(chunk: Buffer, start: number, end: number): void {
    const length = end - start;
    if (length === 0) return;
    if (length >= MIN_SHARED_BYTES && length * MAX_OVERHEAD >= chunk.length) {
      this.closePiece();
      this.pieces.push(length === chunk.length ? chunk : chunk.subarray(start, end));
    } else {
      if (this.end + length > this.block.length) {
        this.closePiece();
        this.useBlock(Buffer.allocUnsafe(Math.max(length, Math.min(this.size, BLOCK_BYTES))));
      }
      this.end += chunk.copy(this.block, this.end, start, end);
    }
    this.size += length;
  }

  /** Returns all that was added, and starts again. */
  take(): Pieces {
    this.closePiece();
    const { pieces } = this;
    this.pieces = [];
    this.size = 0;
    this.useBlock(NO_BLOCK);
    return pieces;
  }

  private closePiece(): void {
    const { block, start, end } = this;
    if (end > start) this.pieces.push(end - start === block.length ? block : block.subarray(start, end));
    this.start = end;
  }

  private useBlock(block: Buffer): void {
    this.block = block;
    this.start = this.end = 0;
  }
}
