// Describes gateway.yaml for editors. The zod schema sees text with its variables filled in; an editor sees neither.
import * as z from "zod";
import { CLIENT_FILE_KEYS } from "../../src/config/client-keys.ts";
import { configReader } from "../../src/runtime/config.ts";

export type Schema = z.core.JSONSchema.JSONSchema;

const fileSchema = configReader.schemas.file;
const VARIABLE: Schema = { type: "string", pattern: "\\$\\{.+\\}" };
/** Where YAML's `~` and `null` are read as text. */
const VERBATIM = ["args", "env", "cwd", "roots"];

/** The settings once their variables are filled in. */
export function settingsSchema(): Schema {
  return z.toJSONSchema(fileSchema, {
    target: "draft-7",
    io: "input",
    override({ zodSchema, jsonSchema }) {
      // zod leaves out the default of whatever has a transform, though ours are written as they are parsed.
      if (zodSchema instanceof z.ZodDefault) jsonSchema.default ??= zodSchema.def.defaultValue;
      // Validators know few of zod's formats, and the pattern says the same.
      if (jsonSchema.pattern) delete jsonSchema.format;
      // A list of callers may be written as its one member.
      if (jsonSchema.type === "array" && z.safeParse(zodSchema, "local").success)
        Object.assign(jsonSchema, { type: ["array", "string"], pattern: (jsonSchema.items as Schema).pattern });
    },
  });
}

export function jsonSchema(): Schema {
  const { properties, ...file } = asWritten(settingsSchema());
  const { description } = fileSchema.shape.mcpServers;
  return {
    title: "Manifold's gateway.yaml",
    ...file,
    // Each client has keys of its own, which `manifold check` knows.
    properties: {
      ...properties,
      mcpServers: { description, type: "object", additionalProperties: { type: "object" } },
    },
    patternProperties: { [`^(x-.*|\\$schema|${[...CLIENT_FILE_KEYS].join("|")})$`]: {} },
    anyOf: [{ required: ["servers"] }, { required: ["mcpServers"] }],
    definitions: { variable: VARIABLE },
  };
}

function asWritten(schema: Schema, key = ""): Schema {
  const { description, default: fallback, ...shape } = schema;
  const inner = (child: unknown): Schema => asWritten(child as Schema, key);
  if (shape.properties) {
    const settings = Object.entries(shape.properties);
    shape.properties = Object.fromEntries(settings.map(([name, child]) => [name, asWritten(child as Schema, name)]));
  }
  if (typeof shape.additionalProperties === "object") shape.additionalProperties = inner(shape.additionalProperties);
  if (shape.items) shape.items = inner(shape.items);
  if (shape.anyOf) shape.anyOf = shape.anyOf.map(inner);
  if (shape.oneOf) shape.oneOf = shape.oneOf.map(inner);
  return { description, default: fallback, ...scalarAsWritten(shape, key) };
}

/** Any scalar may be a variable. Text is kept as typed, so it may look like a number or a boolean. */
function scalarAsWritten(shape: Schema, key: string): Schema {
  if (!shape.type || shape.type === "object" || shape.type === "array") return shape;
  const isText = shape.type === "string" && !shape.enum && !shape.format && shape.const === undefined;
  const fits = (sample: string): boolean => isText && new RegExp(shape.pattern ?? "").test(sample);
  const lookalikes = Object.entries({
    number: fits("1"),
    boolean: fits("true"),
    null: isText && VERBATIM.includes(key),
  });
  const types = lookalikes.filter(([, accepted]) => accepted).map(([type]) => type);
  const widened = types.length > 0 ? ({ ...shape, type: ["string", ...types] } as unknown as Schema) : shape;
  const takesAnyText = isText && !shape.pattern && (shape.minLength ?? 0) <= 1;
  return takesAnyText ? widened : { anyOf: [widened, { $ref: "#/definitions/variable" }] };
}
