import { GLOSSARY } from "./glossary.ts";
import { SYNONYMS } from "./synonyms.ts";
import { TOPICS } from "./topics.ts";
import { isChinese, stem, words } from "./words.ts";

const groups = (list: string): string[][] => list.split(/[|\n]/).map((group) => group.trim().split(" "));

/** Looks up the terms that share a group with a term. */
function companions(list: string): (term: string) => Iterable<string> {
  const byTerm = new Map<string, Set<string>>();
  for (const group of groups(list)) {
    const stems = group.map(stem);
    for (const term of stems) byTerm.set(term, new Set([...(byTerm.get(term) ?? []), ...stems]));
  }
  return (term) => byTerm.get(term) ?? [];
}

export const synonymsOf = companions(SYNONYMS);
export const sameTopicAs = companions(TOPICS);

const english = new Map<string, string[]>();
for (const group of groups(GLOSSARY)) {
  const meaning = group.filter((word) => !isChinese(word));
  for (const word of group.filter(isChinese)) english.set(word, meaning);
}
const LONGEST_ENTRY = Math.max(...[...english.keys()].map((word) => word.length));

/** The English for each word that the glossary knows, taking the longest at each place. */
function translate(run: string): string[] {
  const found: string[] = [];
  for (let at = 0; at < run.length;) {
    let length = Math.min(LONGEST_ENTRY, run.length - at);
    while (length > 1 && !english.has(run.slice(at, at + length))) length--;
    found.push(...(english.get(run.slice(at, at + length)) ?? []));
    at += length;
  }
  return found;
}

/** Overlapping pairs of characters match Chinese words without knowing where they end. */
const pairs = (run: string): string[] =>
  Array.from({ length: Math.max(1, run.length - 1) }, (_, at) => run.slice(at, at + 2));

/** A text's words, with Chinese both as itself and in English, so that either language finds the other. */
export const vocabulary = (text: string): string[] =>
  words(text).flatMap((word) => (isChinese(word) ? [...pairs(word), ...translate(word)] : word));

/** Japanese shares its characters with Chinese, but the glossary would leave little of it but the particles. */
const KANA = /[\p{sc=Hiragana}\p{sc=Katakana}]/u;

/** The glossary's English for a Chinese text, since most small embedding models know English alone. Other text is kept. */
export function inEnglish(text: string): string {
  const all = words(text);
  if (!all.some(isChinese) || KANA.test(text)) return text;
  return [...new Set(all.flatMap((word) => (isChinese(word) ? translate(word) : word)))].join(" ") || text;
}
