import { escape as percentEncode } from "node:querystring";
import { isPath, passwordsOf } from "../config/passwords.ts";
import type { ServerConfig } from "../config/types.ts";
import { REDACTED } from "./secrets.ts";

export type Scrub = (text: string) => string;

/** A word, a camel-case name or a number, or such as `v2` and `4o`. */
const WORD =
  /^(?:\d{0,2}(?:\p{Ll}{1,16}|\p{Lu}{1,16}|\p{Lo}+|\p{Ll}{0,16}(?:\p{Lu}\p{Ll}{2,16}){1,4})\d{0,2}|\d{0,12})$/u;

/** A log can blank out every value of `env`. A result cannot: `production` and `/srv/data` belong in it. */
function isCredential(value: string, passwords: readonly string[]): boolean {
  if (isPath(value)) return false;
  if (!value.split(/[^\p{L}\p{N}]+/u).every((piece) => WORD.test(piece))) return true;
  const introduced = passwords.some((text) => text === value || text.endsWith(` ${value}`));
  return introduced && !WORD.test(value.replace(/\d$/, "#"));
}

/** Replaces the credentials that the config gives these servers, also as they look inside JSON text or a URL. */
export function credentialScrubber(servers: readonly ServerConfig[]): Scrub {
  const values = servers.flatMap(({ launch, secrets }) => {
    const passwords = passwordsOf(launch);
    return secrets.filter((value) => isCredential(value, passwords));
  });
  const spellings = values.flatMap((value) => [value, JSON.stringify(value).slice(1, -1), percentEncode(value)]);
  const longestFirst = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  return (text) => longestFirst.reduce((rest, value) => rest.replaceAll(value, REDACTED), text);
}
