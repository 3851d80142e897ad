import type { Fault } from "../../gateway/feature.ts";
import { messageOf } from "../../protocol/errors.ts";
import { withTimeout } from "../../util/timeout.ts";
import { endpointEmbedder } from "./embedders/endpoint.ts";
import { HOW_TO_INSTALL, LIBRARY } from "./embedders/library.ts";
import type { ModelSettings } from "./settings.ts";

/** An endpoint may have to load its model first. */
const WAIT_SECONDS = 20;

/** Why searches would go by words alone. A local model is not run, since that could download it. */
export async function modelFaults({ model, url, headers }: ModelSettings): Promise<Fault[]> {
  if (!url) return isInstalled(LIBRARY) ? [] : [NOT_INSTALLED];
  const embedder = endpointEmbedder(model, url, headers);
  try {
    const message = `It did not answer within ${WAIT_SECONDS} s.`;
    await withTimeout(embedder.embed(["test"]), { milliseconds: WAIT_SECONDS * 1000, message });
    return [];
  } catch (error) {
    const message = `search.url cannot be used, so searches go by words alone. Cause: ${messageOf(error)}`;
    return [{ message, fix: "Check search.url, search.model and search.headers, and that the endpoint is running." }];
  } finally {
    embedder.close();
  }
}

const NOT_INSTALLED: Fault = {
  message: `search.model needs ${LIBRARY}, which is not installed, so searches go by words alone.`,
  fix: `${HOW_TO_INSTALL} Or set search.url.`,
};

function isInstalled(name: string): boolean {
  try {
    return Boolean(import.meta.resolve(name));
  } catch {
    return false;
  }
}
