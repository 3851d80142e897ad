import { listOf } from "../../../config/openapi.ts";
import { stringifyExactly } from "../../../json/exact-integers.ts";
import { isMapping, type Mapping, mappingOf } from "../../../util/mapping.ts";
import type { ApiDocument } from "./document.ts";

const SUBSCHEMAS = new Set(
  `items prefixItems additionalProperties unevaluatedProperties unevaluatedItems propertyNames contains
  allOf anyOf oneOf not if then else`.split(/\s+/),
);
const SCHEMA_MAPS = new Set(["properties", "patternProperties", "dependentSchemas"]);
const PLAIN = new Set(
  `type title description default enum const format pattern minimum maximum exclusiveMinimum exclusiveMaximum
  multipleOf minLength maxLength minItems maxItems uniqueItems minContains maxContains minProperties maxProperties
  dependentRequired deprecated contentEncoding contentMediaType`.split(/\s+/),
);
const MAX_DEPTH = 32;

export const BASE64: Mapping = { type: "string", contentEncoding: "base64" };

/** Whether a schema stands for raw bytes, which a JSON argument can carry only as base64. */
export function isBinary({ format, type, contentMediaType, contentEncoding }: Mapping): boolean {
  if (format === "binary" || type === "file") return true;
  return typeof contentMediaType === "string" && !contentEncoding && !/^text\/|json/.test(contentMediaType);
}

/** `name`, or if that is taken, `name` with a number. */
export function unusedName(name: string, taken: { has(name: string): boolean }): string {
  let unused = name;
  for (let count = 2; taken.has(unused); count++) unused = `${name}_${count}`;
  return unused;
}

/** Turns one operation's schemas into JSON Schema 2020-12, and collects the `$defs` that they need. */
export class SchemaConverter {
  readonly definitions = new Map<string, Mapping>();
  private readonly names = new Map<string, string>();
  private readonly document: ApiDocument;
  /** Whether the schemas are for a multipart body. In JSON, a string is sent as it is whatever its format. */
  sendsBytes = false;

  constructor(document: ApiDocument) {
    this.document = document;
  }

  /** The schema itself is spelled out. Those within it are referred to, unless they are simple. */
  convert(given: unknown): Mapping {
    if (given === false) return { not: {} };
    const schema = this.document.resolve(given);
    const result: Mapping = {};
    for (const [key, value] of Object.entries(schema)) {
      if (PLAIN.has(key)) result[key] = value;
      else if (SUBSCHEMAS.has(key))
        result[key] = Array.isArray(value) ? value.map((each) => this.nested(each)) : this.nested(value);
      else if (SCHEMA_MAPS.has(key)) {
        const members = Object.entries(mappingOf(value)).filter(([, member]) => !this.isReadOnly(member));
        result[key] = Object.fromEntries(members.map(([name, member]) => [name, this.nested(member)]));
      }
    }
    if (listOf(schema.required).length) {
      const { members } = shapeOf(this.document, schema);
      result.required = listOf(schema.required).filter((name) => !this.isReadOnly(members.get(String(name))));
    }
    for (const [flag, bound] of [
      ["exclusiveMinimum", "minimum"],
      ["exclusiveMaximum", "maximum"],
    ] as const) {
      if (typeof result[flag] !== "boolean") continue;
      result[flag] = result[flag] ? result[bound] : undefined;
      if (result[flag] !== undefined) delete result[bound];
    }
    // Validators compile patterns in Unicode mode, and fail on another dialect's.
    if (result.pattern !== undefined && !compiles(String(result.pattern))) delete result.pattern;
    if (Array.isArray(schema.examples)) result.examples = schema.examples;
    else if (schema.example !== undefined) result.examples = [schema.example];
    if (this.sendsBytes && isBinary(schema)) Object.assign(result, BASE64, { format: undefined });
    return schema.nullable === true ? orNull(result) : result;
  }

  isReadOnly(schema: unknown): boolean {
    const { readOnly, allOf } = this.document.resolve(schema);
    return readOnly === true || listOf(allOf).some((part) => this.document.resolve(part).readOnly === true);
  }

  private nested(schema: unknown): Mapping | boolean {
    if (typeof schema === "boolean") return schema;
    const { $ref, description, nullable } = mappingOf(schema);
    if (typeof $ref !== "string") return this.convert(schema);
    const target = this.document.resolve({ $ref });
    if (!Object.keys(target).some((key) => SUBSCHEMAS.has(key) || SCHEMA_MAPS.has(key))) return this.convert(schema);
    let name = this.names.get($ref);
    if (name === undefined) {
      name = unusedName($ref.replace(/.*\//, "").replace(/[^\w.-]/g, "_") || "schema", this.definitions);
      this.names.set($ref, name);
      // The name is taken first, since the schema may refer to itself.
      this.definitions.set(name, {});
      this.definitions.set(name, this.convert(target));
    }
    const reference = { $ref: `#/$defs/${name}`, description };
    return nullable === true ? orNull(reference) : reference;
  }
}

function orNull(schema: Mapping): Mapping {
  const { type, enum: values, description } = schema;
  if (typeof type !== "string" || schema.allOf || schema.oneOf || schema.anyOf)
    return { description, anyOf: [{ ...schema, description: undefined }, { type: "null" }] };
  return { ...schema, type: [type, "null"], enum: values && [...new Set([...listOf(values), null])] };
}

function compiles(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern, "u"));
  } catch {
    return false;
  }
}

/** The members of an object's schema, through `allOf`, `anyOf` and `oneOf`. */
export interface Shape {
  members: Map<string, unknown>;
  required: Set<unknown>;
  /** The schema of members that are not named, if the document provides for any. */
  others?: unknown;
  /** False if the value may be something else than an object or null. */
  isObject: boolean;
}

export function shapeOf(document: ApiDocument, given: unknown, within: unknown[] = []): Shape {
  const schema = document.resolve(given);
  const shape: Shape = {
    members: new Map(Object.entries(mappingOf(schema.properties))),
    required: new Set(listOf(schema.required)),
    others: schema.additionalProperties || (isMapping(schema.patternProperties) ? true : undefined),
    isObject: [schema.type ?? "object"].flat().every((type) => type === "object" || type === "null"),
  };
  // A subtype often includes its parent, which lists its subtypes.
  const path = [...within, mappingOf(given).$ref];
  const shapesOf = (parts: unknown): Shape[] =>
    listOf(parts)
      .filter((part) => path.length < MAX_DEPTH && !path.includes(mappingOf(part).$ref ?? ""))
      .filter((part) => mappingOf(part).type !== "null")
      .map((part) => shapeOf(document, part, path));
  for (const keyword of ["allOf", "anyOf", "oneOf"]) {
    const parts = shapesOf(schema[keyword]);
    for (const part of parts) {
      shape.isObject &&= part.isObject;
      shape.others ??= part.others;
      for (const [name, member] of part.members) {
        const known = shape.members.get(name);
        const isNew = known === undefined || stringifyExactly(known) === stringifyExactly(member);
        shape.members.set(name, isNew ? member : { [keyword === "allOf" ? "allOf" : "anyOf"]: [known, member] });
      }
      for (const name of part.required)
        if (keyword === "allOf" || parts.every(({ required }) => required.has(name))) shape.required.add(name);
    }
  }
  return shape;
}
