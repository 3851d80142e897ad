import type { Json } from "../../json/json.ts";

/** The schema keywords that cannot depend on what a string says. */
const PLAIN_STRING = ["type", "title", "description", "default"];
const PLAIN_OBJECT = [...PLAIN_STRING, "$schema", "properties", "required", "additionalProperties"];

/**
 * Whether an output schema is sure to accept a result that has been cut: it is one string under one name, as FastMCP
 * and the filesystem server have. A client would refuse a cut result under any other.
 */
export function survivesCut(schema: Json): boolean {
  const hasOnly = (part: Json | undefined, keywords: string[]): boolean =>
    part?.isObject === true && part.each().every(({ key }) => keywords.includes(key) || key.startsWith("x-"));
  const properties = schema.get("properties");
  const [sole] = properties?.width === 1 ? properties.members : [];
  return hasOnly(schema, PLAIN_OBJECT) && hasOnly(sole, PLAIN_STRING) && sole?.get("type")?.string === "string";
}
