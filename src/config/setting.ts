import type { Source } from "./source.ts";

/**
 * A piece of a YAML or JSON file, and where it was written. Every scalar is its source text, so that `1.10` and `007`
 * reach a server as typed and a variable can stand for a number; the schema says what the text means.
 */
export interface Setting {
  /** Of its key, or of the item in a list. */
  offset: number;
  value: string | null | Setting[] | Mapping;
  /** How YAML's null was spelled (`~`, `null`), for the places where that is meant as text. */
  spelling?: string;
  /** Its value as a number or a boolean, for the places that hold data rather than settings. */
  literal?: number | boolean;
}

export type Mapping = Map<string, Setting>;
export type Path = readonly PropertyKey[];

/** What reads settings recurses, and would overflow the stack. */
export const MAX_DEPTH = 64;
export const TOO_DEEP = `This is nested more than ${MAX_DEPTH} deep. Check the brackets.`;

/** The top-level keys that hold servers. */
export const SERVER_LISTS = new Set(["servers", "mcpServers"]);

export function addEntry(source: Source, mapping: Mapping, key: string, setting: Setting): void {
  if (key === "__proto__") source.report(setting.offset, "__proto__ cannot be a key. Choose another name.");
  else if (mapping.has(key)) source.report(setting.offset, `${label([key])} is written twice. Keep one.`);
  else mapping.set(key, setting);
}

/** The setting at `path`, or the closest one above it that exists. */
export function closest(setting: Setting, path: Path): Setting {
  const [key, ...rest] = path;
  const { value } = setting;
  const child = value instanceof Map ? value.get(key as string) : Array.isArray(value) && value[key as number];
  return child ? closest(child, rest) : setting;
}

/** `servers.files.args[0]`. A slip such as `{ TOKEN=abc }` makes a value part of a key, so keys are cut there. */
export function label(path: Path): string {
  const steps = path.map((key, at) => {
    // A server's name may hold a space, but in a header's or a variable's it is a forgotten colon.
    const end = path[at - 1] === "headers" || path[at - 1] === "env" ? /([:=\s]).+/s : /([:=]).+/s;
    return typeof key === "number" ? `[${key}]` : `.${String(key).replace(end, "$1…")}`;
  });
  return steps.join("").slice(1) || "The file";
}
