import * as z from "zod";
import type { Settings } from "../../config/load.ts";
import type { Parsed } from "../../config/schema/extensions.ts";
import { duration, integer, size, webUrl } from "../../config/schema/values.ts";

/** The form that Standard Webhooks prescribes: 24 to 64 bytes in base64. */
const signingSecret = z
  .string()
  .trim()
  .refine((text) => {
    const key = text.replace(/^whsec_/, "");
    const bytes = Buffer.from(key, "base64");
    return bytes.toString("base64") === key && bytes.length >= 24 && bytes.length <= 64;
  }, 'must be 24 to 64 bytes in base64, with or without "whsec_" before them. `openssl rand -base64 32` makes one.');

const approvals = z.strictObject({
  wait: duration
    .prefault("45s")
    .describe(
      "How long a call waits before its caller is told to call again. A call with the same caller, tool and arguments joins the same request.",
    ),
  expire: duration.prefault("15m").describe("How long a request waits for a decision, and a decision for its call."),
  perCaller: integer(1)
    .default(20)
    .describe("The most approvals that one caller has waiting for a decision. A process holds at most 10,000."),
  argumentSize: size
    .prefault("1MiB")
    .describe(
      "The largest arguments that a person is asked to confirm or approve. They are shown in full, so a larger call is refused.",
    ),
  webhook: webUrl
    .optional()
    .describe(
      "A URL that gets a JSON `POST` for each request, without its arguments. Under `serve` it carries a link to the dashboard, so set `http.publicUrl`. Without a 2xx in 10 seconds, it is sent again with the same `webhook-id`, after a second and then twice as long each time. That stops after ten attempts, on a 410, or when the request or the process ends. The URL is never logged.",
    ),
  webhookSecret: signingSecret
    .optional()
    .describe(
      "Signs what the webhook gets, so that a Standard Webhooks library can verify it. It is 24 to 64 bytes in base64, with or without `whsec_` before them. `openssl rand -base64 32` makes one.",
    ),
});

const policy = {
  approvals: approvals
    .prefault({})
    .describe(
      "How calls wait for approval. One decision goes to one call, and a grant does not cover a rule that was added meanwhile. A request whose call was cancelled can still be decided, which applies if the call is repeated. Requests are held in memory: they survive a reload, but a call that waits at shutdown is denied. Replicas keep them in Redis, until it restarts or fails over. A call that nobody could approve is denied at once.",
    ),
};

declare module "../../config/types.ts" {
  interface PolicyConfig extends Parsed<typeof policy> {}
}

export const settings: Settings = { policy };
