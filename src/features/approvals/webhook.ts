import { setTimeout as sleep } from "node:timers/promises";
import { Webhook } from "standardwebhooks";
import { type Dispatcher, request } from "undici";
import { dispatcherFor } from "../../config/proxy.ts";
import type { FeatureContext } from "../../gateway/feature.ts";
import { log } from "../../telemetry/log.ts";
import { timeoutSignal } from "../../util/timeout.ts";
import type { Approval, ApprovalStore } from "./store.ts";

const TIMEOUT_MS = 10_000;
const FIRST_RETRY_MS = 1000;
const MAX_ATTEMPTS = 10;
/** Standard Webhooks gives this status the meaning "send no more". */
const GONE = "HTTP 410";

type Gateway = Pick<FeatureContext, "config" | "closing">;

/** Posts until the webhook takes it or the request no longer waits. Never rejects. */
export async function announce(
  gateway: Gateway,
  store: ApprovalStore,
  { id, expiresAt }: Pick<Approval, "id" | "expiresAt">,
  summary: object,
  url: string | undefined,
): Promise<void> {
  // Chat services read `text` as markup, so it holds nothing that a caller or a server chose.
  const text = `A call waits for approval ${id} in Manifold.${url ? ` ${url}` : ""}`;
  const body = JSON.stringify({ version: 1, text, ...summary, expiresAt, url });
  const { closing: signal } = gateway;
  for (let attempt = 1; ; attempt++) {
    const failure = await post(gateway, `msg_${id}`, body);
    if (!failure || signal.aborted) return;
    const isLast = attempt === MAX_ATTEMPTS || failure === GONE;
    const next = isLast ? "It is not sent again." : "It is sent again while the request waits.";
    log.warn(`policy.approvals.webhook did not take approval ${id} (${failure}). ${next}`);
    if (isLast) return;
    // The jitter keeps requests that failed together from coming back together.
    const delay = FIRST_RETRY_MS * 2 ** (attempt - 1) * (1 + Math.random() / 4);
    await sleep(delay, undefined, { signal, ref: false }).catch(() => {});
    if (signal.aborted || Date.now() >= Date.parse(expiresAt)) return;
    // While the store is down, the request may well be waiting.
    const waiting = await store.waiting().catch(() => [{ id }]);
    if (!waiting.some((each) => each.id === id)) return;
  }
}

/** Resolves to why it failed. The URL is a secret, so that is only a code. A reload's URL and secret apply at once. */
async function post({ config, closing }: Gateway, messageId: string, body: string): Promise<string | undefined> {
  const { webhook, webhookSecret } = config.policy.approvals;
  if (!webhook) return undefined;
  // Approvals are rare, so no connection is kept.
  let dispatcher: Dispatcher | undefined;
  try {
    dispatcher = dispatcherFor(process.env);
    const now = new Date();
    const headers = {
      "content-type": "application/json",
      "webhook-id": messageId,
      "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
      "webhook-signature": webhookSecret && new Webhook(webhookSecret).sign(messageId, now, body),
    };
    const signal = AbortSignal.any([timeoutSignal(TIMEOUT_MS), closing]);
    const response = await request(webhook, { dispatcher, method: "POST", headers, body, signal });
    await response.body.dump();
    return response.statusCode >= 300 ? `HTTP ${response.statusCode}` : undefined;
  } catch (error) {
    const { code, name } = error as NodeJS.ErrnoException;
    return typeof code === "string" ? code : name;
  } finally {
    await dispatcher?.destroy();
  }
}
