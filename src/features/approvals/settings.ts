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
  wait: duration.prefault("45s").describe("How long a call waits before its caller is told to call again."),
  expire: duration.prefault("15m").describe("How long a request waits for a decision, and a decision for its call."),
  perCaller: integer(1).default(20).describe("The most approvals that one caller has waiting for a decision."),
  argumentSize: size.prefault("1MiB").describe("The largest arguments that a person is asked to confirm or approve."),
  webhook: webUrl.optional().describe("A URL that is told of each request, without argument values."),
  webhookSecret: signingSecret.optional().describe("Signs what the webhook gets, as Standard Webhooks prescribes."),
});

const policy = { approvals: approvals.prefault({}).describe("How calls wait for approval.") };

declare module "../../config/types.ts" {
  interface PolicyConfig extends Parsed<typeof policy> {}
}

export const settings: Settings = { policy };
