// Changes one key of a YAML file as text. Printing the parsed document again would lose the file's layout.
import {
  Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  type Node,
  type Pair,
  type ParsedNode,
  parseDocument,
  visit,
  type YAMLMap,
} from "yaml";
import { lineEnding } from "../clients/editor.ts";

type Item = Pair<ParsedNode, ParsedNode | null>;
type Splice = [start: number, end: number, content: string];

export class YamlText {
  readonly #text: string;
  readonly #document: Document.Parsed;

  /** `text` has no byte order mark. */
  constructor(text: string) {
    this.#text = text;
    this.#document = parseDocument(text.replace(/\r(?!\n)/g, "\n"), { schema: "failsafe" });
  }

  /** Gives the mapping at `above` a key of its own, even if that mapping is an alias or inherits the key. */
  set(above: string[], key: string, value: unknown): string {
    const holder = this.#itemAt(above);
    if (above.length > 0 && !holder) return this.set(above.slice(0, -1), above.at(-1) as string, { [key]: value });
    const map = holder ? holder.value : this.#document.contents;
    if (isAlias(map)) return this.#apply([map.range[0], map.range[1], `{ <<: *${map.source}, ${render(key, value)} }`]);
    if (!isMap(map) || (map.items.length === 0 && holder && !this.#isInFlow(above)))
      return this.#fillEmpty(holder, above, key, value);
    const own = ownItem(map, key)?.value;
    if (own) return this.#apply([own.range[0], this.#end(own), JSON.stringify(value)]);
    if (map.flow) return this.#appendInFlow(map, render(key, value));
    const column = this.#column((map.items[0] as Item).key.range[0]);
    const at = this.#blockEnd(map.items.at(-1) as Item, column);
    return this.#apply([at, at, this.#block(key, value, column)]);
  }

  /** With `inherited`, a key that comes from a merge is removed where it is written. */
  remove(above: string[], key: string, inherited: boolean): string {
    const holder = this.#itemAt(above);
    const start = holder?.value;
    const map = (inherited ? this.#merged(start) : [start]).find((one) => isMap(one) && ownItem(one, key));
    if (!isMap(map)) return this.#text;
    const item = ownItem(map, key) as Item;
    const from = item.key.range[0];
    const moved = this.#moveAnchors(from, this.#end(item));
    if (map.flow) return this.#apply(...this.#cutFromFlow(map, item), ...moved);
    const column = this.#column(from);
    const lineBreak = /(\r\n|\r|\n)?[ \t]*$/.exec(this.#text.slice(0, from))?.index ?? from;
    const cut: Splice = [lineBreak, this.#blockEnd(item, column), ""];
    if (map.items.length > 1) return this.#apply(cut, ...moved);
    // A key with nothing under it is null, not an empty mapping.
    const opening = /:([ \t]+&\S+)?(?=(\s|#.*)*$)/.exec(this.#text.slice(this.#keyOf(map), from));
    const at = this.#keyOf(map) + (opening ? opening.index + opening[0].length : 0);
    return this.#apply([at, at, " {}"], cut, ...moved);
  }

  /** Where the key that holds a mapping ends. */
  #keyOf(map: YAMLMap): number {
    let end = 0;
    visit(this.#document, {
      Pair(_, pair) {
        if (pair.value === map) end = (pair as Item).key.range[1];
      },
    });
    return end;
  }

  /** A mapping, and then those that it merges. */
  #merged(node: unknown): YAMLMap[] {
    if (isAlias(node)) return this.#merged(node.resolve(this.#document));
    if (isMap(node)) return [node, ...this.#merged(ownItem(node, "<<")?.value)];
    return isCollection(node) ? node.items.flatMap((item) => this.#merged(item)) : [];
  }

  #itemAt(keys: string[]): Item | undefined {
    const key = keys.at(-1);
    if (key === undefined) return undefined;
    const parent = keys.length > 1 ? this.#itemAt(keys.slice(0, -1))?.value : this.#document.contents;
    return this.#merged(parent).flatMap((map) => ownItem(map, key) ?? [])[0];
  }

  #isInFlow(keys: string[]): boolean {
    const parent = keys.length > 1 ? this.#itemAt(keys.slice(0, -1))?.value : this.#document.contents;
    return isMap(parent) && Boolean(parent.flow);
  }

  /** For an empty file, and a key whose value is missing, null or `{}`. */
  #fillEmpty(holder: Item | undefined, above: string[], key: string, value: unknown): string {
    if (!holder) {
      const added = `${this.#block(key, value, 0)}\n`;
      const { length } = this.#text;
      return this.#apply([length, length, /[^\r\n]$/.test(this.#text) ? added : added.slice(1)]);
    }
    const end = this.#end(holder);
    const start = this.#text.slice(0, holder.value?.range[0] ?? end).trimEnd().length;
    if (this.#isInFlow(above)) return this.#apply([Math.min(start, end), end, ` { ${render(key, value)} }`]);
    const column = this.#column(holder.key.range[0]);
    const at = this.#blockEnd(holder, column);
    return this.#apply([Math.min(start, end), end, ""], [at, at, this.#block(key, value, column + this.#indent())]);
  }

  #appendInFlow(map: YAMLMap, entry: string): string {
    const last = map.items.at(-1) as Item | undefined;
    const brace = (map as YAMLMap.Parsed).range[1] - 1;
    const at = this.#text.slice(0, brace).trimEnd().length;
    const onOwnLine = /[\r\n]/.test(this.#text.slice(at, brace));
    const column = last ? this.#column(last.key.range[0]) : this.#column(brace) + this.#indent();
    const added: Splice = [at, at, `${onOwnLine ? `\n${" ".repeat(column)}` : " "}${entry}`];
    if (!last || this.#commaAfter(last)) return this.#apply(added);
    return this.#apply([this.#end(last), this.#end(last), ","], added);
  }

  #cutFromFlow(map: YAMLMap, item: Item): Splice[] {
    const previous = map.items[map.items.indexOf(item) - 1] as Item | undefined;
    const comma = this.#commaAfter(item) ?? (previous && this.#commaAfter(previous));
    const end = this.#end(item);
    const alone = /^,?[ \t]*[\r\n]/.test(this.#text.slice(end));
    const gap = alone ? /(\r\n|\r|\n)?[ \t]*$/ : /(?<=\S)[ \t]*$|$/;
    const start = gap.exec(this.#text.slice(0, item.key.range[0]))?.index ?? 0;
    return [[start, end, ""], ...(comma ? [comma] : [])];
  }

  #commaAfter(item: Item): Splice | undefined {
    const end = this.#end(item);
    const gap = /^(?:\s|#.*$)*,/m.exec(this.#text.slice(end));
    return gap?.index === 0 ? [end + gap[0].length - 1, end + gap[0].length, ""] : undefined;
  }

  /** Each anchor between the offsets goes, with its value, to the first alias that is left. */
  #moveAnchors(start: number, end: number): Splice[] {
    const document = this.#document;
    const moves = new Map<Node, Splice>();
    visit(document, {
      Alias(_, alias) {
        const target = alias.resolve(document);
        const [[from = 0, to = 0], [anchoredAt = -1]] = [alias.range ?? [], target?.range ?? []];
        if (!target || moves.has(target) || from < end || anchoredAt <= start || anchoredAt >= end) return;
        moves.set(target, [from, to, `&${alias.source} ${JSON.stringify(target.toJS(document))}`]);
      },
    });
    return [...moves.values()];
  }

  /** The end of its content. A node's own range may take in the comments and blank lines after it. */
  #end(node: unknown): number {
    if (isPair(node)) return this.#end(node.value ?? node.key);
    if (isCollection(node) && !node.flow) return this.#end(node.items.at(-1));
    return this.#text.slice(0, isNode(node) ? node.range?.[1] : 0).trimEnd().length;
  }

  /** The end of an item's last line, or of the comments after it that are indented further than its key. */
  #blockEnd(item: Item, column: number): number {
    const end = this.#end(item);
    const rest = new RegExp(`^[^\\r\\n]*(?:(?:\\r\\n|\\r|\\n) {${column + 1},}#[^\\r\\n]*)*`);
    return end + (rest.exec(this.#text.slice(end))?.[0].length ?? 0);
  }

  #column(offset: number): number {
    return offset - 1 - Math.max(...["\n", "\r"].map((end) => this.#text.lastIndexOf(end, offset - 1)));
  }

  #indent(): number {
    return /^ +(?=[^\s#-])/m.exec(this.#text)?.[0].length ?? 2;
  }

  /** Lines that each begin with a line break. */
  #block(key: string, value: unknown, column: number): string {
    return `\n${render(key, value, this.#indent())}`.replaceAll("\n", `\n${" ".repeat(column)}`);
  }

  #apply(...splices: Splice[]): string {
    const eol = lineEnding(this.#text);
    return splices
      .toSorted(([a], [b]) => a - b)
      .reduceRight(
        (text, [start, end, content]) => text.slice(0, start) + content.replaceAll("\n", eol) + text.slice(end),
        this.#text,
      );
  }
}

function ownItem(map: YAMLMap, key: string): Item | undefined {
  return map.items.find((item) => isScalar(item.key) && item.key.value === key) as Item | undefined;
}

/** `key: value`, on one line unless there is an `indent`. */
function render(key: string, value: unknown, indent = 0): string {
  const document = new Document({ [key]: value }, { aliasDuplicateObjects: false });
  visit(document, {
    Collection(_, node) {
      node.flow = !indent || !isMap(node);
    },
    Scalar(_, node) {
      if (typeof node.value === "string" && /[^ -~]/.test(node.value)) node.type = "QUOTE_DOUBLE";
    },
  });
  const text = document.toString({
    indent: indent || 2,
    lineWidth: 0,
    doubleQuotedAsJSON: true,
    flowCollectionPadding: false,
  });
  return indent ? text.trimEnd() : text.trim().slice(1, -1);
}
