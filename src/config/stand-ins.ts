// For `check --no-secrets`: values that take the place of missing variables, files and secrets.
import { hash } from "node:crypto";

/** One of each form that a setting may want. */
const WHOLE_VALUES = [
  "https://stand-in.invalid/mcp",
  "https://stand-in.invalid",
  "redis://stand-in.invalid",
  "user:stand-in",
  "1",
  "1s",
  "1MiB",
  "false",
  "2999-01-01",
];

/** It suits a key, a secret, a hash and a name, and differs for each reference. */
export function standInFor(reference: string): string {
  return hash("sha256", reference);
}

/** What to try as a setting's whole value, once `failures` values have been refused. Nothing if none is left. */
export function wholeStandIn(failures: number): string | undefined {
  return WHOLE_VALUES[failures - 1];
}
