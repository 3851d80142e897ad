import { request } from "undici";
import * as z from "zod";
import { dispatcherFor } from "../../../config/proxy.ts";
import { timeoutSignal } from "../../../util/timeout.ts";
import type { Embedder } from "./embedder.ts";

const TIMEOUT_MS = 60_000;
const answer = z.object({
  data: z.array(z.object({ index: z.int().optional(), embedding: z.array(z.number()).min(1) })),
});

/** An OpenAI-compatible endpoint. `url` may stop at `/v1`. */
export function endpointEmbedder(model: string, url: string, headers: Record<string, string>): Embedder {
  const dispatcher = dispatcherFor(process.env);
  const address = new URL(url);
  address.pathname = address.pathname.replace(/\/v1\/?$/, "/v1/embeddings");
  return {
    batchSize: 64,
    async embed(input) {
      const { statusCode, body } = await request(address, {
        method: "POST",
        headers: { "content-type": "application/json", ...headers },
        body: JSON.stringify({ model, input }),
        dispatcher,
        signal: timeoutSignal(TIMEOUT_MS),
      });
      const { data } = answer.safeParse(await body.json().catch(() => undefined)).data ?? {};
      if (statusCode !== 200 || data?.length !== input.length)
        throw new Error(`search.url answered with HTTP ${statusCode}, and not with one embedding for each text.`);
      return data.toSorted((a, b) => (a.index ?? 0) - (b.index ?? 0)).map(({ embedding }) => embedding);
    },
    close: () => void dispatcher.destroy().catch(() => {}),
  };
}
