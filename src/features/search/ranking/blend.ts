/** Small, so that the first few places of either ranking count for much more than the next. */
const RANK_OFFSET = 5;
/** What the words count for, against the meaning. Chosen on the benchmark's even tasks. */
const WORDS_WEIGHT = 0.7;
/** Later places add too little to matter, and sorting them all would be most of a search. */
const PLACES = 100;

/** Reciprocal rank fusion, which needs no two rankings to share a scale. A tool has no place where it has 0 or NaN. */
export function blend(byWords: Float64Array, byMeaning: Float64Array): Float64Array {
  const fused = new Float64Array(byWords.length);
  const add = (scores: Float64Array, weight: number): void => {
    const least =
      scores
        .filter((score) => score > 0)
        .sort()
        .at(-PLACES) ?? Number.MIN_VALUE;
    const placed = [...scores.keys().filter((tool) => (scores[tool] as number) >= least)];
    placed.sort((one, other) => (scores[other] as number) - (scores[one] as number));
    for (const [place, tool] of placed.entries()) (fused[tool] as number) += weight / (RANK_OFFSET + place);
  };
  add(byWords, WORDS_WEIGHT);
  add(byMeaning, 1 - WORDS_WEIGHT);
  return fused;
}
