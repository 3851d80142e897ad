// What `audit.arguments` lets into the log, beyond the names of arguments.

import type { AuditConfig } from "../config/schema/audit.ts";
import type { ServerConfig } from "../config/types.ts";
import type { Json } from "../json/json.ts";
import { prefixOf } from "../json/prefix.ts";
import { credentialFinder } from "../secrets/credentials.ts";
import { findFormats } from "../secrets/formats.ts";
import { findLabelled } from "../secrets/labelled.ts";
import { labelOf } from "../secrets/labels.ts";
import { MASK, maskNamed, maskParameters, maskUri } from "../secrets/mask.ts";
import { isSecretName, isTokenCount } from "../secrets/names.ts";
import { type Finder, type Scrub, scrubber } from "../secrets/spans.ts";
import { isSecretValue } from "../secrets/values.ts";
import { bounded, type Disclosure, MAX_ARGUMENTS, MAX_TEXT } from "./records.ts";

const MAX_VALUE = 8 * 1024;
const MAX_VALUES = 32 * 1024;
const MAX_MASKED = 6 * MAX_VALUE;
const maskLabelled = scrubber([findLabelled], MASK);

/** Nothing for `keys`, which is what a record holds anyway. `finders` are what `redacted` masks besides secrets. */
export function compileDisclosure(
  mode: AuditConfig["arguments"],
  servers: readonly ServerConfig[],
  finders: readonly Finder[] = [],
): Disclosure | undefined {
  if (mode === "keys") return undefined;
  if (mode === "full") return { values: (all) => values(all, exact), uri: (uri) => bounded(uri, MAX_VALUE) };
  if (mode === "redacted") {
    const scrub = scrubber([credentialFinder(servers), findFormats, ...finders]);
    const name: Scrub = (key) => scrub(bounded(key, MAX_VALUE));
    return {
      name,
      values: (all) => values(all, (value, room) => redactedStart(value, room, scrub), name),
      uri: (uri) => bounded(maskLabelled(maskParameters(scrub(uri))), MAX_VALUE),
    };
  }
  const names = new Set(mode);
  const isListed = ({ key }: Json): boolean => names.has(key);
  return {
    values: (all) => values(all.filter(isListed), exact),
    uri: (uri) => (names.has("uri") ? bounded(uri, MAX_VALUE) : maskUri(uri, MAX_TEXT, names)),
  };
}

/** Gives a value's JSON text. It may stop early once the text is longer than `room`. */
type Render = (value: Json, room: number) => string;

function values(members: readonly Json[], render: Render, scrubName?: Scrub): string {
  const shown: string[] = [];
  const cut: string[] = [];
  let left = MAX_VALUES;
  for (const member of members.slice(0, MAX_ARGUMENTS)) {
    const name = JSON.stringify(bounded(scrubName?.(member.key) ?? member.key));
    const room = Math.min(left, MAX_VALUE);
    const text = render(member, room);
    left -= Math.min(text.length, room);
    if (text.length > room) cut.push(`${name}:${member.size}`);
    shown.push(`${name}:${text.length > room ? JSON.stringify(bounded(text, room)) : text}`);
  }
  return `${shown.length > 0 ? `,"values":{${shown}}` : ""}${cut.length > 0 ? `,"cut":{${cut}}` : ""}`;
}

/** In JSON a line break can only be spacing. No character takes more than three bytes for each of its code units. */
function exact({ bytes, start, end }: Json, room: number): string {
  return bytes.toString("utf8", start, Math.min(end, start + 3 * (room + 1))).replace(/[\r\n]/g, " ");
}

/** Reads far enough past `room` to know a secret that begins within it. A value that is read only in part is always cut. */
function redactedStart(value: Json, room: number, scrub: Scrub): string {
  const start = prefixOf(value, room === 0 ? MAX_TEXT : MAX_MASKED);
  // It is read to the bottom, and a scan at each level would cost its depth times its size.
  const text = redacted(start.noteDeeply(), room, scrub, start !== value);
  if (start === value || text.length > room) return text;
  // So much was masked that the end of what was read shows, where half of a secret may not look like one.
  return text.slice(0, -MAX_TEXT).padEnd(room + 1);
}

/** In a value that `isCut`, the name that makes a `value` a secret may lie beyond the cut. */
function redacted(value: Json, room: number, scrub: Scrub, isCut: boolean): string {
  const key = bounded(value.key, MAX_VALUE);
  if (isSecretName(key) && !isTokenCount(key, exact(value, 16))) return `"${MASK}"`;
  const { string, isObject } = value;
  if (string !== undefined) {
    const label = labelOf(value.key);
    if (label && isSecretValue(label, string)) return `"${MASK}"`;
    // Masking comes before cutting: half of a secret may no longer look like one.
    const clean = maskNamed(maskLabelled(scrub(string)), room);
    return clean === string ? exact(value, room) : JSON.stringify(clean.slice(0, room));
  }
  if (value.isNumber && scrub(value.text) !== value.text) return JSON.stringify(scrub(value.text));
  if (!isObject && !value.isArray) return exact(value, room);
  // Headers and environment variables often come as a list of { name, value }.
  const secretPair = isCut || isSecretName((value.get("name") ?? value.get("key"))?.string ?? "");
  let text = isObject ? "{" : "[";
  for (const child of value.each()) {
    if (text.length > room) return text;
    if (text.length > 1) text += ",";
    if (isObject) text += `${JSON.stringify(scrub(child.key))}:`;
    text +=
      secretPair && child.key === "value"
        ? `"${MASK}"`
        : redacted(child, Math.max(0, room - text.length), scrub, isCut);
  }
  return text + (isObject ? "}" : "]");
}
