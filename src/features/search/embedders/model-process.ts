// Usage: model-process.js MODEL CACHE_FOLDER. It answers each list of texts from its parent with their vectors.
import { messageOf } from "../../../protocol/errors.ts";
import { HOW_TO_INSTALL, LIBRARY } from "./library.ts";
import type { ModelAnswer } from "./local.ts";

type Extractor = (texts: string[], options: object) => Promise<{ tolist(): number[][] }>;

const [model, cache_dir] = process.argv.slice(2);

async function load(): Promise<Extractor> {
  const { pipeline } = await import(LIBRARY).catch(() => {
    throw new Error(`It needs ${LIBRARY}. ${HOW_TO_INSTALL}`);
  });
  const open = (dtype: string): Promise<Extractor> =>
    pipeline("feature-extraction", model, { cache_dir, dtype, session_options: { intraOpNumThreads: 1 } });
  // Not every model has quantized weights.
  return open("q8").catch(() => open("fp32"));
}

let extractor: Promise<Extractor> | undefined;
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
process.on("message", async (texts: string[]) => {
  extractor ??= load();
  const answer: ModelAnswer = await extractor
    .then((extract) => extract(texts, { pooling: "mean" }))
    .then(
      (tensor) => ({ vectors: tensor.tolist() }),
      (error) => ({ error: messageOf(error) }),
    );
  process.send?.(answer);
});
