import { type Node, type ParseError, parseTree, printParseErrorCode, visit } from "jsonc-parser";
import { addEntry, MAX_DEPTH, type Mapping, type Setting, TOO_DEEP } from "./setting.ts";
import type { Source } from "./source.ts";

const ADVICE: Record<string, string> = {
  InvalidEscapeCharacter: " Write each backslash twice.",
  InvalidSymbol: ' Put keys and text in straight double quotes (").',
};

/** Reads JSON as editors write it, with comments and trailing commas. */
export function readJson(source: Source): Setting {
  refuseDeepNesting(source);
  const errors: ParseError[] = [];
  const root = parseTree(source.text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  // Later errors are mostly echoes of the first.
  const [first] = errors;
  if (first) {
    const code = printParseErrorCode(first.error);
    const words = code.replace(/\B[A-Z]/g, " $&").toLowerCase();
    source.report(first.offset, `This is not valid JSON: ${words}.${ADVICE[code] ?? ""}`);
    throw source.error();
  }
  return root ? convert(source, root, root.offset) : { offset: 0, value: null };
}

/** The parser recurses, and would overflow the stack. */
function refuseDeepNesting(source: Source): void {
  let depth = 0;
  const enter = (offset: number): void => {
    if (++depth > MAX_DEPTH) source.stop(offset, TOO_DEEP);
  };
  const leave = (): number => depth--;
  visit(source.text, { onArrayBegin: enter, onObjectBegin: enter, onArrayEnd: leave, onObjectEnd: leave });
}

function convert(source: Source, node: Node, offset: number): Setting {
  const { type, children = [] } = node;
  if (type === "null") return { offset, value: null };
  if (type === "string") return { offset, value: node.value };
  if (type === "array") return { offset, value: children.map((item) => convert(source, item, item.offset)) };
  if (type !== "object")
    return { offset, value: source.text.slice(node.offset, node.offset + node.length), literal: node.value };
  const mapping: Mapping = new Map();
  for (const property of children) {
    const [key, value] = property.children as [Node, Node];
    addEntry(source, mapping, key.value, convert(source, value, key.offset));
  }
  return { offset, value: mapping };
}
