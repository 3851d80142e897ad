import { parse, stringify } from "smol-toml";
import { withoutByteOrderMark } from "../../config/files.ts";
import { valueAt } from "./dialects.ts";
import { type Editor, lineEnding } from "./editor.ts";

export const tomlEditor: Editor = {
  render(keys, value, text) {
    return stringify(keys.reduceRight((inner, key) => ({ [key]: inner }), value)).replaceAll("\n", lineEnding(text));
  },

  cut(text, keys) {
    const body = withoutByteOrderMark(text);
    let rest = text.slice(0, text.length - body.length);
    let header = "";
    let taken = "";
    let inside = false;
    for (const statement of statements(body)) {
      const isHeader = /^\s*\[/.test(statement);
      if (isHeader) header = statement;
      if (statement.trim()) {
        const data = parsed(isHeader ? header : header + statement);
        inside = !/^\s*#/.test(statement) && valueAt(data, keys) !== undefined;
      }
      if (inside) taken += statement;
      else rest += statement;
    }
    // An entry may be written inline, or in several places. Rendered afresh, it can be pasted anywhere.
    const value = valueAt(parsed(body), keys);
    return { rest, piece: taken && value ? this.render(keys, value, text) : "" };
  },

  paste(text, _keys, piece) {
    const eol = lineEnding(text);
    const gap = !text.trim() || text.endsWith(eol + eol) ? "" : text.endsWith(eol) ? eol : eol + eol;
    return text + gap + piece;
  },

  // Only lists of tables are edited, and their order does not matter.
  insert(text, { keys, item }) {
    const piece = this.render(keys, [item], text);
    return text.includes(piece) ? text : this.paste(text, keys, piece);
  },

  withdraw(text, { keys, item }) {
    // A key that has been added to the table since would otherwise join the table before it.
    return text.replace(new RegExp(`${RegExp.escape(this.render(keys, [item], text))}(?=\\s*(\\[|$))`), "");
  },
};

/** The parser gives no positions, so lines are gathered until they parse. */
function* statements(text: string): Generator<string> {
  let gathered = "";
  for (const line of text.split(/(?<=\n)/)) {
    const open = gathered !== "" && !/[\]}]|"""|'''/.test(line);
    gathered += line;
    if (open || !parsed(gathered)) continue;
    yield gathered;
    gathered = "";
  }
  if (gathered) yield gathered;
}

function parsed(text: string): object | undefined {
  try {
    return parse(text, { integersAsBigInt: "asNeeded" });
  } catch {
    return undefined;
  }
}
