import { isUtf8 } from "node:buffer";
import type { Json } from "../json/json.ts";
import type { HttpHeaders } from "./call.ts";
import { MODERN_VERSION } from "./eras.ts";

/** An argument that a tool's schema mirrors into an HTTP header, by `x-mcp-header`. */
export interface MirroredArgument {
  header: string;
  path: readonly string[];
}

const NAMED_BY: Readonly<Record<string, string>> = {
  "tools/call": "name",
  "prompts/get": "name",
  "resources/read": "uri",
  "tasks/get": "taskId",
  "tasks/update": "taskId",
  "tasks/cancel": "taskId",
  "events/poll": "name",
  "events/stream": "name",
  "events/subscribe": "name",
  "events/unsubscribe": "name",
};

/** The member of `params` that `Mcp-Name` mirrors for this method. */
export function nameMember(method: string): string | undefined {
  return Object.hasOwn(NAMED_BY, method) ? NAMED_BY[method] : undefined;
}

/** The SDKs test the two markers apart, so for them `=?base64?=`, where they overlap, is encoded too. */
const ENCODED = /^=\?base64(?:\?(.*))?\?=$/s;
const PLAIN = /^[\x21-\x7e](?:[\t\x20-\x7e]*[\x21-\x7e])?$/;

export function encodeHeader(value: string): string {
  return PLAIN.test(value) && !ENCODED.test(value) ? value : `=?base64?${Buffer.from(value).toString("base64")}?=`;
}

/** `undefined` for a value that is missing or malformed. */
export function decodeHeader(value: string | string[] | undefined): string | undefined {
  if (typeof value !== "string") return undefined;
  const match = ENCODED.exec(value);
  if (!match) return value === "" || PLAIN.test(value) ? value : undefined;
  const encoded = match[1] ?? "";
  const bytes = Buffer.from(encoded, "base64");
  return bytes.toString("base64") === encoded && isUtf8(bytes) ? bytes.toString() : undefined;
}

/** The value to mirror, if the call has one. */
export function mirroredValue(args: Json | undefined, { path }: MirroredArgument): Json | undefined {
  const value = path.reduce((within, key) => within?.get(key), args);
  return value && !value.isNull && !value.isObject && !value.isArray ? value : undefined;
}

const ANNOTATION = "x-mcp-header";
const TOKEN = /^[!#$%&'*+.^_`|~0-9A-Za-z-]+$/;
const SCALAR_TYPES = ["string", "integer", "boolean"];
/** Keywords whose values are data, in which the annotation's name means nothing. */
const DATA_KEYWORDS = ["const", "default", "enum", "examples"];
/** Keywords whose members are schemas under names of the author's choosing, which may be those of keywords. */
const SCHEMA_MAPS = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
/** The annotation's name, or the start of an escape for one of its characters. */
const SPELLINGS = [ANNOTATION, "\\u002", "\\u006", "\\u007"];

/** Reads a tool's input schema. Throws if an annotation breaks the rules, which makes the whole tool invalid. */
export function mirroredArguments(schema: Json | undefined): MirroredArgument[] {
  const found = new Map<string, MirroredArgument>();
  const visit = (node: Json, path: string[] | undefined): void => {
    if (!mayBeAnnotated(node)) return;
    for (const item of node.items) visit(item, undefined);
    for (const member of node.members) {
      if (member.key === ANNOTATION) {
        const argument = annotated(node, member.string, path);
        if (found.has(argument.header)) throw new Error(`${ANNOTATION} "${member.string}" is used twice`);
        found.set(argument.header, argument);
      } else if (SCHEMA_MAPS.includes(member.key) && member.isObject) {
        const reached = member.key === "properties" ? path : undefined;
        if (mayBeAnnotated(member)) for (const each of member.members) visit(each, reached && [...reached, each.key]);
      } else if (!DATA_KEYWORDS.includes(member.key)) visit(member, undefined);
    }
  };
  if (schema) visit(schema, []);
  return [...found.values()];
}

/** Spares nearly every schema, and most parts of the others, from being taken apart. */
function mayBeAnnotated({ bytes, start, end, size }: Json): boolean {
  if (size < ANNOTATION.length) return false;
  const text = bytes.subarray(start, end);
  return SPELLINGS.some((spelling) => text.includes(spelling));
}

function annotated(property: Json, name: string | undefined, path: string[] | undefined): MirroredArgument {
  if (!path?.length) throw new Error(`${ANNOTATION} is not on a property reached through "properties" alone`);
  if (!name || !TOKEN.test(name)) throw new Error(`${ANNOTATION} is not a valid header name`);
  const type = property.get("type");
  const types = (type?.isArray ? type.items : [type]).map((each) => each?.string).filter((each) => each !== "null");
  if (types.length === 0 || !types.every((each) => SCALAR_TYPES.includes(each ?? ""))) {
    throw new Error(`${ANNOTATION} is on a property that is not a string, an integer or a boolean`);
  }
  return { header: `mcp-param-${name.toLowerCase()}`, path };
}

export function hasModernHeaders(headers: HttpHeaders | undefined): boolean {
  return headers?.["mcp-protocol-version"] === MODERN_VERSION;
}
