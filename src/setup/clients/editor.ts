/** Moves one entry at a time, as text, and leaves every other character alone. */
export interface Editor {
  render(keys: string[], value: object, text: string): string;
  /** The text without the entry, and the entry. */
  cut(text: string, keys: string[]): { rest: string; piece: string };
  paste(text: string, keys: string[], piece: string): string;
  insert(text: string, insertion: Insertion): string;
  /** Takes back an insertion, unless the item has gone or been changed. */
  withdraw(text: string, insertion: Insertion): string;
}

/** One more item in the list at `keys`, or with a `key`, in the mapping there. */
export interface Insertion {
  keys: string[];
  key?: string | undefined;
  item: unknown;
  /** The item or key that it follows. By default, the last. */
  after?: unknown;
}

export const lineEnding = (text: string): string => /\r\n|\r|\n/.exec(text)?.[0] ?? "\n";
