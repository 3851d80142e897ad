/** A map that keeps only the entries that were set most recently. */
export class RecentMap<Value> extends Map<string, Value> {
  private readonly most: number;

  constructor(most: number) {
    super();
    this.most = most;
  }

  override set(key: string, value: Value): this {
    this.delete(key);
    super.set(key, value);
    // Finding the oldest steps over every deleted entry, so a large map drops several at a time.
    if (this.size > this.most) for (const oldest of this.keys().take(1 + (this.most >> 10))) this.delete(oldest);
    return this;
  }
}
