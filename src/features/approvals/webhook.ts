import { type Dispatcher, request } from "undici";
import { dispatcherFor } from "../../config/proxy.ts";
import { log } from "../../telemetry/log.ts";
import { timeoutSignal } from "../../util/timeout.ts";
import type { Approval } from "./store.ts";

const TIMEOUT_MS = 10_000;

/** Posts once, and never rejects. The URL is a secret, so a failure is logged by its code alone. */
export async function announce(
  url: string,
  { id, expiresAt }: Approval,
  summary: object,
  closing: AbortSignal,
): Promise<void> {
  // Chat services read `text` as markup, so it holds nothing that a caller or a server chose.
  const text = `A call waits for approval ${id} in Manifold.`;
  const failed = (cause: unknown): void => log.warn(`policy.approvals.webhook did not take approval ${id} (${cause}).`);
  // Approvals are rare, so no connection is kept.
  let dispatcher: Dispatcher | undefined;
  try {
    dispatcher = dispatcherFor(process.env);
    const { statusCode, body } = await request(url, {
      dispatcher,
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ version: 1, text, ...summary, expiresAt }),
      signal: AbortSignal.any([timeoutSignal(TIMEOUT_MS), closing]),
    });
    await body.dump();
    if (statusCode >= 300) failed(`HTTP ${statusCode}`);
  } catch (error) {
    const { code, name } = error as NodeJS.ErrnoException;
    failed(typeof code === "string" ? code : name);
  } finally {
    await dispatcher?.destroy();
  }
}
