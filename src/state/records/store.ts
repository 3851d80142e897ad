/**
 * Small records that outlast a restart: files in the state folder for one process, or keys in Redis for replicas.
 * `kind` and `name` are of letters, digits, `_` and `-`. Each method rejects if the store cannot be reached.
 */
export interface RecordStore {
  get(kind: string, name: string): Promise<string | undefined>;
  /** `expires` is in milliseconds since 1970. Without it, the record stays. */
  set(kind: string, name: string, value: string, expires?: number): Promise<void>;
  /** Atomically sets a record whose value is `expected`, or which is absent if that is undefined. Says whether it did. */
  swap(kind: string, name: string, expected: string | undefined, value: string, expires?: number): Promise<boolean>;
  delete(kind: string, name: string): Promise<void>;
  /** Those of one kind, or of all. It is slow, and may repeat a name. */
  names(kind?: string): AsyncIterable<[kind: string, name: string]>;
  /** Runs `work` while no other process does for this record. */
  locked<T>(kind: string, name: string, work: () => Promise<T>): Promise<T>;
}
