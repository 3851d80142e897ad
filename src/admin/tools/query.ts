import * as z from "zod";
import { callerNames } from "../../config/schema/who.ts";

const MAX_LENGTH = 1000;
const text = z.string().max(MAX_LENGTH);

export const toolsQuery = z.object({
  as: text.pipe(callerNames).optional(),
  profile: text.optional(),
  q: text.default(""),
  version: text.optional(),
});
export const toolQuery = toolsQuery.extend({ server: z.string().default(""), tool: z.string() });

export type ToolsQuery = z.infer<typeof toolsQuery>;
