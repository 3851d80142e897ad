import type { Json } from "../../../json/json.ts";

import { vocabulary } from "./lexicon.ts";
import { isChinese } from "./words.ts";

export interface Searchable {
  /** The server's own name for the tool, or what it was renamed to, without the prefix. */
  readonly name: string;
  readonly exposed: string;
  readonly server: string;
  readonly serverDescription?: string;
  readonly definition: Json;
}

const MAX_CHARACTERS = 2000;
const MAX_PARAMETERS = 40;
/** BM25's b and k1. */
const LENGTH_PENALTY = 0.5;
const SATURATION = 3;
/** Below this share of the usual length, being shorter earns no more. */
const SHORTEST = 0.75;

interface Field {
  readonly weight: number;
  /** In distinct words. Fixed rather than averaged, so that the index is built in one pass. */
  readonly usualLength: number;
  text(tool: Searchable): string;
}

const textOf = (json: Json | undefined, key: string): string => json?.get(key)?.string?.slice(0, MAX_CHARACTERS) ?? "";
const title = ({ definition }: Searchable): string =>
  textOf(definition, "title") || textOf(definition.get("annotations"), "title");

function parameters({ definition }: Searchable): string {
  const properties = [...(definition.get("inputSchema")?.get("properties")?.each().take(MAX_PARAMETERS) ?? [])];
  const choices = (property: Json): string => property.get("enum")?.text.slice(0, MAX_CHARACTERS) ?? "";
  return properties.map((each) => `${each.key} ${textOf(each, "description")} ${choices(each)}`).join(" ");
}

const FIELDS: readonly Field[] = [
  { weight: 4, usualLength: 3, text: (tool) => `${tool.name} ${title(tool)}` },
  { weight: 1, usualLength: 20, text: (tool) => textOf(tool.definition, "description") },
  { weight: 0.5, usualLength: 20, text: parameters },
  { weight: 2, usualLength: 3, text: (tool) => tool.server },
  { weight: 0.5, usualLength: 20, text: (tool) => tool.serverDescription ?? "" },
];

export const nameWords = ({ name }: Searchable): string[] => vocabulary(name.slice(0, MAX_CHARACTERS));

/** How strongly each term describes a tool, from 0 to 1 (BM25F). A term counts once in a field: repeating it gains nothing. */
export function weighTerms(tool: Searchable, termOf: (word: string) => string): Map<string, number> {
  const weights = new Map<string, number>();
  for (const { weight, usualLength, text } of FIELDS) {
    const terms = [...new Set(vocabulary(text(tool).slice(0, MAX_CHARACTERS)).map(termOf))];
    // Chinese is there twice, as pairs and in English; it is as long as the longer of the two.
    const pairs = terms.filter(isChinese).length;
    const length = Math.max(terms.length - pairs, pairs / 2);
    const share = weight / (1 - LENGTH_PENALTY + LENGTH_PENALTY * Math.max(SHORTEST, length / usualLength));
    for (const term of terms) weights.set(term, (weights.get(term) ?? 0) + share);
  }
  for (const [term, weight] of weights) weights.set(term, weight / (SATURATION + weight));
  return weights;
}
