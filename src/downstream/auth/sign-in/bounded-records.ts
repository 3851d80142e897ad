import { hash } from "node:crypto";
import { SealedRecords, type Storage } from "../../../state/records/sealed.ts";

const PER_BUCKET = 16;

type Entry<T> = { id: string; value: T; expires: number };

/**
 * Records that strangers can cause, of which about `most` are kept, on however many replicas. Each id hashes to a
 * bucket that drops its oldest entry, so a flood can neither fill the store nor keep later records out.
 */
export class BoundedRecords<T> {
  private readonly buckets: SealedRecords<Entry<T>[]>;
  private readonly count: number;

  constructor(storage: Storage, kind: string, most: number) {
    this.buckets = new SealedRecords(storage, kind);
    this.count = Math.ceil(most / PER_BUCKET);
  }

  async get(id: string): Promise<T | undefined> {
    const entries = await this.buckets.get(this.bucketOf(id));
    return entries?.find((entry) => entry.id === id && entry.expires > Date.now())?.value;
  }

  async set(id: string, value: T, expires: number): Promise<void> {
    const bucket = this.bucketOf(id);
    const latest = Math.max(expires, ...((await this.buckets.get(bucket)) ?? []).map((entry) => entry.expires));
    const add = (entries: Entry<T>[] = []): Entry<T>[] =>
      [...without(id, entries), { id, value, expires }].slice(-PER_BUCKET);
    await this.buckets.update(bucket, add, latest);
  }

  async delete(id: string): Promise<void> {
    await this.buckets.update(this.bucketOf(id), (entries) => entries && without(id, entries));
  }

  private bucketOf(id: string): string {
    return String(hash("sha256", id, "buffer").readUInt32BE() % this.count);
  }
}

function without<T>(id: string, entries: Entry<T>[]): Entry<T>[] {
  return entries.filter((entry) => entry.id !== id && entry.expires > Date.now());
}
