// How soon a client has the tools of a large OpenAPI document. Usage: node bench/openapi.ts DOCUMENT
// GitHub's is generated/api.github.com.json in `npm pack @octokit/openapi`. Run `npm run build` first.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [document, program = join(import.meta.dirname, "../dist/manifold.js")] = process.argv.slice(2);
if (!document) throw new Error("Usage: node bench/openapi.ts DOCUMENT [PROGRAM]");
const folder = mkdtempSync(join(tmpdir(), "manifold-bench-"));
const config = join(folder, "gateway.yaml");
// No tool is called, so nothing needs to listen there.
const api = { openapi: resolve(document), url: "http://127.0.0.1:1" };
writeFileSync(config, JSON.stringify({ servers: { api } }));

/** From starting the gateway until the SDK's client has accepted every tool. */
async function measure(name: string, targetMs: number): Promise<void> {
  const client = new Client({ name: "bench", version: "1" });
  const args = [program, "stdio", "-c", config];
  const start = performance.now();
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env: { HOME: folder } }));
  let count = 0;
  let cursor: string | undefined;
  do {
    const page = await client.listTools({ cursor });
    count += page.tools.length;
    cursor = page.nextCursor;
  } while (cursor);
  console.log(`${name}: ${count} tools in ${Math.round(performance.now() - start)} ms (target: under ${targetMs} ms)`);
  await client.close();
}

try {
  await measure("Cold", 3000);
  for (let run = 0; run < 3; run++) await measure("From the cache", 500);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
