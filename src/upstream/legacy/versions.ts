import type { Json } from "../../json/json.ts";
import { excerptOf, prefixOf } from "../../json/prefix.ts";
import { MODERN_VERSION } from "../../protocol/eras.ts";
import type { Outcome } from "../../protocol/outcome.ts";

const READ_BYTES = 4096;
/** A date, unless it is part of a timestamp. */
const VERSION = /(?<!\d)20\d\d-\d\d-\d\d(?![\dT]| \d\d:)/g;

/** The legacy revisions that a refusal names, in its data or in its words, newest first. */
export function versionsNamedIn(refusal: Outcome): string[] {
  if (refusal.kind !== "error" && !(refusal.kind === "failed" && refusal.error.details.status)) return [];
  const text = refusal.kind === "error" ? prefixOf(refusal.error, READ_BYTES).text : refusal.error.message;
  return [...new Set(text.match(VERSION))]
    .filter((version) => version < MODERN_VERSION)
    .sort()
    .reverse();
}

/**
 * The revision to name in later requests. One that we do not know is taken at its word, since revisions have differed
 * little in what a client must do. A modern one would have our legacy requests refused.
 */
export function agreedVersion(answered: Json | undefined, asked: string): string {
  const version = excerptOf(answered, 40) ?? "";
  return /^[\w.-]+$/.test(version) && version !== MODERN_VERSION ? version : asked;
}
