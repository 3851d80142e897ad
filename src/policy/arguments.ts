import type { Json } from "../json/json.ts";
import { foldCase } from "../json/strings.ts";
import type { ArgumentLimits } from "./growth.ts";
import { countValues, keyTooLong, MAX_KEY_BYTES } from "./value-count.ts";

/** Turns arguments into the values that one condition sees. Its errors go to the audit log, so they quote nothing given. */
export class ArgumentReader {
  private readonly spellings: ReadonlyMap<string, string>;
  /** Whatever the condition might use as a key. */
  private readonly words: ReadonlySet<string>;
  private readonly limits: ArgumentLimits;

  constructor(words: ReadonlySet<string>, limits: ArgumentLimits) {
    this.words = words;
    this.limits = limits;
    this.spellings = new Map([...words].map((word) => [foldCase(word), word]));
  }

  read(members: readonly Json[]): Map<string, unknown> {
    const { bytes, values } = this.limits;
    if (members.reduce((sum, { size, key }) => sum + size + key.length, 0) > bytes) {
      throw new Error(`the arguments that it compares or splits are over ${bytes} bytes`);
    }
    // Counted first, so that nothing is built for a call that is refused.
    let left = values;
    for (const member of members) {
      if (member.key.length > MAX_KEY_BYTES) throw keyTooLong();
      left -= countValues(member, left);
      if (left < 0) throw new Error(`the arguments that it reads hold over ${values} values`);
    }
    return this.toMap(members.map((member) => [member.key, member.string ?? member.number ?? member.parse()]));
  }

  /** A server that matches keys ignoring case would read "Path" as the "path" that the rule did not see. */
  private toMap(entries: readonly [string, unknown][]): Map<string, unknown> {
    const map = new Map<string, unknown>();
    const seen = entries.length > 1 ? new Set<string>() : undefined;
    for (const [key, value] of entries) {
      const folded = foldCase(key);
      const word = this.words.has(key) ? undefined : this.spellings.get(folded);
      if (word !== undefined) throw new Error(`a key differs from "${word}" only in letter case`);
      if (seen && seen.size === seen.add(folded).size) throw new Error("two keys differ only in letter case");
      map.set(key, this.toValue(value));
    }
    return map;
  }

  private toValue(value: unknown): unknown {
    if (typeof value !== "object" || value === null) return value;
    return Array.isArray(value) ? value.map((item) => this.toValue(item)) : this.toMap(Object.entries(value));
  }
}
