import { existsSync } from "node:fs";
import { ConfigError, UsageError } from "../../config/error.ts";
import { absolutePath, readText } from "../../config/files.ts";
import { messageOf } from "../../protocol/errors.ts";
import { parseServerJson, type ServerJson } from "./server-json.ts";

const OFFICIAL_REGISTRY = "https://registry.modelcontextprotocol.io";
const REGISTRY_NAME = /^([a-z\d][a-z\d-]*(?:\.[a-z\d-]+)+\/[\w.-]+)(?:@(\w[\w.+-]*))?$/i;
const TIMEOUT_MS = 30_000;
const MAX_BYTES = 4_000_000;

/** `from` is a file, or a name in the registry with an optional `@VERSION`. */
export async function findServerJson(from: string, registry = OFFICIAL_REGISTRY): Promise<ServerJson> {
  const path = absolutePath(from);
  const [, name, version = "latest"] = (!existsSync(path) && !from.endsWith(".json") && REGISTRY_NAME.exec(from)) || [];
  if (name) {
    const route = `v0.1/servers/${encodeURIComponent(name)}/versions/${encodeURIComponent(version)}`;
    return parseServerJson(await download(registry, route, from), `The registry's entry for ${from}`);
  }
  const file = readText(path);
  if ("text" in file) return parseServerJson(file.text, path);
  throw ConfigError.about(path, `${file.failure} --from takes a server.json, or a name such as io.github.user/server.`);
}

async function download(registry: string, route: string, name: string): Promise<string> {
  const url = URL.parse(route, registry.replace(/\/*$/, "/"));
  if (!url?.protocol.startsWith("http")) throw new UsageError("--registry takes an http or https URL.");
  const [{ request }, { dispatcherFor }] = await Promise.all([import("undici"), import("../../config/proxy.ts")]);
  const dispatcher = dispatcherFor(process.env);
  try {
    const { statusCode, body } = await request(url, { dispatcher, signal: AbortSignal.timeout(TIMEOUT_MS) });
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of body) {
      size += chunk.length;
      if (size > MAX_BYTES) throw new Error("its answer is too long");
      chunks.push(chunk);
    }
    if (statusCode === 200) return Buffer.concat(chunks).toString();
    throw statusCode === 404
      ? new UsageError(`The registry at ${url.origin} has no server ${name}. Check the name and the version.`)
      : new Error(`it answered with status ${statusCode}`);
  } catch (error) {
    if (error instanceof UsageError) throw error;
    throw new Error(`The registry at ${url.origin} could not be read: ${messageOf(error)}. Try again later.`);
  } finally {
    await dispatcher.destroy();
  }
}
