// `hasSecret()` in a condition. It is loaded only where a rule uses it, with the detector's many patterns.
import { Optional } from "@marcbachmann/cel-js";
import { Json } from "../json/json.ts";
import type { Servers } from "../secrets/credentials.ts";
import { secretFinders } from "../secrets/detector.ts";
import { redactData } from "../secrets/redact-json.ts";
import { REDACTED, scrubber } from "../secrets/spans.ts";

/** A value has a secret if redaction would change it. `spend` is told how much text that takes to search. */
export function secretTest(servers: Servers): (value: unknown, spend: (characters: number) => void) => boolean {
  const scrub = scrubber(secretFinders(servers));
  return (value, spend) => {
    const text = JSON.stringify(value, (_, each) => plain(each));
    spend(text.length);
    const json = Json.trusted(Buffer.from(text));
    return redactData(json, scrub, REDACTED) !== json;
  };
}

/** JSON would show a map or an optional as empty, and has no bigint. */
function plain(value: unknown): unknown {
  if (value instanceof Optional) return value.hasValue() ? plain(value.value()) : null;
  if (value instanceof Map) return Object.fromEntries(value);
  return typeof value === "bigint" ? Number(value) : value;
}
