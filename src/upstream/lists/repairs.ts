import { withItems } from "../../json/items.ts";
import type { Json } from "../../json/json.ts";
import { amend, type Fragment, objectOf } from "../../json/splice.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { ListKind } from "../../protocol/lists.ts";

/** Members that the protocol lets a definition leave out. Serializers often write them as `null`. */
const OPTIONAL = [
  "title description icons _meta annotations execution inputSchema outputSchema arguments mimeType size sizes theme",
  "properties required audience priority lastModified taskSupport",
  "readOnlyHint destructiveHint idempotentHint openWorldHint",
].flatMap((names) => names.split(" "));

/** The same definition, in the form that clients accept. What needs no change keeps its bytes. */
export function repaired(kind: ListKind, given: Json): Json {
  let item = withoutNulls(given);
  for (const key of ["icons", "arguments"]) item = withItems(item, key, withoutNulls);
  for (const key of ["annotations", "execution"]) item = withChanged(item, key, withoutNulls);
  if (kind !== "tools" || !item.isObject) return item;
  const input = item.get("inputSchema");
  // Arguments are always an object, so saying so rules nothing out.
  if (!input || (input.isObject && !input.get("type"))) {
    item = amend(item, { inputSchema: amend(input, { type: '"object"' }) });
  }
  return withChanged(withChanged(item, "inputSchema", plainSchema), "outputSchema", plainSchema);
}

function withChanged(object: Json, key: string, change: (value: Json) => Fragment): Json {
  const value = object.get(key);
  return value?.isObject ? amend(object, { [key]: change(value) }) : object;
}

function withoutNulls(object: Json): Json {
  const nulls = OPTIONAL.filter((key) => object.get(key)?.isNull);
  return nulls.length > 0 ? amend(object, Object.fromEntries(nulls.map((key) => [key, undefined]))) : object;
}

function plainSchema(schema: Json): Json {
  const spelledOut = (property: Json): Fragment =>
    property.isTrue ? "{}" : property.text === "false" ? '{"not":{}}' : property;
  return withChanged(withoutNulls(schema), "properties", (properties) =>
    objectOf([...properties.each().map((property): [string, Fragment] => [property.key, spelledOut(property)])]),
  );
}

export type SchemaCheck = (schema: Json) => string | undefined;

/**
 * Returns a function that says why a tool's `outputSchema` does not compile, if it does not. The v1 SDK's client
 * compiles them all as it lists, and fails the whole list over one, so its own compiler is used.
 */
export async function outputSchemaChecker(): Promise<SchemaCheck> {
  const { AjvJsonSchemaValidator } = await import("@modelcontextprotocol/sdk/validation/ajv");
  const shared = new AjvJsonSchemaValidator();
  return (schema) => {
    // It would print the server's text, unescaped, for each format that it does not know.
    const { warn, error } = console;
    console.warn = console.error = () => {};
    try {
      // A schema whose `$id` the compiler has seen is not read again, but a client may be shown only this one.
      if (schema.get("$id")) new AjvJsonSchemaValidator().getValidator(schema.parse() as object);
      shared.getValidator(schema.parse() as object);
      return undefined;
    } catch (thrown) {
      return messageOf(thrown);
    } finally {
      Object.assign(console, { warn, error });
    }
  };
}
