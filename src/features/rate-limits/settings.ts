import * as z from "zod";
import type { Settings } from "../../config/load.ts";
import { checkScope } from "../../config/policy.ts";
import type { Parsed } from "../../config/schema/extensions.ts";
import { NO_TARGET, ruleScope } from "../../config/schema/policy.ts";

const PERIODS = { s: 1000, min: 60_000, h: 3_600_000, d: 86_400_000 };
const RATE = /^([1-9]\d{0,14}) ?\/ ?(s|min|h|d)$/;
const NOT_A_RATE = "must be a number of calls and a period, such as 60/min. The periods are s, min, h, d.";

const rateLimit = z
  .strictObject({
    ...ruleScope,
    per: z.enum(["caller", "all"]).default("caller").describe("Whether each caller has a count, or all share one."),
    rate: z
      .string(NOT_A_RATE)
      .regex(RATE, NOT_A_RATE)
      .transform((text) => {
        const [, calls, period] = RATE.exec(text) ?? [];
        return { text, calls: Number(calls), periodMs: PERIODS[period as keyof typeof PERIODS] };
      })
      .describe(
        "The most calls per `s`, `min`, `h` or `d`, such as `60/min`. A period starts with its first call, so up to twice the rate can pass around the end of one.",
      ),
  })
  .refine((entry) => entry.tools ?? entry.prompts ?? entry.resources, NO_TARGET);

export type RateLimit = z.output<typeof rateLimit>;

const policy = {
  rateLimits: z
    .array(rateLimit)
    .default([])
    .describe(
      "How often tools, prompts and resources may be used. All that an entry names shares its count, and a call must fit in every entry that applies. A call counts once, and not at all if it reaches no server, though it holds its place while it waits for a person. Completions, subscriptions and task requests do not count. Each process counts for itself, but replicas share counts. A reload keeps a count unless the entry's targets, callers, `per` or period change.",
    ),
};

declare module "../../config/types.ts" {
  interface PolicyConfig extends Parsed<typeof policy> {}
}

export const settings: Settings = {
  policy,
  read(config, file) {
    for (const [index, limit] of config.policy.rateLimits.entries())
      checkScope(file, ["policy", "rateLimits", index], limit);
  },
};
