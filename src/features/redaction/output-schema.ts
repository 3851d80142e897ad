// Clients check structured content against the listed schema, so that must allow for what redaction puts there.
import type { Json } from "../../json/json.ts";
import { arrayOf, type Fragment, objectOf } from "../../json/splice.ts";
import { labelOf } from "../../secrets/labels.ts";
import { isValueKey } from "../../secrets/members.ts";

const REDACTED_STRING = String.raw`{"type":"string","pattern":"\\[REDACTED\\]"}`;
const DEEPEST = 32;
const STRING_RULES = ["pattern", "format", "minLength", "maxLength"];
const SCHEMA_MAPS = new Set(["properties", "patternProperties", "$defs", "definitions"]);
const SUBSCHEMAS = new Set(["items", "prefixItems", "additionalProperties", "anyOf", "allOf", "oneOf"]);

/** `mayBeHidden` says that the value's name could be a secret's, so that even a number may become a string. */
function couldRefuse(schema: Json, mayBeHidden: boolean): boolean {
  if (!schema.isObject || schema.get("properties") || schema.get("items")) return false;
  if (STRING_RULES.some((rule) => schema.get(rule)) || schema.get("oneOf")?.each().some(hasStringRule)) return true;
  const type = schema.get("type")?.string;
  if (type === "string") return mayBeHidden && (schema.get("enum") ?? schema.get("const")) !== undefined;
  return mayBeHidden && schema.width > 0 && type !== "boolean" && type !== "object" && type !== "array";
}

const hasStringRule = (schema: Json): boolean => STRING_RULES.some((rule) => schema.get(rule));

function mapChildren(node: Json, change: (child: Json) => Fragment): Fragment {
  const children = [...node.each()];
  const changed = children.map(change);
  if (changed.every((each, at) => each === children[at])) return node;
  return node.isArray ? arrayOf(changed) : objectOf(children.map(({ key }, at) => [key, changed[at] ?? ""]));
}

function widened(schema: Json, mayBeHidden: boolean, depth: number): Fragment {
  if (depth > DEEPEST) return schema;
  if (schema.isArray) return mapChildren(schema, (each) => widened(each, false, depth + 1));
  if (depth > 0 && couldRefuse(schema, mayBeHidden)) return ['{"anyOf":[', schema, ",", REDACTED_STRING, "]}"];
  return mapChildren(schema, (member) => {
    const { key } = member;
    if (SUBSCHEMAS.has(key)) return widened(member, key === "additionalProperties", depth + 1);
    if (!SCHEMA_MAPS.has(key)) return member;
    const isNamed = (name: string): boolean =>
      key === "patternProperties" || labelOf(name) !== undefined || isValueKey(name);
    return mapChildren(member, (each) => widened(each, isNamed(each.key), depth + 1));
  });
}

/** The schema with a redacted string allowed wherever it might refuse one, or `schema` itself if there is no such place. */
export function allowingRedacted(schema: Json): Fragment {
  return widened(schema, false, 0);
}
