import { setImmediate as nextTurn } from "node:timers/promises";
import { blend } from "./blend.ts";
import { nameWords, type Searchable, weighTerms } from "./fields.ts";
import { Postings } from "./postings.ts";
import { emphasis, queryWords } from "./query.ts";
import { Terms } from "./terms.ts";
import { stem } from "./words.ts";

const SLICE_MS = 2;
export const MAX_QUERY_CHARACTERS = 1000;
/** Below 1, so that one rare word does not outweigh the rest of a request. */
const RARITY_POWER = 0.7;
/** What a tool gains when the query accounts for every word of its name. */
const WHOLE_NAME = 0.8;
/** Above anything that words can add up to. */
const EXACT_NAME = 1e6;

/** `readFile`, `read_file` and `read file` are one name. */
const spelling = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

/** Ranks tools for a query in plain language. The same tools and query always give the same order. */
export class SearchIndex<T extends Searchable> {
  readonly tools: T[] = [];
  private readonly byServer = new Map<string, number[]>();
  private readonly terms = new Terms();
  private readonly postings = new Postings();
  private readonly nameShares = new Postings();
  private readonly spellings = new Postings();

  /** Works in short slices, so that calls go on meanwhile. */
  static async build<T extends Searchable>(items: readonly T[]): Promise<SearchIndex<T>> {
    const index = new SearchIndex<T>();
    let sliceEnd = performance.now() + SLICE_MS;
    for (const item of items) {
      index.add(item);
      if (performance.now() < sliceEnd) continue;
      await nextTurn();
      sliceEnd = performance.now() + SLICE_MS;
    }
    return index;
  }

  /** Best first; tools that score the same keep their order. */
  search(query: string, { limit, server }: { limit: number; server?: string }, similarities?: Float64Array): T[] {
    const byWords = this.score(query.slice(0, MAX_QUERY_CHARACTERS));
    const scores = similarities ? blend(byWords, similarities) : byWords;
    this.favourExactName(scores, query.slice(0, MAX_QUERY_CHARACTERS).trim());
    const best: { tool: T; score: number }[] = [];
    this.tools.forEach((tool, position) => {
      const score = scores[position] as number;
      if (score <= (best[limit - 1]?.score ?? 0) || (server !== undefined && tool.server !== server)) return;
      best.splice(best.findLastIndex((other) => other.score >= score) + 1, 0, { tool, score });
      if (best.length > limit) best.pop();
    });
    return best.map(({ tool }) => tool);
  }

  private add(tool: T): void {
    const position = this.tools.push(tool) - 1;
    const siblings = this.byServer.get(tool.server) ?? [];
    if (siblings.push(position) === 1) this.byServer.set(tool.server, siblings);
    for (const [term, weight] of weighTerms(tool, this.terms.learn)) this.postings.add(term, position, weight);
    const nameTerms = new Set(nameWords(tool).map(this.terms.learn));
    for (const term of nameTerms) this.nameShares.add(term, position, 1 / nameTerms.size);
    for (const name of new Set([tool.name, tool.exposed].map(spelling)))
      if (name) this.spellings.add(name, position, 1);
  }

  private score(query: string): Float64Array {
    const scores = new Float64Array(this.tools.length);
    const gains = new Float64Array(this.tools.length);
    const asked = new Map<string, number>();
    for (const word of queryWords(query)) {
      gains.fill(0);
      const ceiling = this.rarity(stem(word));
      for (const [term, trust] of this.terms.meanings(word)) {
        asked.set(term, Math.max(trust, asked.get(term) ?? 0));
        // A rare synonym of a common word says no more than the word does.
        const worth = emphasis(word) * trust * Math.min(this.rarity(term), ceiling);
        this.postings.each(term, (tool, weight) => {
          // Only a word's best meaning counts, so a tool gains nothing by listing synonyms.
          const extra = Math.max(0, worth * weight - (gains[tool] as number));
          (gains[tool] as number) += extra;
          (scores[tool] as number) += extra;
        });
      }
    }
    const plain = scores.slice();
    this.favourCoveredNames(scores, plain, asked);
    this.favourRelevantServers(scores, plain);
    return scores;
  }

  /** For "list users", `list_users` is likelier than `list_user_sessions`, which is about something else too. */
  private favourCoveredNames(scores: Float64Array, plain: Float64Array, asked: Map<string, number>): void {
    for (const [term, trust] of asked) {
      this.nameShares.each(term, (tool, share) => {
        (scores[tool] as number) += (plain[tool] as number) * WHOLE_NAME * trust * share;
      });
    }
  }

  /** A server's tools say between them what it is for, so a tool that matches gains its server's average. */
  private favourRelevantServers(scores: Float64Array, plain: Float64Array): void {
    for (const positions of this.byServer.values()) {
      // One more than there are, so that a server with a single tool does not count it twice.
      const average = positions.reduce((sum, tool) => sum + (plain[tool] as number), 0) / (positions.length + 1);
      for (const tool of positions) if (plain[tool]) (scores[tool] as number) += average;
    }
  }

  private favourExactName(scores: Float64Array, typed: string): void {
    this.spellings.each(spelling(typed), (tool) => {
      const { name, exposed } = this.tools[tool] as T;
      (scores[tool] as number) += EXACT_NAME * (typed === exposed ? 3 : typed === name ? 2 : 1);
    });
  }

  /** BM25's inverse document frequency, flattened. */
  private rarity(term: string): number {
    const count = this.postings.count(term);
    return Math.log(1 + (this.tools.length - count + 0.5) / (count + 0.5)) ** RARITY_POWER;
  }
}
