import * as z from "zod";
import type { Json } from "../../json/json.ts";
import { messageOf } from "../../protocol/errors.ts";
import { mirroredArguments } from "../../protocol/headers.ts";
import type { ListKind } from "../../protocol/lists.ts";

// What the SDKs' clients demand of each item. They reject a whole list over one invalid item.
const text = z.string().optional();
const flag = z.boolean().optional();
const anyObject = z.looseObject({});
const icon = z.looseObject({
  src: z.string(),
  mimeType: text,
  sizes: z.array(z.string()).optional(),
  theme: z.enum(["light", "dark"]).optional(),
});
const described = {
  name: z.string().min(1),
  title: text,
  description: text,
  icons: z.array(icon).optional(),
  _meta: anyObject.optional(),
};
const objectSchema = z.looseObject({
  type: z.literal("object"),
  properties: z.record(z.string(), z.record(z.string(), z.json())).optional(),
  required: z.array(z.string()).optional(),
});
const annotations = z
  .looseObject({
    audience: z.array(z.enum(["user", "assistant"])).optional(),
    priority: z.number().min(0).max(1).optional(),
    lastModified: z.iso.datetime({ offset: true }).optional(),
  })
  .optional();

const SHAPES: Record<ListKind, z.ZodType> = {
  tools: z.looseObject({
    ...described,
    inputSchema: objectSchema,
    outputSchema: z
      .looseObject({ $schema: text })
      .refine((schema) => schema.type !== "object" || objectSchema.safeParse(schema).success)
      .optional(),
    annotations: z
      .looseObject({
        title: text,
        readOnlyHint: flag,
        destructiveHint: flag,
        idempotentHint: flag,
        openWorldHint: flag,
      })
      .optional(),
    execution: z.looseObject({ taskSupport: z.enum(["required", "optional", "forbidden"]).optional() }).optional(),
  }),
  prompts: z.looseObject({
    ...described,
    arguments: z.array(z.looseObject({ name: z.string(), description: text, required: flag })).optional(),
  }),
  resources: z.looseObject({ ...described, uri: z.string(), mimeType: text, size: z.number().optional(), annotations }),
  resourceTemplates: z.looseObject({ ...described, uriTemplate: z.string(), mimeType: text, annotations }),
  skills: z.looseObject({
    uri: z.string(),
    frontmatter: z.looseObject({ name: z.string(), description: z.string() }),
    resources: z.literal("dynamic").or(z.array(z.looseObject({ uri: z.string(), digest: z.string() }))),
  }),
  events: z.looseObject({
    ...described,
    delivery: z.array(z.string()),
    inputSchema: anyObject,
    payloadSchema: anyObject,
  }),
};

export interface Problem {
  /** The top-level member of the item that is at fault, if one is. */
  member?: PropertyKey;
  message: string;
}

/** Why clients would reject this item, if they would. */
export function problemIn(kind: ListKind, item: Json): Problem | undefined {
  try {
    const issue = SHAPES[kind].safeParse(item.parse()).error?.issues[0];
    if (issue)
      return { member: issue.path[0], message: `${issue.path.join(".") || "the definition"}: ${issue.message}` };
    if (kind === "tools" || kind === "events") mirroredArguments(item.get("inputSchema"));
    return undefined;
  } catch (error) {
    return { message: messageOf(error) };
  }
}
