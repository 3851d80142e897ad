import type { Json } from "../../../json/json.ts";
import { excerpt } from "../../../json/strings.ts";
import type { Field, Operation } from "./operation.ts";

/** Frameworks read `a[b]`, `[a][b]` and `a.b` as the member `b` of `a`, and some ignore case. */
const pathOf = (name: string): string =>
  `${name
    .toLowerCase()
    .match(/[^[\].\0]+/g)
    ?.join(".")}.`;
const isWithin = (name: string, outer: string): boolean => pathOf(name).startsWith(pathOf(outer));
/** PHP reads `a.b`, `a b` and `a[b` as `a_b`. */
const asInPhp = (name: string): string =>
  name
    .trimStart()
    .replace(/\[.*\].*|\0.*/s, "")
    .replace(/[ .[]/g, "_");

/**
 * The keys of an object, and the members of a body that the document does not name, become names in the request.
 * Throws if a server could take one for another parameter, for a part of one, or for one that the config has `fixed`.
 */
export function checkNames(operation: Operation, field: Field, value: Json, names: string[], fixed: string[]): void {
  const fields = [...operation.fields.values()];
  const own = fields.includes(field) ? [field.name, ...(field.members ?? [])] : [];
  // Many frameworks merge the query with a form.
  const merged = ["form", "multipart"].includes(operation.body?.format ?? "") ? ["query", "member"] : [];
  const others = fields.filter((each) => each !== field);
  const beside = others.filter((each) => each.in === field.in).map(({ name }) => name);
  if (field.in !== "member") beside.push(...fixed);
  const taken = others
    .filter((each) => each.in === field.in || (merged.includes(each.in) && merged.includes(field.in)))
    .flatMap(({ name, members = [] }) => [name, ...members])
    .concat(fixed);
  for (const name of new Set(names)) {
    const overlaps = (other: string): boolean => {
      if (own.some((each) => isWithin(name, each) && isWithin(each, other))) return false;
      return isWithin(name, other) || isWithin(other, name) || asInPhp(name) === other;
    };
    if (beside.includes(name) || (!own.includes(name) && taken.some(overlaps)))
      throw new Error(`"${excerpt(value.key)}" cannot set "${excerpt(name)}", which belongs to another parameter`);
  }
}
