// The `openapi` connector against GitHub's document, judged by another reader of it.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { Tool } from "@modelcontextprotocol/sdk/types.js";
import { beforeAll, describe, expect, test } from "vitest";
import { call, stdio } from "../../support/index.ts";
import { serveJson } from "../../support/protected-server.ts";
import { installFromNpm } from "../npm.ts";

/** Where a description asks for exactly one set of arguments, keeps the first. */
function oneChoice({ description = "", inputSchema }: Tool, args: object) {
  const set = /exactly one of these sets of arguments: \((.*?)\)/.exec(description)?.[1].split(", ");
  const kept = set?.concat(inputSchema.required ?? []);
  return Object.fromEntries(Object.entries(args).filter(([name]) => kept?.includes(name) ?? true));
}

function forValidator(key: string, value: Record<string, unknown> | null) {
  // These are not judged, and would take most of the time.
  if (key === "responses" || key === "x-webhooks") return {};
  // In a path, 0 is both an integer and a string.
  if (JSON.stringify(value?.oneOf) === '[{"type":"integer"},{"type":"string"}]') return { anyOf: value?.oneOf };
  // Ajv refuses `nullable` without `type`.
  if (value?.nullable !== true || value.type) return value;
  const { nullable, ...schema } = value;
  return { anyOf: [schema, { type: "null" }] };
}

describe("GitHub's document", () => {
  const installed = async (name: string, version: string) => join(await installFromNpm(name, version), name);
  let paths: string[];
  beforeAll(async () => {
    paths = await Promise.all([
      installed("@octokit/openapi", "24.0.0"),
      installed("openapi-backend", "5.26.1"),
      installed("openapi-sampler", "1.8.0"),
    ]);
  });

  test("has a tool for each operation, whose generated call a validator accepts", { timeout: 300_000 }, async () => {
    const openapi = join(paths[0], "generated/api.github.com.json");
    const [{ OpenAPIBackend }, { sample }] = paths.slice(1).map((path) => createRequire(import.meta.url)(path));
    const validator = await new OpenAPIBackend({
      definition: JSON.parse(readFileSync(openapi, "utf8"), forValidator),
      quick: true,
      coerceTypes: true,
      ajvOpts: { strict: false, validateFormats: false, validateSchema: false, code: { optimize: false } },
    }).init();
    const reached = new Set<string>();
    const url = await serveJson(async (incoming) => {
      const { method, url: path, headers } = incoming;
      const written = await text(incoming);
      const body = headers["content-type"]?.includes("json") ? JSON.parse(written) : written || undefined;
      const operation = validator.matchOperation({ method, path, headers });
      reached.add(operation?.operationId);
      const { errors } = validator.validateRequest({ method, path, headers, body }, operation);
      return errors ? [400, { errors, path, body }] : [200];
    });
    const client = await stdio({ servers: { api: { openapi, url } } }).connect();
    const { tools } = await client.listTools();
    expect(tools).toHaveLength(validator.getOperations().length);
    const Ajv = createRequire(join(paths[1], "package.json"))("ajv/dist/2020");
    const ajv = new Ajv({ strict: false, validateFormats: false });
    const [refused, misfits]: string[][] = [[], []];
    for (const tool of tools) {
      const args = oneChoice(tool, sample(tool.inputSchema, { quiet: true }, tool.inputSchema));
      const { isError, content } = await call(client, tool.name, args);
      if (isError) (ajv.validate(tool.inputSchema, args) ? refused : misfits).push(`${tool.name}: ${content[0].text}`);
    }
    expect(refused).toEqual([]);
    expect(reached.size).toBe(tools.length);
    // The sampler follows no pattern, and trusts wrong examples. The tool's schema refuses those too.
    expect(misfits.length).toBeLessThan(30);
  });
});
