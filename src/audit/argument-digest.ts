// A keyed digest of a call's arguments, which is the same whatever their spacing, escapes and key order.
// It is SHA-256 of the key and then the text, cut to 128 bits. The cut rules out length extension, which is all that
// an HMAC's second pass would add here.

import { hash } from "node:crypto";
import type { Json } from "../json/json.ts";
import { checksum, SLICE_BYTES, type Sliced, SMALL_BYTES, soon } from "../json/pieces.ts";
import type { Keyring } from "../state/keyring.ts";
import { SortedText } from "./sorted-text.ts";

const DIGITS = 32;
/** A hash costs about as much as this many bytes of text. */
const HASH_BYTES = 256;

export class DigestKey {
  /** Begins each digest, so that a missing key can be told from other arguments. */
  readonly id: string;
  private readonly key: string;
  private readonly memberPrefix: Buffer;

  /** One for each of the keyring's secrets, the current one first. */
  static allOf(keyring: Keyring): DigestKey[] {
    return keyring.keys("audit arguments").map((key) => new DigestKey(key.toString("base64url")));
  }

  private constructor(key: string) {
    this.key = key;
    this.memberPrefix = Buffer.from(`${key}member`);
    this.id = `${hash("sha256", `${key}key id`).slice(0, 8)}.`;
  }

  /** A promise only for arguments that would hold up other calls. */
  digest(value: Json): string | Promise<string> {
    if (value.size > SMALL_BYTES) return soon(this.inSlices(value));
    return this.id + hash("sha256", this.key + value.canonical).slice(0, DIGITS);
  }

  private *inSlices(value: Json): Sliced<string> {
    const text = yield* new SortedText(Buffer.from(this.key), value).read((members) => this.sumOf(members));
    return this.id + (yield* sha256(text)).slice(0, DIGITS);
  }

  /** The sum of the members' keyed hashes is the same in any order. */
  private *sumOf(members: Iterable<Buffer>): Sliced<string> {
    let sum = 0n;
    let work = 0;
    for (const member of members) {
      sum += BigInt(`0x${yield* sha256(Buffer.concat([this.memberPrefix, member]))}`);
      work += member.length + HASH_BYTES;
      if (work < SLICE_BYTES) continue;
      work = 0;
      yield;
    }
    return sum.toString(16);
  }
}

function* sha256(bytes: Buffer): Sliced<string> {
  if (bytes.length <= SLICE_BYTES) return hash("sha256", bytes);
  return Buffer.from(yield* checksum([bytes]), "base64url").toString("hex");
}
