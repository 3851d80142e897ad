// The MCP registry's server.json, as of schema 2025-12-11, and the earlier ones with snake_case keys.
import * as z from "zod";
import { UsageError } from "../../config/error.ts";
import { withoutByteOrderMark } from "../../config/files.ts";
import { isMapping, mappingOf } from "../../util/mapping.ts";

const text = z
  .union([z.string(), z.number(), z.boolean()])
  .transform(String)
  .pipe(z.string().regex(/^[^\0]*$/));
const list = <T extends z.ZodType>(item: T) => z.array(item).default([]);

const variable = z.object({
  description: text.optional(),
  isRequired: z.boolean().optional(),
  isSecret: z.boolean().optional(),
  format: text.optional(),
  value: text.optional(),
  default: text.optional(),
  choices: z.array(text).optional(),
});
const variables = z.record(z.string(), variable).optional();
const input = variable.extend({ variables });
const namedInput = input.extend({ name: text });
const argument = input.extend({
  type: text.optional(),
  name: text.optional(),
  valueHint: text.optional(),
  isRepeated: z.boolean().optional(),
});

const registryPackage = z.object({
  registryType: text,
  registryBaseUrl: text.optional(),
  identifier: text,
  version: text.optional(),
  runtimeHint: text.optional(),
  transport: z.object({ type: text }).default({ type: "stdio" }),
  runtimeArguments: list(argument),
  packageArguments: list(argument),
  environmentVariables: list(namedInput),
});
const remote = z.object({ type: text, url: text, headers: list(namedInput), variables });
const serverJson = z.object({
  name: text,
  version: text.optional(),
  status: text.optional(),
  packages: list(registryPackage),
  remotes: list(remote),
});

export type Input = z.output<typeof input>;
export type Argument = z.output<typeof argument>;
export type Package = z.output<typeof registryPackage>;
export type Remote = z.output<typeof remote>;
export type ServerJson = z.output<typeof serverJson>;

/** Takes the file, or the registry's response that wraps it. */
export function parseServerJson(json: string, origin: string): ServerJson {
  let data: Record<string, unknown>;
  try {
    data = mappingOf(inCamelCase(JSON.parse(withoutByteOrderMark(json))));
  } catch {
    throw new UsageError(`${origin} is not valid JSON.`);
  }
  const server = mappingOf(data.server ?? data);
  const each = (items: unknown, update: (item: Record<string, unknown>) => object): unknown =>
    Array.isArray(items) ? items.map((item) => ({ ...update(mappingOf(item)), ...item })) : items;
  const { data: parsed, error } = serverJson.safeParse({
    version: mappingOf(server.versionDetail).version,
    status: mappingOf(mappingOf(data._meta)["io.modelcontextprotocol.registry/official"]).status,
    ...server,
    packages: each(server.packages, ({ registryName, name }) => ({ registryType: registryName, identifier: name })),
    remotes: each(server.remotes, ({ transportType }) => ({ type: transportType })),
  });
  if (parsed) return parsed;
  throw new UsageError(`${origin} is not a server.json: ${error.issues[0]?.path.join(".")} is missing or not valid.`);
}

/** Also drops nulls. The names of variables are the publisher's own, and stay. */
function inCamelCase(data: unknown, keepKeys = false): unknown {
  if (Array.isArray(data)) return data.map((item) => inCamelCase(item));
  if (!isMapping(data)) return data;
  return Object.fromEntries(
    Object.entries(data)
      .filter(([, value]) => value !== null)
      .map(([key, value]) => [
        keepKeys ? key : key.replace(/(?<=.)_([a-z])/g, (_, letter: string) => letter.toUpperCase()),
        inCamelCase(value, !keepKeys && key === "variables"),
      ]),
  );
}
