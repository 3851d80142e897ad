import { fork } from "node:child_process";
import { once } from "node:events";
import { extname } from "node:path";
import type { Embedder } from "./embedder.ts";

export type ModelAnswer = { vectors: number[][] } | { error: string };

/** Runs the model in a process of its own, where it can neither hold up a call nor write to the gateway's stdout. */
export function localEmbedder(model: string, cacheDir: string): Embedder {
  const program = new URL(`model-process${extname(import.meta.url)}`, import.meta.url);
  const child = fork(program, [model, cacheDir], { execArgv: [], stdio: ["ignore", "ignore", "ignore", "ipc"] });
  const ended = new AbortController();
  const end = (): void => ended.abort(new Error("The model's process ended."));
  child.on("exit", end).on("error", end);
  let last: Promise<unknown> = Promise.resolve();
  const ask = async (texts: readonly string[]): Promise<number[][]> => {
    ended.signal.throwIfAborted();
    child.send(texts);
    const [answer] = (await once(child, "message", { signal: ended.signal }).catch(() =>
      Promise.reject(ended.signal.reason),
    )) as [ModelAnswer];
    if ("error" in answer) throw new Error(answer.error);
    return answer.vectors;
  };
  return {
    batchSize: 1,
    embed(texts) {
      const vectors = last.then(() => ask(texts));
      last = vectors.catch(() => {});
      return vectors;
    },
    close: () => void child.kill("SIGKILL"),
  };
}
