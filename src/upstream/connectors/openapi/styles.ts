import type { Json } from "../../../json/json.ts";
import { checkNames } from "./names.ts";
import type { Field, Operation } from "./operation.ts";

export type Argument = [Field, Json];

const DELIMITERS: Record<string, string> = { spaceDelimited: "%20", pipeDelimited: "%7C", tabDelimited: "%09" };

/** A number keeps its digits, since it is never parsed. */
export const textOf = (value: Json): string => value.string ?? value.text;

const percentEncoded = (text: string): string =>
  encodeURIComponent(text.toWellFormed()).replace(
    /[!'()*]/g,
    (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`,
  );

const childrenOf = (value: Json): Json[] => [...value.each().filter((child) => !child.isNull)];

const inMediaType = (value: Json, mediaType: string): string => (/json/.test(mediaType) ? value.text : textOf(value));

/** The parts of a value that a style puts its delimiter between. */
function partsOf(value: Json, { explode, mediaType }: Field, encode: (text: string) => string): string[] {
  if (mediaType) return [encode(inMediaType(value, mediaType))];
  if (!value.isArray && !value.isObject) return [encode(textOf(value))];
  return childrenOf(value).flatMap((child) => {
    const text = encode(textOf(child));
    if (value.isArray) return [text];
    return explode ? [`${encode(child.key)}=${text}`] : [encode(child.key), text];
  });
}

/** A value in the style of a path or a header: simple, label or matrix. */
export function inlineValue(value: Json, field: Field, encode = percentEncoded): string {
  if (field.style === "matrix")
    return pairsOf(value, field)
      .map(([name, text]) => `;${percentEncoded(name)}${text && `=${text}`}`)
      .join("");
  const parts = partsOf(value, field, encode);
  return field.style === "label" ? `.${parts.join(field.explode ? "." : ",")}` : parts.join(",");
}

/** A value in the style of a query, a cookie or a form. The values are percent-encoded, and the names are not. */
function pairsOf(value: Json, field: Field): [string, string][] {
  const { name, style, explode, mediaType } = field;
  if (style === "deepObject" && !mediaType) return deepPairs(name, value);
  if (explode && !mediaType && (value.isArray || value.isObject)) {
    return childrenOf(value).flatMap((child) =>
      (value.isObject && child.isArray ? childrenOf(child) : [child]).map((each): [string, string] => [
        value.isArray ? name : child.key,
        percentEncoded(textOf(each)),
      ]),
    );
  }
  const parts = partsOf(value, field, percentEncoded);
  return parts.length ? [[name, parts.join(DELIMITERS[style] ?? ",")]] : [];
}

function deepPairs(name: string, value: Json): [string, string][] {
  if (!value.isArray && !value.isObject) return [[name, percentEncoded(textOf(value))]];
  return childrenOf(value).flatMap((child, index) => deepPairs(`${name}[${value.isArray ? index : child.key}]`, child));
}

/** The `name=value` pairs of the arguments. Throws if one takes a name that is `fixed` or another's. */
export function ownPairs(operation: Operation, given: Argument[], fixed = new URLSearchParams()): string[] {
  return given.flatMap(([field, value]) => {
    const pairs = pairsOf(value, field);
    const names = pairs.map(([name]) => name);
    checkNames(operation, field, value, names, [...fixed.keys()]);
    return pairs.map(([name, text]) => `${percentEncoded(name)}=${text}`);
  });
}
