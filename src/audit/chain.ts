import { createHmac, createSecretKey, hash } from "node:crypto";

/** What the first record of a series chains from. */
export const GENESIS = "0".repeat(64);

export const KEYED = "hmac-sha256";

/** Turns text into 64 hex digits. */
export type Digest = (text: string) => string;

const sha256: Digest = (text) => hash("sha256", text, "hex");

const SEAL_LENGTH = ',"hash":""}'.length + GENESIS.length;

export interface Hashing {
  algorithm: string;
  /** Distinguishes a wrong key from an edited file, without revealing the key. */
  keyId?: string;
  digest: Digest;
}

/** `audit.hmacKey`. The first of a list keys what is written, and any may have keyed what is checked. */
export type HmacKeys = string | readonly string[];

export function hashingsFor(hmacKeys: HmacKeys | undefined): [Hashing, ...Hashing[]] {
  const [first, ...older] = [hmacKeys].flat();
  return [hashingFor(first), ...older.map(hashingFor)];
}

export function hashingFor(hmacKey: string | undefined): Hashing {
  if (hmacKey === undefined) return { algorithm: "sha256", digest: sha256 };
  const key = createSecretKey(hmacKey, "utf8");
  const digest: Digest = (text) => createHmac("sha256", key).update(text).digest("hex");
  return { algorithm: KEYED, keyId: digest("key id").slice(0, 16), digest };
}

/** Whether the line ends as a finished one does, whether or not its hash is right. */
export function isSealed(line: string): boolean {
  return /^,"hash":"[\da-f]{64}"\}$/.test(line.slice(-SEAL_LENGTH));
}

/**
 * Seals lines and checks them. A line is a body (a JSON object without its closing brace) and then a last member,
 * `hash`: the digest of the previous hash followed by the body. It covers the text as written, so checking needs no
 * canonical form of JSON.
 */
export class Chain {
  /** The hash of the latest line. */
  head: string;
  readonly #digest: Digest;

  constructor(head: string = GENESIS, digest: Digest = sha256) {
    this.head = head;
    this.#digest = digest;
  }

  /** Returns the finished line, without a line break, and moves on to it. */
  seal(body: string): string {
    const text = this.head + body;
    this.head = this.#digest(text);
    // Hashing has joined the body's many pieces in `text`. A slice of that saves joining them again for the write.
    return `${text.slice(GENESIS.length)},"hash":"${this.head}"}`;
  }

  /** Whether `line` is the next in the chain. Moves on only if it is. */
  check(line: string): boolean {
    const head = this.#digest(this.head + line.slice(0, -SEAL_LENGTH));
    if (line.slice(-SEAL_LENGTH) !== `,"hash":"${head}"}`) return false;
    this.head = head;
    return true;
  }
}
