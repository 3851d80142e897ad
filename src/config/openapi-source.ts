// What loading a config needs to know of a server's OpenAPI document.
import { createHash, hash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import * as z from "zod";
import { writeStateFile } from "../state/files.ts";
import { mappingOf } from "../util/mapping.ts";
import { readText } from "./files.ts";
import { firstServer, MAX_FILES, parseDocument, referencedFiles } from "./openapi.ts";
import { webUrl } from "./schema/values.ts";
import type { Section } from "./section.ts";
import type { OpenApiSource } from "./types.ts";

/** Less than this is read again sooner than it is looked up. */
const CACHED_FROM_BYTES = 64 * 1024;
/** A file this new could change again within one tick of its file system's clock, and look the same. */
const SETTLED_MS = 2000;

const summarySchema = z.object({
  version: z.literal(1),
  /** The document and the files that it refers to, each with its `stampOf` from before it was read. */
  stamps: z.record(z.string(), z.string()),
  digest: z.string(),
  server: z.string().optional(),
});
type Summary = z.output<typeof summarySchema>;

/** Where a server's document is, and the API's address as far as it is known without a request. */
export function readOpenApi(
  section: Section,
  written: string,
  url: string | undefined,
): { url: string; openapi: OpenApiSource } {
  const hasUrl = url !== undefined;
  if (webUrl.safeParse(written).success)
    return { url: url ?? new URL("/", written).href, openapi: { document: new URL(written).href, hasUrl } };
  const { source } = section;
  const path = source.resolve(written);
  const document = pathToFileURL(path).href;
  source.files.add(path);
  // Every command loads the config, and a large YAML document takes seconds to parse.
  const cache = join(source.stateDir, "cache", `openapi-${hash("sha256", `${hasUrl} ${path}`).slice(0, 32)}.json`);
  const summary = cachedSummary(cache) ?? summarize(document, hasUrl, cache);
  if ("failure" in summary) {
    section.reportUnresolved(["openapi"], `names ${path}, which ${summary.failure}`);
    return { url: "http://invalid", openapi: { document, hasUrl } };
  }
  for (const file of Object.keys(summary.stamps)) source.files.add(file);
  const address = url ?? summary.server;
  if (!address)
    section.reportUnresolved(["openapi"], "gives no full address for the API. Set url, or check the document.");
  return { url: address ?? "http://invalid", openapi: { document, hasUrl, digest: summary.digest } };
}

function cachedSummary(cache: string): Summary | undefined {
  try {
    const summary = summarySchema.parse(JSON.parse(readFileSync(cache, "utf8")));
    return Object.entries(summary.stamps).every(([path, stamp]) => stampOf(path) === stamp) ? summary : undefined;
  } catch {
    return undefined;
  }
}

function summarize(document: string, hasUrl: boolean, cache: string): Summary | { failure: string } {
  const files = new Set([document]);
  const stamps: Summary["stamps"] = {};
  const digest = createHash("sha256");
  let [root, size] = ["", 0];
  for (const file of files) {
    const path = fileURLToPath(file);
    stamps[path] = stampOf(path);
    const read = readText(path);
    if ("failure" in read) {
      if (file === document) return read;
      continue;
    }
    root ||= read.text;
    size += read.bytes.length;
    digest.update(read.bytes);
    for (const other of referencedFiles(read.text, file)) if (files.size < MAX_FILES) files.add(other);
  }
  const server = hasUrl ? undefined : serverIn(root);
  const summary: Summary = { version: 1, stamps, digest: digest.digest("base64url"), server };
  if (size >= CACHED_FROM_BYTES) writeStateFile(cache, JSON.stringify(summary)).catch(() => {});
  return summary;
}

/** Differs after any change to the file. Where that cannot be promised, it differs every time. */
function stampOf(path: string): string {
  try {
    const stats = statSync(path);
    const isSettled = stats.isFile() && stats.mtimeMs < Date.now() - SETTLED_MS;
    return isSettled ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : crypto.randomUUID();
  } catch {
    return "missing";
  }
}

function serverIn(text: string): string | undefined {
  try {
    return webUrl.safeParse(firstServer(mappingOf(parseDocument(text)))?.replace(/^\/\//, "https://")).data;
  } catch {
    return undefined;
  }
}
