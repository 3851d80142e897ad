import * as Byte from "./bytes.ts";
import { decodeString } from "./strings.ts";
import { endOfString } from "./walk.ts";

/** Unknown to peers, so that none can choose keys that collide. */
const MULTIPLIER = (Math.random() * 2 ** 31) | 0x40000001;
const LARGE_TABLE = 1 << 16;
const MAX_LOAD = 0.9;

function mix(hash: number, unit: number): number {
  const product = Math.imul(hash ^ unit, MULTIPLIER);
  return product ^ (product >>> 15);
}

function hashOf(key: string): number {
  let hash = MULTIPLIER;
  for (let at = 0; at < key.length; at++) hash = mix(hash, key.charCodeAt(at));
  return mix(hash, 0);
}

/** `hashOf` the key at these bytes, which only a key with an escape or beyond ASCII has to be decoded for. */
function hashAt(bytes: Buffer, start: number, end: number): number {
  let hash = MULTIPLIER;
  for (let at = start + 1; at < end - 1; at++) {
    const byte = bytes[at] as number;
    if (byte === Byte.Backslash || byte > 0x7f) return hashOf(decodeString(bytes, start, end));
    hash = mix(hash, byte);
  }
  return mix(hash, 0);
}

/** Where each key of one object lies, in a hash table of eight bytes a slot. A `Set` of strings takes ten times that. */
export class KeyTable {
  count = 0;
  hasRepeats = false;
  /** Pairs of a hash and a position. A position that is not past `objectStart` marks a free slot. */
  private slots = new Int32Array(16);
  private objectStart = 0;
  private readonly bytes: Buffer;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
  }

  /** Empties the table for an object further on in the same bytes. */
  reset(objectStart: number): void {
    this.objectStart = objectStart;
    this.count = 0;
    this.hasRepeats = false;
  }

  /** Adds the key whose quotes lie at `start` and `end - 1`. A repeated key replaces the earlier one. */
  add(start: number, end: number): void {
    const hash = hashAt(this.bytes, start, end);
    const slot = this.slotOf(hash, start);
    if (this.isTaken(slot)) this.hasRepeats = true;
    else this.count++;
    this.slots[slot] = hash;
    this.slots[slot + 1] = start;
    if (this.count * 2 > this.slots.length * MAX_LOAD) this.grow();
  }

  /** Where this key begins. */
  find(key: string): number | undefined {
    const slot = this.slotOf(hashOf(key), key);
    return this.isTaken(slot) ? this.slots[slot + 1] : undefined;
  }

  private isTaken(slot: number): boolean {
    return (this.slots[slot + 1] as number) > this.objectStart;
  }

  /** The slot that holds this key, given as text or by its position, or else the free one where it belongs. */
  private slotOf(hash: number, key?: string | number): number {
    const { slots } = this;
    const mask = slots.length - 2;
    for (let slot = (hash << 1) & mask, step = 2; ; slot = (slot + step) & mask, step += 2) {
      if (!this.isTaken(slot)) return slot;
      if (slots[slot] !== hash || key === undefined) continue;
      if (this.keyAt(slots[slot + 1] as number) === (typeof key === "string" ? key : this.keyAt(key))) return slot;
    }
  }

  private keyAt(start: number): string {
    return decodeString(this.bytes, start, endOfString(this.bytes, start));
  }

  private grow(): void {
    const old = this.slots;
    this.slots = new Int32Array(old.length * 2);
    for (let from = 0; from < old.length; from += 2) {
      if ((old[from + 1] as number) <= this.objectStart) continue;
      const slot = this.slotOf(old[from] as number);
      this.slots[slot] = old[from] as number;
      this.slots[slot + 1] = old[from + 1] as number;
    }
    // This frees it now. The collector would come to it only after the next few have been made.
    if (old.length > LARGE_TABLE) old.buffer.transfer(0);
  }
}
