// Reads OpenAPI documents, for the config and for the connector.
import { parse, YAMLError } from "yaml";
import { hasLongInteger, parseExactly } from "../json/exact-integers.ts";
import { type Mapping, mappingOf } from "../util/mapping.ts";
import { withoutByteOrderMark } from "./files.ts";

/** The most files that one document may be split into. */
export const MAX_FILES = 2000;
/** A document may use one anchor in every operation. A bound is still needed, since aliases of aliases multiply. */
const MAX_ALIASES = 10_000;

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** `exactly` gives an integer that a number would round as a BigInt. */
export function parseDocument(written: string, { exactly = false } = {}): unknown {
  const text = withoutByteOrderMark(written);
  try {
    return exactly ? parseExactly(text) : JSON.parse(text);
  } catch {
    const intAsBigInt = exactly && hasLongInteger(text);
    return parseYaml(text, intAsBigInt);
  }
}

function parseYaml(text: string, intAsBigInt: boolean): unknown {
  if (/^\s*</.test(text)) throw new Error("it is a web page or XML, and not the JSON or YAML document itself");
  try {
    const lenient = { merge: true, uniqueKeys: false, maxAliasCount: MAX_ALIASES };
    return parse(text, { ...lenient, logLevel: "error", prettyErrors: false, intAsBigInt });
  } catch (error) {
    if (!(error instanceof YAMLError)) throw error;
    throw new Error(`line ${text.slice(0, error.pos[0]).split("\n").length}: ${error.message}`);
  }
}

/** The other files that a text refers to and may reach: local ones from a local file, or else those of its origin. */
export function referencedFiles(text: string, address: string): string[] {
  const { protocol, host } = new URL(address);
  const references = text.matchAll(/\$ref["']?\s*:\s*(?:>-\s+)?(?:["']([^"'#\n]+)|((?:\{[\w.-]+\}|[^"'#\s,}])+))/g);
  return [...references].flatMap(([, quoted, plain]) => {
    const target = URL.parse((quoted ?? plain ?? "").replaceAll("\\/", "/"), address);
    return target?.protocol === protocol && target.host === host ? [target.href] : [];
  });
}

/** The first server of a document, a path or an operation, with its variables at their defaults. */
export function firstServer({ servers, swagger, host, basePath = "", schemes }: Mapping): string | undefined {
  if (swagger) {
    const scheme = listOf(schemes).length === 1 ? `${schemes}:` : "";
    return `${host ? `${scheme}//${host}` : ""}${basePath}` || undefined;
  }
  const { url, variables } = mappingOf(listOf(servers)[0]);
  if (typeof url !== "string") return undefined;
  return url.replace(/\{([^}]+)\}/g, (all, name) => String(mappingOf(mappingOf(variables)[name]).default ?? all));
}
