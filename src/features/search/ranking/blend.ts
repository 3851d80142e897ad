/**
 * What the best match by words is worth, in standard deviations of the cosines. That unit suits any model, whether its
 * cosines spread from 0 to 1 or crowd around 0.8. It was chosen on the benchmark's even tasks and on other public sets.
 */
const WORDS_WEIGHT = 4;
/** Copies of one tool on several servers have equal cosines. The words' part must not then vanish in rounding. */
const MIN_DEVIATION = 1e-6;

/** Adds the two scores rather than their ranks, so that a clear winner by either stays one. A cosine is NaN while unknown. */
export function blend(byWords: Float64Array, cosines: Float64Array): Float64Array {
  const known = cosines.filter((cosine) => !Number.isNaN(cosine));
  const mean = known.reduce((sum, cosine) => sum + cosine, 0) / known.length || 0;
  const variance = known.reduce((sum, cosine) => sum + (cosine - mean) ** 2, 0) / known.length || 0;
  const deviation = Math.max(Math.sqrt(variance), MIN_DEVIATION);
  const scale = (WORDS_WEIGHT * deviation) / (byWords.reduce((best, score) => Math.max(best, score), 0) || 1);
  return byWords.map((score, tool) => {
    const cosine = cosines[tool] as number;
    // A tool that has no vector yet counts as average, if its words match at all.
    const meaning = Number.isNaN(cosine) ? score && mean : cosine;
    return score * scale + Math.max(0, meaning);
  });
}
