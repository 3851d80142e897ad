/** Turns texts into vectors, in their order. */
export interface Embedder {
  /** How many texts it is given at once while indexing. A query may have to wait for one such batch. */
  readonly batchSize: number;
  embed(texts: readonly string[]): Promise<ArrayLike<number>[]>;
  close(): void;
}
