import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { ConfigError } from "../../config/error.ts";
import { mappingOf } from "../../util/mapping.ts";
import { type Entry, valueAt } from "./dialects.ts";
import type { Insertion } from "./editor.ts";
import { dataOf, editorFor, parse } from "./formats.ts";

/** What is to happen to one file. */
export interface Change {
  path: string;
  existed: boolean;
  before: string;
  after: string;
  removed: string[][];
  added: string[][];
  /** The rules that are added to the file's lists. */
  inserted: Insertion[];
}

export interface Addition {
  keys: string[];
  piece: string;
}

/** Cuts and pastes entries, and proves that nothing else in the file has changed. */
export function changeOf(path: string, before: string, removed: string[][], additions: Addition[]): Change {
  const editor = editorFor(path);
  const added = additions.map(({ keys }) => keys);
  const cleared = [...removed, ...added].reduce((text, keys) => editor.cut(text, keys).rest, before);
  const after = additions.reduce((text, { keys, piece }) => editor.paste(text, keys, piece), cleared);
  const others = (text: string): unknown =>
    [...removed, ...added].reduce(without, mappingOf(dataOf(parse(text, path))));
  try {
    if (isDeepStrictEqual(others(before), others(after)))
      return { path, existed: existsSync(path), before, after, removed, added, inserted: [] };
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
  }
  throw ConfigError.about(path, "cannot be edited safely as it is laid out. Give each server a section of its own.");
}

/** Adds the rules that the file lacks. */
export function withRules(change: Change, rules: Insertion[]): Change {
  const { path } = change;
  let { after } = change;
  const inserted: Insertion[] = [];
  for (const rule of rules) {
    const edited = editorFor(path).insert(after, rule);
    if (edited !== after) inserted.push(rule);
    after = edited;
  }
  // Throws if the file is laid out in a way that the editor has damaged.
  parse(after, path);
  return { ...change, after, inserted };
}

function without(data: Entry, [key = "", ...rest]: string[]): Entry {
  const { [key]: inner, ...others } = data;
  const left = rest.length ? without(mappingOf(inner), rest) : {};
  return Object.keys(left).length ? { ...others, [key]: left } : others;
}

export function entryAt(text: string, path: string, keys: string[]): unknown {
  return valueAt(dataOf(parse(text, path), true), keys);
}
