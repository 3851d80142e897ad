// jsonc-parser's own `modify` drops the comments beside what it removes, and reformats the lines that it touches.
import {
  applyEdits,
  createScanner,
  type Edit,
  findNodeAtLocation,
  getNodeValue,
  type Node,
  parseTree,
} from "jsonc-parser";
import { type Editor, lineEnding } from "./editor.ts";

export const jsonEditor: Editor = {
  render(keys, value, text) {
    const unit = indentUnit(text);
    return JSON.stringify(value, null, unit).replaceAll("\n", lineEnding(text) + unit.repeat(keys.length));
  },

  cut(text, keys) {
    const value = nodeAt(text, keys);
    const property = value?.parent;
    if (!value || !property) return { rest: text, piece: "" };
    return { rest: withoutMember(text, property), piece: text.slice(value.offset, value.offset + value.length) };
  },

  paste(text, keys, piece) {
    const eol = lineEnding(text);
    const above = keys.slice(0, -1);
    const parent = nodeAt(text, above);
    if (!parent) {
      const opened = `${text}${text.trim() ? eol : ""}{}${eol}`;
      return this.paste(above.length ? this.paste(text, above, "{}") : opened, keys, piece);
    }
    const newLine = (depth: number): string => eol + indentUnit(text).repeat(depth);
    const ending = parent.children?.length ? "," : parent.length === 2 ? newLine(above.length) : "";
    const content = `${newLine(keys.length)}${JSON.stringify(keys.at(-1))}: ${piece}${ending}`;
    return applyEdits(text, [{ offset: parent.offset + 1, length: 0, content }]);
  },

  insert(text, insertion) {
    const { keys, key, item, after } = insertion;
    const parent = nodeAt(text, keys);
    if (!parent) return this.insert(this.paste(text, keys, key === undefined ? "[]" : "{}"), insertion);
    const members = parent.children ?? [];
    if (members.some((member) => isNamed(member, key ?? item))) return text;
    const piece = (key === undefined ? "" : `${JSON.stringify(key)}: `) + JSON.stringify(item);
    const previous = members.find((member) => isNamed(member, after)) ?? members.at(-1);
    if (!previous) return applyEdits(text, [{ offset: parent.offset + 1, length: 0, content: piece }]);
    const gap = text.slice(startOfBreak(text, previous.offset), previous.offset) || " ";
    return applyEdits(text, [{ offset: previous.offset + previous.length, length: 0, content: `,${gap}${piece}` }]);
  },

  withdraw(text, { keys, key, item }) {
    const member = nodeAt(text, keys)?.children?.find((each) => isNamed(each, key ?? item));
    const value = key === undefined ? member : member?.children?.[1];
    return member && value && isNamed(value, item) ? withoutMember(text, member) : text;
  },
};

/** Whether a list's item has this value, or a property this key. */
function isNamed(member: Node, name: unknown): boolean {
  const node = member.type === "property" ? member.children?.[0] : member;
  return node !== undefined && JSON.stringify(getNodeValue(node)) === JSON.stringify(name);
}

function withoutMember(text: string, member: Node): string {
  const end = member.offset + member.length;
  const siblings = member.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(member) - 1];
  const comma = commaAfter(text, member) ?? (previous && commaAfter(text, previous));
  // Its line goes too, unless something else is on it: that could end up inside a comment on the line before.
  const alone = /^,?[ \t]*(?:[\r\n]|$)/.test(text.slice(end));
  const start = alone ? startOfBreak(text, member.offset) : member.offset;
  return applyEdits(text, [{ offset: start, length: end - start, content: "" }, ...(comma ? [comma] : [])]);
}

const indentUnit = (text: string): string => /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";

/** A space stands in for the byte order mark, so that offsets stay true. */
function nodeAt(text: string, keys: string[]): Node | undefined {
  const root = parseTree(text.replace(/^\uFEFF/, " "), [], { allowTrailingComma: true });
  return root && findNodeAtLocation(root, keys);
}

function commaAfter(text: string, node: Node): Edit | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(node.offset + node.length);
  scanner.scan();
  const offset = scanner.getTokenOffset();
  return text[offset] === "," ? { offset, length: 1, content: "" } : undefined;
}

function startOfBreak(text: string, offset: number): number {
  const gap = text.slice(text.slice(0, offset).trimEnd().length, offset);
  return offset - (/(?:\r\n|\r|\n)[ \t]*$/.exec(gap)?.[0].length ?? 0);
}
