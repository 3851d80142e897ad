// A tool's definition as TypeScript. A server's text goes only into comments and string literals.

/** Bound the work on one tool, whose references may repeat without end. */
const MAX_DEPTH = 16;
const MAX_SCHEMAS = 2000;
const PRIMITIVES = new Set(["string", "number", "boolean", "null"]);
/** What a type cannot say, and a caller needs to know. */
const TAGS = ["default", "format", "pattern", "minimum", "maximum", "minItems", "maxItems", "deprecated"];

type Members = Record<string, unknown>;

export const SIGNATURE_HEADING = `// Call these in run_code, as await tools.NAME(args).
type ToolResult<T = unknown> = { content: { type: string; text?: string }[]; structuredContent?: T };`;

const isObject = (value: unknown): value is Members => typeof value === "object" && value !== null;
const membersOf = (value: unknown): Members => (isObject(value) ? value : {});
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const key = (name: string): string => (/^[A-Za-z_$][\w$]*$/.test(name) && name !== "new" ? name : JSON.stringify(name));
const grouped = (type: string): string => (/[|&]/.test(type) ? `(${type})` : type);
const union = (types: string[]): string => [...new Set(types)].join(" | ");

/** As a script must write it: without the `n`, an integer past 2^53 would be rounded. */
function literal(value: unknown): string {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? `${value}` : `${value}n`;
  if (Array.isArray(value)) return `[${value.map(literal)}]`;
  if (!isObject(value)) return JSON.stringify(value);
  return `{${Object.entries(value).map(([name, member]) => `${JSON.stringify(name)}:${literal(member)}`)}}`;
}

function comment(parts: unknown[]): string {
  const text = parts.filter((part) => typeof part === "string").join(" ");
  return text.trim() && `/** ${text.trim().replaceAll("*/", "*\\/").replace(/\s+/g, " ")} */ `;
}

/** One member of the `tools` object. */
export function signatureOf(definition: unknown): string {
  const tool = membersOf(definition);
  const input = typeOfRoot(tool.inputSchema ?? { type: "object" });
  const output = tool.outputSchema ? `<${typeOfRoot(tool.outputSchema)}>` : "";
  const isOptional = input === "{}";
  const about = comment([
    tool.description ?? tool.title,
    membersOf(tool.annotations).readOnlyHint === true && "@readonly",
  ]);
  const call = `${key(String(tool.name))}(args${isOptional ? "?" : ""}: ${input}): Promise<ToolResult${output}>;`;
  return about ? `${about.trimEnd()}\n${call}` : call;
}

function typeOfRoot(root: unknown): string {
  let remaining = MAX_SCHEMAS;

  function resolve(ref: unknown): unknown {
    if (typeof ref !== "string" || !/^#(\/|$)/.test(ref)) return undefined;
    const steps = ref.split("/").slice(1);
    return steps.reduce((at, step) => membersOf(at)[step.replaceAll("~1", "/").replaceAll("~0", "~")], root);
  }

  function typeOf(schema: unknown, outer: unknown[]): string {
    if (schema === false) return "never";
    if (!isObject(schema) || outer.includes(schema) || outer.length > MAX_DEPTH || remaining-- <= 0) return "unknown";
    const inner = (part: unknown): string => typeOf(part, [...outer, schema]);
    const literals = "const" in schema ? [schema.const] : listOf(schema.enum);
    if (literals.length > 0) return union(literals.map(literal));
    const implied = schema.properties ? "object" : schema.items ? "array" : [];
    const parts = [
      union([schema.type ?? implied].flat().map((type) => named(type, schema, inner))),
      inner(resolve(schema.$ref)),
      ...listOf(schema.allOf).map(inner),
      union(listOf(schema.anyOf).map(inner)),
      union(listOf(schema.oneOf).map(inner)),
    ].filter((type) => type && type !== "unknown");
    const type = parts.length > 1 ? parts.map(grouped).join(" & ") : (parts[0] ?? "unknown");
    return schema.nullable === true ? `${type} | null` : type;
  }

  function named(type: unknown, schema: Members, inner: (part: unknown) => string): string {
    if (type === "integer") return "number";
    if (type === "array") {
      const tuple = listOf(schema.prefixItems ?? schema.items);
      return tuple.length > 0 ? `[${tuple.map(inner).join(", ")}]` : `${grouped(inner(schema.items))}[]`;
    }
    if (type !== "object") return typeof type === "string" && PRIMITIVES.has(type) ? type : "unknown";
    const required = new Set(listOf(schema.required));
    const members = Object.entries(membersOf(schema.properties)).map(([name, property]) => {
      const own = { ...membersOf(resolve(membersOf(property).$ref)), ...membersOf(property) };
      const tags = TAGS.filter((tag) => tag in own).map((tag) => `@${tag} ${literal(own[tag])}`);
      return `${comment([own.description, ...tags])}${key(name)}${required.has(name) ? "" : "?"}: ${inner(property)}`;
    });
    const others = schema.additionalProperties ?? !schema.properties;
    if (others) members.push(`[key: string]: ${members.length > 0 ? "unknown" : inner(others)}`);
    return members.length > 0 ? `{ ${members.join("; ")} }` : "{}";
  }

  return typeOf(root, []);
}
