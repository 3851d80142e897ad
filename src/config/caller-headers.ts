// `${caller.…}` in a remote server's headers, whose values are known only once a caller is.
import type { Caller } from "../protocol/client.ts";

const REFERENCE = /^caller\.(id|email|groups|claims\.[^\s}]+?)(?::-([\x20-\x7e]*))?$/;
/** Marked as in placeholders.ts, so that `$${caller.id}` and variables' values stay text. */
const PLACEHOLDER = /\uFDD0(caller\.[^\uFDD1]*)\uFDD1/g;

/** What stands for a reference such as `caller.email` in a header. Nothing if it names no member of a caller. */
export function callerPlaceholder(reference: string): string | undefined {
  return REFERENCE.test(reference) ? `\uFDD0${reference}\uFDD1` : undefined;
}

export function withoutPlaceholders(value: string): string {
  return value.replace(PLACEHOLDER, "");
}

/** A header is left out if the caller lacks one of its values, and that has no default. */
export function headersFor(templates: Readonly<Record<string, string>>, caller: Caller): Record<string, string> {
  const filled = Object.entries(templates).flatMap(([name, template]) => {
    let isComplete = true;
    const value = template.replace(PLACEHOLDER, (_, reference: string) => {
      const [, member = "", fallback] = REFERENCE.exec(reference) ?? [];
      const text = textOf(memberOf(caller, member)) ?? fallback;
      isComplete &&= text !== undefined;
      return text ?? "";
    });
    return isComplete ? [[name, value]] : [];
  });
  return Object.fromEntries(filled);
}

function memberOf(caller: Caller, member: string): unknown {
  if (member === "id" || member === "email" || member === "groups") return caller[member];
  const name = member.slice("claims.".length);
  // A claim's own name may hold dots, as a URL does.
  return own(caller.claims, name) ?? name.split(".").reduce(own, caller.claims);
}

function own(object: unknown, key: string): unknown {
  return typeof object === "object" && object !== null && Object.hasOwn(object, key)
    ? Reflect.get(object, key)
    : undefined;
}

/** Percent-encodes what a header cannot carry or would lose, and in a list the comma that separates its items. */
function textOf(value: unknown): string | undefined {
  if (value === undefined || value === null) return undefined;
  if (Array.isArray(value)) return value.flatMap((item) => textOf(item)?.replaceAll(",", "%2C") ?? []).join(",");
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return text.toWellFormed().replace(/[^\x20-\x7e]|%|^ | $/gu, encodeURIComponent);
}
