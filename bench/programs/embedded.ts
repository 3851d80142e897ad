// Manifold as a library, which changes no engine flag. Usage: embedded.js BUNDLE COMMAND -c CONFIG [--port N]
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";

const options = { config: { type: "string", short: "c" }, port: { type: "string" } } as const;
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const entry = new URL("index.js", pathToFileURL(String(positionals[0])));
const { createGateway }: typeof import("../../src/index.ts") = await import(entry.href);
const gateway = await createGateway({ config: String(values.config) });
await (values.port ? gateway.listen({ port: Number(values.port) }) : gateway.stdio());
