import { createHmac, timingSafeEqual } from "node:crypto";

/** An HMAC-SHA256 under each key, as base64url. */
export function macsOf(keys: readonly (Buffer | string)[], text: string): string[] {
  return keys.map((key) => createHmac("sha256", key).update(text).digest("base64url"));
}

export function anyMacMatches(given: readonly string[], expected: readonly string[]): boolean {
  const wanted = expected.map((mac) => Buffer.from(mac));
  return given.some((mac) => {
    const bytes = Buffer.from(mac);
    return wanted.some((each) => each.length === bytes.length && timingSafeEqual(each, bytes));
  });
}
