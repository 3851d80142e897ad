import { readdirSync, readFileSync } from "node:fs";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { jsonSchema } from "../../scripts/reference/json-schema.ts";
import { parseConfig } from "../../src/runtime/config.ts";

const at = (path: string) => new URL(`../../${path}`, import.meta.url);
const read = (path: string) => readFileSync(at(path), "utf8");
const schema = JSON.parse(JSON.stringify(jsonSchema()));
const validate = new AjvJsonSchemaValidator().getValidator(schema);

const examples = readdirSync(at("examples"), { recursive: true }).filter((path) => /gateway\.yaml$/.test(path));
test.each(["gateway.yaml", ...examples.map((path) => `examples/${path}`)])("the schema accepts %s", (path) => {
  expect(validate(parse(read(path), { merge: true })).errorMessage).toBeUndefined();
});

const server = (settings: string) => `servers: { s: { command: x, ${settings} } }`;
const top = (settings: string) => `${server("")}\n${settings}`;
test.each([
  [true, server("args: [8080, 1.10, true, ~], env: { A: 1, B: false }, readOnly: true, timeout: 1.5s, prefix: 7")],
  [true, server('readOnly: "${A:-true}", timeout: "${A:-5}s", start: "${A:-lazy}"')],
  [true, top('http: { port: 80 }\nlimits: { pages: "${A:-9}", requestSize: 1MiB }\nx-anchors: [1]\nauth: none')],
  [true, top("policy: { rules: [{ name: r, effect: deny, tools: [s/x], who: local, except: [key:a] }] }")],
  [true, "mcpServers: { s: { command: x, alwaysAllow: [], timeout: 60000 } }"],
  [true, top("auth:\n  keys:\n  admins:\n  scrapers:")],
  [false, server("timeout: 30")],
  [false, server("alowTools: [x]")],
  [false, server("readOnly: maybe")],
  [false, top("http: { port: 70000 }")],
  [false, top("policy: { rules: [{ name: r, effect: deny, tools: [s/x], who: bob }] }")],
  [false, "http: { port: 80 }"],
])("the schema and the gateway agree (%s) on %s", (valid, text) => {
  expect(validate(parse(text)).valid).toBe(valid);
  const load = expect(() => parseConfig(text, "gateway.yaml", {}));
  if (valid) load.not.toThrow();
  else load.toThrow();
});
