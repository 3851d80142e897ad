import { hash } from "node:crypto";
import type { Keyring } from "../keyring.ts";
import type { RecordStore } from "./store.ts";

const PURPOSE = "records";
/** Marks a sealed value, and gives its format's version. */
const PREFIX = "sealed1.";
const READS_AT_ONCE = 32;

/** Where records are kept, and what seals them. */
export interface Storage {
  readonly records: RecordStore;
  keyring(): Promise<Keyring>;
}

interface Content<T> {
  id: string;
  value: T;
  expires?: number | undefined;
}

/**
 * JSON values of one kind, encrypted and bound to their ids, which are stored only as hashes. One that no secret opens
 * counts as absent. `expires` is in milliseconds since 1970.
 */
export class SealedRecords<T> {
  private readonly storage: Storage;
  private readonly kind: string;

  constructor(storage: Storage, kind: string) {
    this.storage = storage;
    this.kind = kind;
  }

  async get(id: string): Promise<T | undefined> {
    return (await read<T>(this.storage, this.kind, nameOf(id))).content?.value;
  }

  async set(id: string, value: T, expires?: number): Promise<void> {
    const name = nameOf(id);
    await this.storage.records.set(
      this.kind,
      name,
      await sealed(this.storage, this.kind, name, { id, value, expires }),
      expires,
    );
  }

  /**
   * Changes a record atomically: `change` runs again if another writer came between, and returns nothing to leave it.
   * It keeps its expiry unless given one. Resolves to the value that was replaced or left.
   */
  async update(id: string, change: (value: T | undefined) => T | undefined, expires?: number): Promise<T | undefined> {
    const { storage, kind } = this;
    const name = nameOf(id);
    for (;;) {
      const { stored, content } = await read<T>(storage, kind, name);
      const value = change(content?.value);
      if (value === undefined) return content?.value;
      const next = { id, value, expires: expires ?? content?.expires };
      if (await storage.records.swap(kind, name, stored, await sealed(storage, kind, name, next), next.expires))
        return content?.value;
    }
  }

  delete(id: string): Promise<void> {
    return this.storage.records.delete(this.kind, nameOf(id));
  }

  /** For work that cannot be repeated, such as spending a refresh token. */
  locked<R>(id: string, work: () => Promise<R>): Promise<R> {
    return this.storage.records.locked(this.kind, nameOf(id), work);
  }

  /** Reads every record, so it is not for a call's path. */
  async *entries(): AsyncIterable<[id: string, value: T]> {
    const { storage, kind } = this;
    const names = [...new Set(await Array.fromAsync(storage.records.names(kind), ([, name]) => name))];
    for (let at = 0; at < names.length; at += READS_AT_ONCE) {
      const reads = names.slice(at, at + READS_AT_ONCE).map((name) => read<T>(storage, kind, name));
      for (const { content } of await Promise.all(reads)) if (content) yield [content.id, content.value];
    }
  }
}

/** Seals again, with the first secret, what another one sealed. Resolves to how many records that was. */
export async function resealAll(storage: Storage, signal: AbortSignal): Promise<number> {
  let count = 0;
  if (!(await storage.keyring()).isRotating) return count;
  for await (const [kind, name] of storage.records.names()) {
    signal.throwIfAborted();
    const { stored, content, isCurrent } = await read(storage, kind, name);
    if (!content || isCurrent) continue;
    // If another writer came between, it has sealed the record itself.
    await storage.records.swap(kind, name, stored, await sealed(storage, kind, name, content), content.expires);
    count++;
  }
  return count;
}

function nameOf(id: string): string {
  return hash("sha256", id);
}

async function read<T>(
  { records, keyring }: Storage,
  kind: string,
  name: string,
): Promise<{ stored?: string | undefined; content?: Content<T>; isCurrent?: boolean }> {
  const stored = await records.get(kind, name);
  const opened =
    stored?.startsWith(PREFIX) && (await keyring()).open(PURPOSE, `${kind}/${name}`, stored.slice(PREFIX.length));
  return opened ? { stored, content: JSON.parse(opened.text), isCurrent: opened.isCurrent } : { stored };
}

async function sealed({ keyring }: Storage, kind: string, name: string, content: Content<unknown>): Promise<string> {
  return PREFIX + (await keyring()).seal(PURPOSE, `${kind}/${name}`, JSON.stringify(content));
}
