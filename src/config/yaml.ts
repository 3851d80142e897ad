import {
  type Document,
  type ErrorCode,
  isAlias,
  isScalar,
  isSeq,
  type ParsedNode,
  parseDocument,
  type YAMLMap,
} from "yaml";
import { addEntry, MAX_DEPTH, type Mapping, type Setting, TOO_DEEP } from "./setting.ts";
import type { Source } from "./source.ts";

/** Aliases of aliases multiply, so a few lines could otherwise fill the memory. */
const MAX_VALUES = 1_000_000;

const TAG = 'A value that starts with "!" is a YAML tag. Put it in quotes.';
const INDENT = "The indentation is uneven here, or a bracket or quote before it is not closed.";
const COLON = 'Check the indentation, and put quotes around a value that holds ": ".';
const FLOW = "Check the commas and brackets. Inside [ ] or { }, put quotes around a value that holds ${...}.";

// The parser's own messages may quote the file, and with it a secret.
const SYNTAX: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: "YAML does not allow tabs as indentation. Use spaces.",
  RESOURCE_EXHAUSTION: TOO_DEEP,
  TAG_RESOLVE_FAILED: TAG,
  BAD_INDENT: INDENT,
  BAD_ALIAS: 'A value that starts with "*" or "&" must be in quotes.',
  BAD_SCALAR_START: 'A value that starts with "@", "%", "`" or "," must be in quotes.',
  BAD_DQ_ESCAPE: "A backslash in double quotes starts an escape. Use single quotes, or write it twice.",
  BLOCK_AS_IMPLICIT_KEY: COLON,
  MULTILINE_IMPLICIT_KEY:
    'A key needs a colon and an ordinary space after it, as in "key: value". Check the indentation too.',
  MISSING_CHAR: `A quote, comma, colon, dash or space is missing. ${FLOW}`,
  MULTIPLE_DOCS: 'A second YAML document starts here. Remove the "---".',
  UNEXPECTED_TOKEN: `This is not valid YAML. ${FLOW}`,
};

/** Reads YAML with its anchors and merge keys applied. */
export function readYaml(source: Source): Setting {
  const document = parse(source);
  // Later errors are mostly echoes of the first.
  for (const { code, pos } of [...document.errors.slice(0, 1), ...document.warnings]) {
    source.report(pos[0], SYNTAX[code] ?? `This is not valid YAML (${code.toLowerCase().replaceAll("_", " ")}).`);
  }
  if (source.hasProblems) throw source.error();
  return new Converter(source).convert(document.contents, document.contents?.range[0] ?? 0);
}

function parse(source: Source): Document.Parsed {
  try {
    return parseDocument(source.text, { prettyErrors: false, uniqueKeys: false });
  } catch (error) {
    if (error instanceof RangeError) source.stop(0, TOO_DEEP);
    throw error;
  }
}

/** An anchored value, and what each alias of it adds. */
interface Anchor {
  setting: Setting;
  size: number;
  characters: number;
  height: number;
}

class Converter {
  readonly #source: Source;
  readonly #anchors = new Map<string, Anchor>();
  #size = 0;
  #characters = 0;
  #depth = 0;
  /** The greatest depth within the value that is being converted. */
  #deepest = 0;

  constructor(source: Source) {
    this.#source = source;
  }

  convert(node: ParsedNode | null, offset: number): Setting {
    if (!node) return { offset, value: null };
    if (isAlias(node)) return { ...this.#follow(node.source, node.range[0]), offset };
    if (node.tag) this.#source.report(offset, TAG);
    const before = { size: this.#size++, characters: this.#characters, deepest: this.#deepest };
    this.#deepest = ++this.#depth;
    // The innermost level is that of scalars.
    if (this.#depth > MAX_DEPTH + 1) this.#stop(offset, TOO_DEEP);
    if (isScalar(node)) this.#characters += node.source.length;
    const setting: Setting = { offset, value: null };
    if (isScalar(node)) setting[node.value === null ? "spelling" : "value"] = node.source;
    else if (isSeq(node)) setting.value = node.items.map((item) => this.convert(item, item.range[0]));
    else setting.value = this.#mapping(node);
    if (isScalar(node) && (typeof node.value === "number" || typeof node.value === "boolean"))
      setting.literal = node.value;
    this.#depth--;
    if (node.anchor) {
      const [size, characters] = [this.#size - before.size, this.#characters - before.characters];
      this.#anchors.set(node.anchor, { setting, size, characters, height: this.#deepest - this.#depth });
    }
    this.#deepest = Math.max(this.#deepest, before.deepest);
    return setting;
  }

  #follow(name: string, offset: number): Setting {
    const anchor = this.#anchors.get(name);
    if (!anchor) this.#stop(offset, 'A value that starts with "*" must be in quotes, or name an anchor above it.');
    this.#size += anchor.size;
    if (this.#size > MAX_VALUES) this.#stop(offset, `Aliases expand to more than ${MAX_VALUES} values. Use fewer.`);
    this.#characters += anchor.characters;
    this.#source.expandBy(anchor.characters, offset);
    this.#deepest = Math.max(this.#deepest, this.#depth + anchor.height);
    if (this.#deepest > MAX_DEPTH + 1) this.#stop(offset, `Aliases nest this more than ${MAX_DEPTH} deep. Use fewer.`);
    return anchor.setting;
  }

  #mapping(node: YAMLMap.Parsed): Mapping {
    const own: Mapping = new Map();
    for (const { key, value } of node.items) {
      const [offset] = key.range;
      if (!isScalar(key))
        this.#stop(offset, 'A key must be plain text. Put quotes around a value that starts with "{".');
      if (/^[\u00A0\u3000]/.test(key.source))
        this.#stop(offset, "This line is indented with special spaces. Retype them.");
      this.#characters += key.source.length;
      addEntry(this.#source, own, key.source, this.convert(value, offset));
    }
    const mapping: Mapping = new Map();
    for (const [key, setting] of own) {
      if (key !== "<<") mapping.set(key, setting);
      else for (const [name, merged] of this.#merged(setting)) if (!mapping.has(name)) mapping.set(name, merged);
    }
    return mapping;
  }

  #merged({ value, offset }: Setting): [string, Setting][] {
    if (value instanceof Map) return [...value];
    if (Array.isArray(value)) return value.flatMap((item) => this.#merged(item));
    return this.#stop(offset, '"<<" merges mappings only. Write "<<: *anchor".');
  }

  #stop(offset: number, message: string): never {
    return this.#source.stop(offset, message);
  }
}
