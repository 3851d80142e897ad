import * as z from "zod";
import { hasLostBoundary } from "../regex-slips.ts";
import { who } from "./auth.ts";
import { duration, filled, flag, integer, size, webUrl } from "./values.ts";

export const EFFECTS = ["allow", "confirm", "approve", "deny"] as const;

export const target = filled.refine(
  (text) => text === "*" || /.\/./s.test(text),
  'must be SERVER/NAME, such as "files/read_*".',
);
export const targets = z.array(target).min(1, "is empty, so it would match nothing. Name something, or remove it.");
export const whom = z.preprocess((value) => (typeof value === "string" ? [value] : value), z.array(who));

/** What a rule or a rate limit is about. */
const scope = {
  tools: targets.optional().describe("SERVER/NAME patterns, with the server's own names."),
  prompts: targets.optional().describe("SERVER/NAME patterns, with the server's own names."),
  resources: targets.optional().describe("SERVER/URI patterns."),
  who: whom
    .refine((list) => list.length > 0, "is empty, so the rule would apply to nobody. Name someone, or remove it.")
    .default(["*"])
    .describe("The callers that it applies to."),
  except: whom.default([]).describe("The callers that it does not apply to."),
};
const NO_TARGET = 'needs "tools", "prompts" or "resources".';

const rule = z
  .strictObject({
    name: filled.describe("Names the rule in the audit log and in `manifold explain`."),
    effect: z
      .enum(EFFECTS)
      .describe("Of all rules that match, deny beats approve, approve confirm, and confirm allow."),
    ...scope,
    when: filled.optional().describe("A CEL condition over args, caller, tool and now."),
    message: filled.optional().describe("What a caller is told when this rule stops a call, or asks about one."),
    observe: flag.default(false).describe("Only record in the audit log what the rule would have done."),
  })
  .refine((entry) => entry.tools ?? entry.prompts ?? entry.resources, NO_TARGET);

const test = z
  .strictObject({
    as: whom.default(["local"]).describe("The caller, and any groups that it is in."),
    tool: target.optional().describe("SERVER/NAME."),
    prompt: target.optional().describe("SERVER/NAME."),
    resource: target.optional().describe("SERVER/URI."),
    args: z.record(z.string(), z.unknown()).default({}).describe("The call's arguments."),
    annotations: z.record(z.string(), flag).default({}).describe("The tool's annotations, as no server is started."),
    at: z.iso
      .datetime({ offset: true, error: "must be a time such as 2026-01-31T09:00:00Z." })
      .optional()
      .describe("The value of now."),
    expect: z.enum(EFFECTS).describe("The decision that the policy should reach."),
  })
  .refine(
    ({ tool, prompt, resource }) => [tool, prompt, resource].filter(Boolean).length === 1,
    'needs one of "tool", "prompt" and "resource".',
  );

const PERIODS = { s: 1000, min: 60_000, h: 3_600_000, d: 86_400_000 };
const RATE = /^([1-9]\d{0,14}) ?\/ ?(s|min|h|d)$/;
const NOT_A_RATE = "must be a number of calls and a period, such as 60/min. The periods are s, min, h, d.";

const rateLimit = z
  .strictObject({
    ...scope,
    per: z.enum(["caller", "all"]).default("caller").describe("Whether each caller has a count, or all share one."),
    rate: z
      .string(NOT_A_RATE)
      .regex(RATE, NOT_A_RATE)
      .transform((text) => {
        const [, calls, period] = RATE.exec(text) ?? [];
        return { text, calls: Number(calls), periodMs: PERIODS[period as keyof typeof PERIODS] };
      })
      .describe("The most calls in a period, such as 60/min."),
  })
  .refine((entry) => entry.tools ?? entry.prompts ?? entry.resources, NO_TARGET);

const approvals = z.strictObject({
  wait: duration.prefault("45s").describe("How long a call waits before its caller is told to call again."),
  expire: duration.prefault("15m").describe("How long a request waits for a decision, and a decision for its call."),
  perCaller: integer(1).default(20).describe("The most approvals that one caller has waiting for a decision."),
  argumentSize: size.prefault("1MiB").describe("The largest arguments that a person is asked to confirm or approve."),
  webhook: webUrl.optional().describe("A URL that is told of each request, without argument values."),
});

const pattern = filled
  .refine((text) => !hasLostBoundary(text), "has a \\b that is read as a backspace. Use single quotes, or write \\\\b.")
  .describe("A regular expression in RE2 syntax.");

const redaction = z.union([z.literal("secrets"), z.strictObject({ pattern })], {
  error: "must be secrets, or { pattern: REGEX }.",
});

export const policySchema = z.strictObject({
  default: z.enum(["allow", "deny"]).default("allow").describe("The decision when no rule matches."),
  rules: z.array(rule).default([]).describe("Who may call what. Their order never matters."),
  approvals: approvals.prefault({}).describe("How calls wait for an admin."),
  rateLimits: z.array(rateLimit).default([]).describe("How often things may be called."),
  redactResults: z.array(redaction).default([]).describe("What to remove from everything that servers say to clients."),
  tests: z.array(test).default([]).describe("Decisions that `manifold check` verifies."),
});
