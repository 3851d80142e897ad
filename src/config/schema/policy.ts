import * as z from "zod";
import { flag, namePart, nonEmptyText, period } from "./values.ts";
import { emptiable, who } from "./who.ts";

export const EFFECTS = ["allow", "confirm", "approve", "deny"] as const;

export const target = nonEmptyText.refine(
  (text) => text === "*" || /.\/./s.test(text),
  'must be SERVER/NAME, such as "files/read_*".',
);
export const targets = z.array(target).min(1, "is empty, so it would match nothing. Name something, or remove it.");
const listed = (value: unknown): unknown => (typeof value === "string" ? [value] : value);
export const whom = z.preprocess(listed, z.array(who));
export const approverList = z.preprocess(listed, emptiable(who));

/** What a rule or a rate limit is about. */
export const ruleScope = {
  tools: targets.optional().describe("SERVER/NAME patterns, with the server's own names."),
  prompts: targets.optional().describe("SERVER/NAME patterns, with the server's own names."),
  resources: targets.optional().describe("SERVER/URI patterns."),
  who: whom
    .refine((list) => list.length > 0, "is empty, so the rule would apply to nobody. Name someone, or remove it.")
    .default(["*"])
    .describe("The callers that it applies to."),
  except: whom.default([]).describe("The callers that it does not apply to."),
};
export const NO_TARGET = 'needs "tools", "prompts" or "resources".';

const rule = z
  .strictObject({
    name: nonEmptyText.describe("Names the rule in the audit log and in `manifold explain`."),
    effect: z
      .enum(EFFECTS)
      .describe("Of all rules that match, deny beats approve, approve confirm, and confirm allow."),
    ...ruleScope,
    when: nonEmptyText.optional().describe("A CEL condition over args, caller, tool, seen and now."),
    message: nonEmptyText.optional().describe("What a caller is told when this rule stops a call, or asks about one."),
    approvers: approverList
      .optional()
      .describe("For effect: approve, who may approve. They need not be admins. Without it, any admin may."),
    observe: flag.default(false).describe("Only record in the audit log what the rule would have done."),
  })
  .refine((entry) => entry.tools ?? entry.prompts ?? entry.resources, NO_TARGET);

const test = z
  .strictObject({
    as: whom.default(["local"]).describe("The caller, and any groups that it is in."),
    tool: target.optional().describe("SERVER/NAME."),
    prompt: target.optional().describe("SERVER/NAME."),
    resource: target.optional().describe("SERVER/URI."),
    seen: z.array(nonEmptyText).default([]).describe("The marks that the caller has."),
    claims: z.record(z.string(), z.unknown()).default({}).describe("The value of caller.claims."),
    project: nonEmptyText.optional().describe("The value of caller.project."),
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

export const policySchema = z.strictObject({
  default: z.enum(["allow", "deny"]).default("allow").describe("The decision when no rule matches."),
  marks: z
    .record(namePart.min(1), targets)
    .default({})
    .describe("For each mark, SERVER/NAME patterns. A caller who uses such a tool, prompt or resource gets the mark."),
  markIdle: period
    .pipe(z.number().min(1, "must be at least 1ms."))
    .prefault("8h")
    .describe("How long a caller keeps its marks without a call."),
  rules: z.array(rule).default([]).describe("Who may call what. Their order never matters."),
  tests: z.array(test).default([]).describe("Decisions that `manifold check` verifies."),
});
