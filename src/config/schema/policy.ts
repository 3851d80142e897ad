import * as z from "zod";
import { CONDITION } from "./condition-text.ts";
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
  tools: targets
    .optional()
    .describe(
      "The tools that it covers, as `SERVER/NAME` patterns. `\"*\"` alone matches all. Use the server's key and its own names, also for a tool that you rename. `manifold check` warns of a pattern that matches only the new name, and fails if that is in a restriction. If the server really has a tool of that name too, list it in the server's `tools`.",
    ),
  prompts: targets
    .optional()
    .describe("The prompts that it covers, as `SERVER/NAME` patterns with the server's own names."),
  resources: targets
    .optional()
    .describe(
      "The resources that it covers, as `SERVER/URI` patterns. They match as `allowResources` does in an `allow` rule, and otherwise as `denyResources` does. A resource is judged by its server's own URI, however it was named. A subscription to one under `confirm` or `approve` is refused.",
    ),
  who: whom
    .refine((list) => list.length > 0, "is empty, so the rule would apply to nobody. Name someone, or remove it.")
    .default(["*"])
    .describe(
      'The callers that it applies to: `local` (stdio and the CLI), `key:NAME`, `user:SUB`, `group:NAME`, `email:ADDRESS`, `email:*@DOMAIN` or `"*"`. An address must be verified (`email_verified`), and its case is ignored. Other names are exact, so match part of one in `when`. Restrictions ignore the case of a group\'s name, and grants do not. Groups that a token leaves in doubt restrict, and never grant.',
    ),
  except: whom.default([]).describe("The callers that it does not apply to."),
};
export const NO_TARGET = 'needs "tools", "prompts" or "resources".';

const rule = z
  .strictObject({
    name: nonEmptyText.describe("Names the rule in the audit log and in `manifold explain`."),
    effect: z
      .enum(EFFECTS)
      .describe(
        "What the rule does to a call. Of all rules that match, `deny` beats `approve`, which beats `confirm`, which beats `allow`. `confirm` asks the caller's user, and denies if they decline, if `limits.question` passes, or if the client has no form elicitation. `approve` asks an admin or the rule's `approvers`. Both let an agreed call through even under `default: deny`, once the config then in force has judged it again.",
      ),
    ...ruleScope,
    when: nonEmptyText.optional().describe(CONDITION),
    message: nonEmptyText
      .optional()
      .describe(
        "What a caller is told when this rule stops a call, asks about one, or would have allowed other arguments.",
      ),
    approvers: approverList
      .optional()
      .describe(
        "For `effect: approve`, who may approve, named as in `who`. Default: any admin. Approvers need not be admins, and see only their rules' requests. Admins may deny any request, and `operator` may approve any. Nobody decides their own call. Every `approve` rule that matches must be satisfied, and one denial ends the request. A removed or blocked approver loses these rights at once, but their grants stand. With `[]`, only `operator` can approve.",
      ),
    observe: flag
      .default(false)
      .describe("Makes the rule decide nothing. The audit record's `observed` notes what it would have done."),
  })
  .refine((entry) => entry.tools ?? entry.prompts ?? entry.resources, NO_TARGET);

const test = z
  .strictObject({
    as: whom.default(["local"]).describe("The caller, and any groups that it is in."),
    tool: target.optional().describe("The tool to call, as `SERVER/NAME`."),
    prompt: target.optional().describe("The prompt to get, as `SERVER/NAME`."),
    resource: target.optional().describe("The resource to read, as `SERVER/URI`."),
    seen: z.array(nonEmptyText).default([]).describe("The marks that the caller has."),
    claims: z.record(z.string(), z.unknown()).default({}).describe("The value of `caller.claims`."),
    project: nonEmptyText.optional().describe("The value of `caller.project`."),
    args: z.record(z.string(), z.unknown()).default({}).describe("The call's arguments."),
    annotations: z.record(z.string(), flag).default({}).describe("The tool's annotations, as no server is started."),
    at: z.iso
      .datetime({ offset: true, error: "must be a time such as 2026-01-31T09:00:00Z." })
      .optional()
      .describe(
        "The value of `now`, such as `2026-01-31T09:00:00Z`. Set it for a rule that reads `now`, or the config loads only at some times.",
      ),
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
    .describe(
      "For each mark, `SERVER/NAME` patterns that name tools, prompts and resources alike. A caller gets the mark before such a call is sent, and rules read it in `seen`. Under `stdio`, marks end with the window. Under `serve` they belong to the caller, in every session and on every replica, and outlast a restart. A replica that cannot read them from Redis refuses calls.",
    ),
  markIdle: period
    .pipe(z.number().min(1, "must be at least 1ms."))
    .prefault("8h")
    .describe(
      "How long a caller keeps its marks without making any call. A marked call that is still open keeps them.",
    ),
  rules: z
    .array(rule)
    .default([])
    .describe(
      "Who may call what. Their order never matters: the strongest effect wins, and among equals the first by name is reported. A rule covers only the kinds that it names, so to withhold a whole server, name it under `tools`, `prompts` and `resources`.",
    ),
  tests: z
    .array(test)
    .default([])
    .describe(
      "Calls and the decisions expected for them, which `manifold check` verifies. A config whose tests fail is refused. A test of a removed key, a stopped caller or a server that lacks a value is skipped.",
    ),
});
