import { canonicalText } from "./canonical.ts";
import { JsonError } from "./error.ts";
import type { KeyTable } from "./key-table.ts";
import { NOTED_WIDTH, Scanner, type ScanRules } from "./scanner.ts";
import { decodeString } from "./strings.ts";
import { endOfString, endOfValue, nextToken } from "./walk.ts";

/** For text that the gateway wrote, or has checked before. */
export const TRUSTED: ScanRules = { nesting: Number.POSITIVE_INFINITY, uniqueKeys: false };
const ON_DEMAND: ScanRules = { ...TRUSTED, isShallow: true };
const NONE: readonly Json[] = [];
/** An object for each member takes some fifty times the bytes of a small one. */
const MAX_MEMBERS = 100_000;
/** What `get` has found in each wide object. */
const found = new WeakMap<KeyTable, Map<number, Json>>();

/** A JSON value that is still the bytes it came as. Relaying it changes nothing: no key is lost, no number rounded. */
export class Json {
  /** The members or items that the scanner has noted so far. */
  noted: Json[] | undefined = undefined;
  /** Where the keys of a wide object lie. */
  keys: KeyTable | undefined = undefined;
  readonly bytes: Buffer;
  start: number;
  end: number;
  /** For a member of an object: its decoded key, and where that key begins. */
  readonly key: string;
  readonly keyStart: number;

  private constructor(bytes: Buffer, start: number, end: number, key = "", keyStart = start) {
    this.bytes = bytes;
    this.start = start;
    this.end = end;
    this.key = key;
    this.keyStart = keyStart;
  }

  /** Checks a frame. Throws a `JsonError` that names the cause. */
  static scan(bytes: Buffer, rules: ScanRules = TRUSTED): Json {
    const root = new Json(bytes, 0, bytes.length);
    new Scanner(root, rules).advance();
    return root;
  }

  /** Wraps compact JSON text of the gateway's own making. */
  static trusted(bytes: Buffer, key = ""): Json {
    return new Json(bytes, 0, bytes.length, key);
  }

  static of(value: unknown): Json {
    return Json.trusted(Buffer.from(JSON.stringify(value)));
  }

  child(key: string, keyStart: number, start: number): Json {
    return new Json(this.bytes, start, start, key, keyStart);
  }

  /** A copy that does not keep the whole frame in memory. */
  detach(): Json {
    const own = Buffer.allocUnsafeSlow(this.size);
    this.bytes.copy(own, 0, this.start, this.end);
    return Json.trusted(own);
  }

  /** This value where a copy of its text begins at `start` of other bytes. */
  movedTo(bytes: Buffer, key: string, keyStart: number, start: number): Json {
    const moved = new Json(bytes, start, start + this.size, key, keyStart);
    const by = start - this.start;
    // The notes on a wide value would cost more to move than most readers ask of it.
    if (this.noted && this.noted.length <= NOTED_WIDTH) {
      moved.noted = this.noted.map((child) => child.movedTo(bytes, child.key, child.keyStart + by, child.start + by));
    }
    return moved;
  }

  get size(): number {
    return this.end - this.start;
  }

  get isObject(): boolean {
    return this.bytes[this.start] === 0x7b;
  }

  get isArray(): boolean {
    return this.bytes[this.start] === 0x5b;
  }

  get isString(): boolean {
    return this.bytes[this.start] === 0x22;
  }

  get isNumber(): boolean {
    const first = this.bytes[this.start] as number;
    return first === 0x2d || (first ^ 0x30) < 10;
  }

  get isTrue(): boolean {
    return this.bytes[this.start] === 0x74;
  }

  get isNull(): boolean {
    return this.bytes[this.start] === 0x6e;
  }

  get string(): string | undefined {
    return this.isString ? decodeString(this.bytes, this.start, this.end) : undefined;
  }

  get number(): number | undefined {
    if (!this.isNumber) return undefined;
    // Every reply carries a small whole number as its id; reading it in place saves a string.
    let whole = 0;
    for (let at = this.start; at < this.end; at++) {
      const digit = (this.bytes[at] as number) ^ 0x30;
      if (digit > 9 || whole > 1e14) return Number(this.text);
      whole = whole * 10 + digit;
    }
    return whole;
  }

  /** The JSON text itself. */
  get text(): string {
    return this.bytes.toString("utf8", this.start, this.end);
  }

  /** Text that is the same for equal values, whatever their key order, spacing and escapes. Numbers keep their digits. */
  get canonical(): string {
    return canonicalText(this.bytes, this.start);
  }

  /** An object's members, in order; none for any other value. Throws a `JsonError` if there are very many. */
  get members(): readonly Json[] {
    return this.isObject ? this.children() : NONE;
  }

  /** An array's items; none for any other value. Throws a `JsonError` if there are very many. */
  get items(): readonly Json[] {
    return this.isArray ? this.children() : NONE;
  }

  /** The members or items one at a time, however many there are. None is kept. */
  *each(): Generator<Json, void> {
    if (this.noted) return yield* this.noted;
    if (!this.isObject && !this.isArray) return;
    for (let at = nextToken(this.bytes, this.start + 1); at < this.end - 1;) {
      const child = this.childAt(at);
      yield child;
      at = nextToken(this.bytes, child.end);
    }
  }

  /** Whether it is an object with too many members to note each. */
  get isWide(): boolean {
    if (this.isObject) this.scanOnce();
    return this.keys !== undefined;
  }

  /** How many members an object has. */
  get width(): number {
    return this.isWide ? (this.keys as KeyTable).count : this.members.length;
  }

  /** The member with this key: the last one, as `JSON.parse` would have it. */
  get(key: string): Json | undefined {
    if (!this.isObject) return undefined;
    this.scanOnce();
    if (this.keys !== undefined) return this.lookUp(this.keys, key);
    const members = this.noted as Json[];
    for (let index = members.length - 1; index >= 0; index--) if (members[index]?.key === key) return members[index];
    return undefined;
  }

  /** False if no string or key in it can hold this ASCII word, however that is escaped. */
  mayHold(word: string): boolean {
    const bytes = this.bytes.subarray(this.start, this.end);
    return bytes.includes(word) || bytes.includes("\\u00");
  }

  /** For a reader that will visit all of it. */
  noteDeeply(): this {
    new Scanner(this, { ...TRUSTED, notesDeeply: true }).advance();
    return this;
  }

  parse(): unknown {
    return JSON.parse(this.text);
  }

  private scanOnce(): void {
    if (this.noted === undefined && this.keys === undefined) new Scanner(this, ON_DEMAND).advance();
  }

  private children(): readonly Json[] {
    this.scanOnce();
    if (this.noted) return this.noted;
    const children = [...this.each().take(MAX_MEMBERS + 1)];
    if (children.length > MAX_MEMBERS) {
      throw new JsonError("rule", `An object or array that must be read has more than ${MAX_MEMBERS} members.`);
    }
    this.noted = children;
    return children;
  }

  private lookUp(keys: KeyTable, key: string): Json | undefined {
    const at = keys.find(key);
    if (at === undefined) return undefined;
    return found.getOrInsert(keys, new Map()).getOrInsertComputed(at, () => this.childAt(at));
  }

  /** The item, or the member with its key, that begins here. */
  private childAt(at: number): Json {
    const { bytes, isObject } = this;
    const afterKey = isObject ? endOfString(bytes, at) : at;
    const start = nextToken(bytes, afterKey);
    return new Json(bytes, start, endOfValue(bytes, start), isObject ? decodeString(bytes, at, afterKey) : "", at);
  }
}

export const EMPTY_OBJECT: Json = Json.of({});
