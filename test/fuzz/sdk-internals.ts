// The SDK's own rules for mirrored headers. It has them in a chunk with a hashed name, under minified export names.

import { globSync } from "node:fs";
import { pathToFileURL } from "node:url";

const cwd = new URL(".", import.meta.resolve("@modelcontextprotocol/client"));
const chunks = globSync("src-*.mjs", { cwd, withFileTypes: true });
const modules = await Promise.all(
  chunks.map(({ parentPath, name }) => import(pathToFileURL(`${parentPath}/${name}`).href)),
);

function sdkFunction<Signature>(name: string): Signature {
  const found = modules.flatMap(Object.values).find((value) => typeof value === "function" && value.name === name);
  if (!found) throw new Error(`The SDK's client no longer has ${name} in dist/src-*.mjs.`);
  return found;
}

type Declarations =
  { valid: true; declarations: { path: string[]; headerName: string }[] } | { valid: false; reason: string };

export const encodeMcpParamValue = sdkFunction<(value: string) => string>("encodeMcpParamValue");
export const scanXMcpHeaderDeclarations = sdkFunction<(schema: unknown) => Declarations>("scanXMcpHeaderDeclarations");
